#include "check/doctor_dead_entries.h"

#include <fmt/format.h>

#include <algorithm>

#include "check/table_sql.h"

namespace zkch {

RemedySteps StepsToRemoveDeadEntries(const DoctorFindings& findings, const Table& table,
                                     EntryJudge& judge) {
  RemedySteps steps;
  RemedySteps attach;
  std::vector<std::string> fix{"zkch", "fix"};
  for (const Replica& replica : table.replicas) {
    const auto is_dead = [&](const LogNode& node) {
      return (!replica.active || findings.Stuck(node.stat.ctime_ms)) &&
             judge.VerdictOn(replica, node.entry).dead();
    };
    if (!replica.host || replica.lost || std::ranges::none_of(*replica.queue, is_dead)) continue;
    fix.push_back(replica.path + "/queue");
    if (!replica.active) continue;
    const std::string host = findings.ServerLabel(replica);
    steps.push_back(SqlStep(Effect::kChanges, host, DetachSql(findings.cluster(), replica)));
    attach.push_back(SqlStep(Effect::kChanges, host, AttachSql(findings.cluster(), replica)));
  }
  if (steps.empty()) return steps;
  steps.front().text =
      "A server runs its queue from memory, so entries are removed while the table is detached.";
  if (steps.size() > 1) {
    steps.front().text +=
        " Detach all of these first: one that is back early may plan merges that clash with the "
        "entries that the others still have.";
  }
  steps.push_back(ZkchStep(findings.options(), Effect::kChanges, std::move(fix)));
  Append(steps, std::move(attach));
  return steps;
}

Alternative GiveUpPeersRows(const DoctorFindings& findings, const Replica& replica,
                            const std::vector<std::string>& entries) {
  std::vector<std::string> remove{"zkch-rmtask", "--replica", replica.path};
  remove.insert(remove.end(), entries.begin(), entries.end());
  remove.insert(remove.end(), {"--accept", "divergence"});
  const std::string host = findings.ServerLabel(replica);
  return {fmt::format("the rows that {} lacks are saved elsewhere, or may be lost", replica.name),
          {SqlStep(Effect::kChanges, host, DetachSql(findings.cluster(), replica)),
           ZkchStep(findings.options(), Effect::kLosesData, std::move(remove)),
           SqlStep(Effect::kChanges, host, AttachSql(findings.cluster(), replica))}};
}

}  // namespace zkch
