#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/doctor_checks.h"
#include "check/leftovers.h"
#include "zkch/model/duration.h"

namespace zkch {

DoctorFindings::DoctorFindings(const Ownership& ownership, std::vector<Finding> leftovers)
    : ownership_(ownership) {
  for (Finding& finding : leftovers) {
    ids_.insert({finding.kind, finding.path});
    findings_.push_back(std::move(finding));
  }
}

std::string DoctorFindings::Age(int64_t since_ms) const {
  return FormatAge(cluster().Age(since_ms));
}

Finding& DoctorFindings::Add(std::string_view kind, const std::string& path, Severity severity,
                             std::string_view group, std::string summary) {
  ids_.insert({std::string(kind), path});
  return findings_.emplace_back(Finding{.kind = std::string(kind),
                                        .path = path,
                                        .severity = severity,
                                        .summary = std::move(summary),
                                        .group = std::string(group)});
}

std::optional<FindingId> DoctorFindings::Find(const std::string& path,
                                              std::initializer_list<std::string_view> kinds) const {
  for (const std::string_view kind : kinds) {
    if (FindingId id{std::string(kind), path}; ids_.contains(id)) return id;
  }
  return std::nullopt;
}

std::optional<FindingId> DoctorFindings::AbsenceOf(const Replica& replica) const {
  const std::optional<FindingId> own = Find(replica.path, {kInactiveReplica, kHalfDroppedReplica});
  return own ? own : Find(std::string(OwnerPath(replica.path)), {kAbandonedTable});
}

std::string DoctorFindings::ServerLabel(const Replica& replica) const {
  const Server* server = ownership_.servers().Of(replica);
  return server != nullptr ? server->label() : "the server of " + replica.name;
}

void DoctorFindings::AskServer(Finding& finding, const Replica& replica,
                               std::string_view select_from, std::string_view condition) const {
  std::vector<std::string> conditions;
  if (replica.address) {
    conditions = {"database = " + SqlString(replica.address->database),
                  "table = " + SqlString(replica.address->table)};
  }
  if (!condition.empty()) conditions.emplace_back(condition);
  finding.steps.push_back(
      SqlStep(Effect::kReads, ServerLabel(replica),
              fmt::format("SELECT {}{}{}", select_from, conditions.empty() ? "" : " WHERE ",
                          Join(conditions, " AND ")),
              "Keeper does not hold the error."));
}

std::vector<Finding> DoctorFindings::Take() {
  std::vector<Finding> findings(std::make_move_iterator(findings_.begin()),
                                std::make_move_iterator(findings_.end()));
  std::ranges::stable_sort(findings, {}, [](const Finding& f) { return std::tie(f.path, f.kind); });
  return findings;
}

std::string SqlNameOf(const Replica& replica) {
  if (!replica.address) return "...";
  return SqlIdentifier(replica.address->database) + "." + SqlIdentifier(replica.address->table);
}

}  // namespace zkch
