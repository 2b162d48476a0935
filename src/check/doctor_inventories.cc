// Tables that a server has and Keeper does not.
#include <fmt/format.h>

#include "base/text.h"
#include "check/doctor_checks.h"
#include "check/phrases.h"
#include "zkch/keeper/path.h"
#include "zkch/model/duration.h"

namespace zkch {

void CheckMissingReplicas(DoctorFindings& findings) {
  // It may be in what was not read.
  if (findings.cluster().FindGapHidingLife() != nullptr) return;
  for (const MissingReplica& missing : findings.ownership().claims().missing()) {
    const InventoryItem& item = *missing.item;
    const std::string path = ChildPath(missing.path, "replicas/" + item.replica);
    if (!findings.cluster().Scanned(missing.path) || findings.Find(path, {"missing-in-keeper"}))
      continue;
    const std::string server = ToString(missing.owner->server);
    Finding& finding = findings.Add(
        "missing-in-keeper", path, Severity::kCritical, kReplicationHeading,
        fmt::format("{} has the table {}.{}, but Keeper has no replica for it, so it is "
                    "read-only there.",
                    server, item.database, item.table));
    finding.evidence = {
        fmt::format("So says its inventory of {}. A table dropped since would look the same.",
                    FormatUtc(absl::FromUnixMillis(missing.owner->inventory.taken_ms)))};
    finding.remedy = {
        "If zkch removed the replica, `zkch undo` with that run's journal is the safer way back.",
        std::string(kRestoreReplicaRisks),
        fmt::format("Otherwise drop any remains of the replica, and on {}, run:", server),
        fmt::format("SYSTEM RESTORE REPLICA {}.{}", SqlIdentifier(item.database),
                    SqlIdentifier(item.table))};
  }
}

}  // namespace zkch
