#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/doctor_checks.h"
#include "check/leftovers.h"
#include "check/queue_sample.h"
#include "zkch/model/duration.h"

namespace zkch {

void DoctorFindings::Adopt(Finding leftover) {
  Finding& kept = findings_.emplace_back(std::move(leftover));
  by_id_[{kept.kind, kept.path}] = &kept;
}

std::string DoctorFindings::Age(int64_t since_ms) const {
  return FormatAge(cluster().Age(since_ms));
}

Finding& DoctorFindings::Add(std::string_view kind, const std::string& path, Severity severity,
                             std::string_view group, std::string summary) {
  Finding& added = findings_.emplace_back(Finding{.kind = std::string(kind),
                                                  .path = path,
                                                  .severity = severity,
                                                  .summary = std::move(summary),
                                                  .group = std::string(group)});
  by_id_[{added.kind, path}] = &added;
  return added;
}

std::optional<FindingId> DoctorFindings::Find(const std::string& path,
                                              std::initializer_list<std::string_view> kinds) const {
  for (const std::string_view kind : kinds) {
    if (FindingId id{std::string(kind), path}; by_id_.contains(id)) return id;
  }
  return std::nullopt;
}

Finding* DoctorFindings::Get(const FindingId& id) {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : found->second;
}

void DoctorFindings::Explain(const FindingId& symptom, const FindingId& cause) {
  const auto found = by_id_.find(symptom);
  if (found == by_id_.end()) return;
  found->second->cause = cause;
  found->second->steps.clear();
  found->second->otherwise.clear();
}

std::optional<FindingId> DoctorFindings::AbsenceOf(const Replica& replica) const {
  const std::string table(OwnerPath(replica.path));
  const OwnerVerdict* claim = ownership_.claims().Find(replica.path);
  if (claim != nullptr && claim->item != nullptr &&
      claim->item->state == InventoryItem::State::kDropped) {
    if (auto drop = Find(table, {"drop-pending"})) return drop;
  }
  const std::optional<FindingId> own =
      Find(replica.path, {"replica-read-only", kInactiveReplica, kHalfDroppedReplica});
  return own ? own : Find(table, {kAbandonedTable});
}

std::string DoctorFindings::ServerLabel(const Replica& replica) const {
  return SqlHostOf(ownership_, replica);
}

bool DoctorFindings::Reachable(const Replica& replica) const {
  return replica.address && ownership_.IsRunning(ownership_.servers().Of(replica));
}

void DoctorFindings::AskServer(Finding& finding, const Replica& replica,
                               std::string_view select_from, std::string_view condition) const {
  if (!Reachable(replica)) return;
  finding.steps.push_back(
      SqlStep(Effect::kReads, ServerLabel(replica),
              fmt::format("SELECT {} WHERE {}{}{} FORMAT Vertical", select_from,
                          WhereTableOf(replica), condition.empty() ? "" : " AND ", condition),
              "Keeper does not hold the error."));
}

void DoctorFindings::AskToCheckAllEntries(Finding& finding, const Table& table,
                                          std::string why) const {
  uint64_t longest = 0;
  for (const Replica& replica : table.replicas) longest = std::max(longest, QueueLength(replica));
  // Twice that, since the queue may still be growing.
  std::vector<std::string> words{"zkch", "doctor", table.path, "--max-entries",
                                 std::to_string(2 * longest)};
  finding.steps.push_back(ZkchStep(options(), Effect::kReads,
                                   WithEvidence(options(), std::move(words)), std::move(why)));
}

std::vector<Finding> DoctorFindings::Take() {
  std::vector<Finding> findings(std::make_move_iterator(findings_.begin()),
                                std::make_move_iterator(findings_.end()));
  std::ranges::stable_sort(findings, {}, [](const Finding& f) { return std::tie(f.path, f.kind); });
  return findings;
}

}  // namespace zkch
