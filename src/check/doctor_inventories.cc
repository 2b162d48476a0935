// What an inventory shows about the replicas that Keeper has: they are read-only, or about to be
// dropped.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/doctor_checks.h"
#include "check/leftovers.h"
#include "check/schema_versions.h"
#include "check/table_sql.h"
#include "zkch/keeper/path.h"
#include "zkch/model/duration.h"

namespace zkch {
namespace {

using ItemState = InventoryItem::State;

// ClickHouse's database_atomic_delay_before_drop_table_sec.
constexpr absl::Duration kDropDelay = absl::Minutes(8);

std::string TimeLeft(const Cluster& cluster, const ServerInventory& owner,
                     const InventoryItem& item) {
  const absl::Duration left = item.drop_at_ms ? -cluster.Age(*item.drop_at_ms)
                                              : kDropDelay - cluster.Age(owner.inventory.taken_ms);
  if (left <= absl::ZeroDuration())
    return "It is due, and waits only while a query uses the table or the server is down.";
  return item.drop_at_ms
             ? fmt::format("It has {} left.", FormatAge(left))
             : fmt::format("With the default delay it has at most {} left.", FormatAge(left));
}

void AdviseOnInterruptedAlter(const DoctorFindings& findings, const Replica& replica,
                              const InventoryItem& item, Finding& finding) {
  const std::string host = findings.ServerLabel(replica);
  finding.evidence.push_back(fmt::format(
      "It stopped during an ALTER: its nodes have schema version {}, and that ALTER is still in "
      "its queue. If the server's own file has the older schema, no restart helps.",
      *replica.schema->version));
  // A Replicated database keeps a digest of its tables' files.
  if (!replica.address || IsInReplicatedDatabase(findings.cluster(), replica)) return;
  const auto show = [&](const char* node, const char* why) {
    return ZkchStep(findings.options(), Effect::kReads,
                    {"zkch", "get", ChildPath(replica.path, node)}, why);
  };
  finding.otherwise.push_back(
      {"it stays read-only, and its log has error 122 or 342",
       {SqlStep(Effect::kReads, host,
                fmt::format("SELECT metadata_path FROM system.tables WHERE database = {} AND name "
                            "= {}",
                            SqlString(item.database), SqlString(item.table)),
                "This names the table's file, in the server's data directory."),
        show("columns", "The columns that it must have:"),
        show("metadata", "And its keys, TTL, indexes and projections:"),
        SqlStep(Effect::kChanges, host, DetachSql(findings.cluster(), replica)),
        ManualStep(Effect::kChanges,
                   "Keep a copy of that file outside its folder. Then edit the file to agree with "
                   "those two nodes. Leave its UUID, engine and settings as they are."),
        SqlStep(Effect::kChanges, host, AttachSql(findings.cluster(), replica))}});
}

void AddReadOnly(DoctorFindings& findings, const Table& table, const Replica& replica,
                 const OwnerVerdict& claim) {
  const std::string host = findings.ServerLabel(replica);
  const bool everywhere = table.active_replicas() == 0;
  Finding& finding = findings.Add(
      "replica-read-only", replica.path, everywhere ? Severity::kCritical : Severity::kWarning,
      kReplicationHeading,
      fmt::format("{} has {} attached, but its replica {} is not active, so it is read-only {}.",
                  host, TableLabel(table), replica.name,
                  everywhere ? "there, and on every replica" : "there"));
  finding.evidence = {claim.reason};
  if (replica.address) {
    finding.evidence.push_back(
        fmt::format("It last began to activate {} ago.", findings.Age(replica.host->mtime_ms)));
  }
  const InventoryItem& item = *claim.item;
  const std::string name = SqlIdentifier(item.database) + "." + SqlIdentifier(item.table);
  if (!findings.ownership().IsRunning(findings.ownership().servers().Of(replica))) {
    finding.steps = {ManualStep(
        Effect::kChanges,
        fmt::format("Start {} again. If it is running, check that it can reach Keeper, and run "
                    "SYSTEM RESTART REPLICA {} there.",
                    host, name))};
    return;
  }
  findings.AskServer(finding, replica, "* FROM system.replicas");
  finding.steps.push_back(SqlStep(Effect::kChanges, host, "SYSTEM RESTART REPLICA " + name));
  // A data directory does not show a DETACH that is not permanent.
  if (!claim.inventory->inventory.databases) {
    finding.otherwise = {{"it is detached there, and wanted",
                          {SqlStep(Effect::kChanges, host, "ATTACH TABLE " + name)}}};
  }
  if (HasInterruptedAlter(replica)) AdviseOnInterruptedAlter(findings, replica, item, finding);
}

void AddPendingDrop(DoctorFindings& findings, const Table& table, const ReplicaList& replicas) {
  Finding& finding = findings.Add(
      "drop-pending", table.path, Severity::kInfo, kReplicationHeading,
      fmt::format("A DROP without SYNC keeps {} in Keeper for a while. Until then a CREATE at this "
                  "path fails with REPLICA_ALREADY_EXISTS.",
                  TableLabel(table)));
  finding.steps = {ManualStep(Effect::kReads,
                              "Wait for the drop. Do not remove the replica from Keeper: the drop "
                              "would later remove the next one that is created at this path.")};
  Alternative at_once{"the CREATE cannot wait, and the dropped rows are not wanted back"};
  for (const Replica* replica : replicas) {
    const OwnerVerdict& claim = *findings.ownership().claims().Find(replica->path);
    const InventoryItem& item = *claim.item;
    const std::string host = findings.ServerLabel(*replica);
    finding.evidence.push_back(fmt::format("{} waits to drop replica {}. {}", host, replica->name,
                                           TimeLeft(findings.cluster(), *claim.inventory, item)));
    if (!findings.Reachable(*replica) || item.uuid.empty() || claim.name_reused) continue;
    const std::string name = SqlIdentifier(item.database) + "." + SqlIdentifier(item.table);
    at_once.steps.push_back(
        SqlStep(Effect::kChanges, host,
                fmt::format("UNDROP TABLE {} UUID {}", name, SqlString(item.uuid))));
    at_once.steps.push_back(SqlStep(Effect::kLosesData, host, "DROP TABLE " + name + " SYNC",
                                    "Only if the UNDROP succeeded."));
  }
  if (!at_once.steps.empty()) finding.otherwise = {std::move(at_once)};
}

}  // namespace

void CheckInventoriedReplicas(DoctorFindings& findings, const Table& table) {
  ReplicaList dropped;
  size_t explained = 0;
  std::optional<FindingId> first;
  for (const Replica& replica : table.replicas) {
    const OwnerVerdict* claim = findings.ownership().claims().Find(replica.path);
    if (claim == nullptr || claim->item == nullptr || claim->item->state == ItemState::kDetached)
      continue;
    // The claim of another server may rest on a macro, which could stand for anything.
    const Server* server = findings.ownership().servers().Of(replica);
    if (server == nullptr || !server->Matches(claim->inventory->server)) continue;
    FindingId cause{"drop-pending", table.path};
    if (claim->item->state == ItemState::kDropped) {
      dropped.push_back(&replica);
    } else {
      AddReadOnly(findings, table, replica, *claim);
      cause = {"replica-read-only", replica.path};
    }
    findings.Explain({std::string(kInactiveReplica), replica.path}, cause);
    if (++explained == 1) first = cause;
  }
  if (!dropped.empty()) AddPendingDrop(findings, table, dropped);
  if (first && explained == table.replicas.size())
    findings.Explain({std::string(kAbandonedTable), table.path}, *first);
}

void CheckDropsOverLiveReplicas(DoctorFindings& findings) {
  for (const DropOverLiveReplica& drop : findings.ownership().claims().drops_over_live()) {
    const std::string path(OwnerPath(drop.replica_path));
    if (findings.Find(path, {"drop-pending"})) continue;
    const Replica& replica = *findings.cluster().FindReplica(drop.replica_path);
    const std::string host = findings.ServerLabel(replica);
    Finding& finding = findings.Add(
        "drop-pending", path, Severity::kCritical, kReplicationHeading,
        fmt::format("{} waits to drop an earlier {}.{}, and a live table uses that path again. The "
                    "drop will remove its replica {} from Keeper.",
                    host, drop.dropped->database, drop.dropped->table, replica.name));
    finding.evidence = {TimeLeft(findings.cluster(), *drop.owner, *drop.dropped),
                        "The rows on disk are not touched, but inserts will fail."};
    finding.steps = {ManualStep(
        Effect::kChanges,
        fmt::format("Stop the inserts on {}, so that its peers get every row, and wait for the "
                    "drop. Then run the doctor with a new inventory: it gives the steps that "
                    "restore the replica.",
                    host))};
  }
}

}  // namespace zkch
