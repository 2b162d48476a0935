// Parts that the server has and Keeper does not list. A replica that starts moves them into
// `detached`, and does not fetch them again unless its queue says so. So a restart can hide rows.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/answers_pass.h"
#include "check/answers_peer_parts.h"
#include "check/table_sql.h"

namespace zkch {
namespace {

// The parts that are on disk and not in Keeper, by what can be done about them.
struct UnregisteredParts {
  Names refetched;  // A peer has the rows, and this replica would fetch them after a restart.
  std::map<std::string, const Replica*> on_peer;  // The very same part, which it would not fetch.
  Names only_here;
  Names entangled;  // Other parts hold some of their rows, so attaching would double those.
};

UnregisteredParts SortUnregistered(const Evidence& evidence, const Table& table,
                                   const Replica& replica, const Names& names) {
  const PartNameFormat format = *PartFormatOf(table);
  const PeerParts peers(evidence, table, replica);
  const PartIndex listed(*replica.parts, format);
  Names queued;
  for (const LogNode& node : *replica.queue) {
    const LogEntryType type = node.entry.type;
    if (type == LogEntryType::kGet || type == LogEntryType::kMerge || type == LogEntryType::kMutate)
      queued.push_back(node.entry.new_part);
  }
  const PartIndex wanted(queued, format);
  UnregisteredParts sorted;
  for (const std::string& name : names) {
    const absl::StatusOr<PartName> part = ParsePartName(name, format);
    if (!part.ok() || part->IsPatch()) {
      sorted.entangled.push_back(name);
      continue;
    }
    const PartName* coming = wanted.FindContaining(*part);
    if (coming == nullptr) coming = listed.FindContaining(*part);
    if (coming != nullptr && peers.Serving(*coming) != nullptr) {
      sorted.refetched.push_back(name);
    } else if (peers.HaveRowsOtherwise(*part) || listed.FindIntersecting(*part) != nullptr) {
      sorted.entangled.push_back(name);
    } else if (const Replica* peer = peers.Serving(*part)) {
      sorted.on_peer[name] = peer;
    } else {
      sorted.only_here.push_back(name);
    }
  }
  return sorted;
}

class RegistrationAdvisor {
 public:
  RegistrationAdvisor(const DoctorFindings& findings, const Replica& replica,
                      const ServerAnswers& server, Finding& finding)
      : findings_(findings),
        replica_(replica),
        detaches_parts_(MajorVersion(server) >= 21),
        finding_(finding) {}

  // Only if every part that it sets aside is fetched again, or attached by hand.
  RemedySteps Restart() const {
    return {ZkchStep(findings_.options(), Effect::kChanges,
                     {"zkch", "create", replica_.path + "/flags/force_restore_data", "--accept",
                      "raw-edit"},
                     "Without this flag the table does not start if those parts hold half of its "
                     "rows. The server removes it."),
            SystemStep(findings_, replica_, "RESTART REPLICA",
                       "This moves those parts into `detached`, as ignored_NAME.")};
  }

  void AdviseOnPeersPart(const std::string& part, const Replica& peer) const {
    if (detaches_parts_) return Append(finding_.steps, Reattach({part}));
    finding_.steps.push_back(ManualStep(
        Effect::kChanges,
        fmt::format("Copy the record {0}/parts/{1}, with its children, to {2}/parts/{1}, using "
                    "zkch get and zkch create --file.",
                    peer.path, part, replica_.path)));
  }

  // With peers it is a decision: the rows may be those of a failed INSERT that was sent again.
  void AdviseOnOwnParts(const Names& parts, bool has_peers, bool may_restart) const {
    if (!detaches_parts_ && !may_restart) return;
    RemedySteps keep = detaches_parts_ ? Reattach(parts) : RestartAndAttach(parts);
    if (!has_peers) return Append(finding_.steps, std::move(keep));
    Names quoted;
    RemedySteps discard = detaches_parts_ ? RemedySteps() : Restart();
    for (const std::string& part : parts) {
      quoted.push_back(SqlString(part));
      if (detaches_parts_) discard.push_back(AlterPart("DETACH", part));
    }
    discard.back().effect = Effect::kLosesData;
    finding_.steps.push_back(SqlStep(
        Effect::kReads, findings_.ServerLabel(replica_),
        fmt::format("SELECT * FROM {} WHERE _part IN ({}) LIMIT 10", SqlNameOf(replica_),
                    Join(quoted)),
        "See whether the peers have these rows, as after a failed INSERT that was sent again."));
    finding_.otherwise.push_back({"the rows that only it has are wanted", std::move(keep)});
    finding_.otherwise.push_back(
        {"those rows are repeats, or were meant to be dropped", std::move(discard)});
  }

 private:
  RemedyStep AlterPart(std::string_view verb, const std::string& part, std::string why = {}) const {
    return SqlStep(
        Effect::kChanges, findings_.ServerLabel(replica_),
        fmt::format("ALTER TABLE {} {} PART {}", SqlNameOf(replica_), verb, SqlString(part)),
        std::move(why));
  }

  RemedySteps Reattach(const Names& parts) const {
    RemedySteps steps;
    for (const std::string& part : parts) {
      steps.push_back(AlterPart("DETACH", part,
                                "Register it under a new name, on every replica. Queries miss its "
                                "rows between these two statements."));
      steps.push_back(AlterPart("ATTACH", part));
    }
    return steps;
  }

  RemedySteps RestartAndAttach(const Names& parts) const {
    RemedySteps steps = Restart();
    for (const std::string& part : parts) {
      steps.push_back(ManualStep(
          Effect::kChanges,
          fmt::format("In the table's `detached` folder, rename ignored_{0} to {0}.", part)));
      steps.push_back(AlterPart("ATTACH", part));
    }
    return steps;
  }

  const DoctorFindings& findings_;
  const Replica& replica_;
  const bool detaches_parts_;  // Whether the release has DETACH PART.
  Finding& finding_;
};

}  // namespace

void AddNotRegistered(DoctorFindings& findings, const Table& table, const Replica& replica,
                      const ReplicaAnswers& answers, const Names& names) {
  const UnregisteredParts parts =
      SortUnregistered(findings.options().evidence, table, replica, names);
  Finding& finding =
      findings.Add("part-not-registered", replica.path, Severity::kWarning, kReplicationHeading,
                   fmt::format("{} has {} of {} that Keeper does not list for its replica {}.",
                               findings.ServerLabel(replica), Count(names.size(), "part"),
                               TableLabel(table), replica.name));
  const RegistrationAdvisor advisor(findings, replica, *answers.server, finding);
  const auto describe = [&](const Names& some, std::string_view what) {
    if (!some.empty()) finding.evidence.push_back(fmt::format("{}: {}.", what, JoinSome(some)));
  };
  describe(parts.refetched,
           "A peer has the rows, and their fetch fails while these are in the way");
  if (parts.refetched.size() == names.size()) {
    finding.steps = advisor.Restart();
    return;
  }
  if (replica.omitted) {
    findings.AskToCheckAllEntries(
        finding, table,
        "Do not restart this replica yet. What to do depends on whether its "
        "queue would fetch those parts again.");
    return;
  }
  Names on_peer;
  for (const auto& [part, peer] : parts.on_peer) {
    on_peer.push_back(part);
    advisor.AdviseOnPeersPart(part, *peer);
  }
  describe(on_peer, "A peer has the same");
  describe(parts.only_here, "No other live replica has");
  describe(parts.entangled, "Parts of other names hold rows of");
  finding.evidence.emplace_back(
      "Do not restart this replica or its server first: it would move them into `detached`, and "
      "queries there would miss their rows.");
  if (!parts.only_here.empty()) {
    advisor.AdviseOnOwnParts(parts.only_here, table.replicas.size() > 1,
                             /*may_restart=*/on_peer.empty() && parts.entangled.empty());
  }
  if (parts.entangled.empty()) return;
  finding.steps.push_back(ZkchStep(findings.options(), Effect::kReads,
                                   {"zkch", "parts", table.path},
                                   "Attaching those again would double rows. See who has what:"));
  RemedySteps restart = advisor.Restart();
  restart.back().effect = Effect::kLosesData;
  finding.otherwise.push_back(
      {fmt::format("the parts that Keeper lists for {} hold all their rows, or you have a copy",
                   replica.name),
       std::move(restart)});
}

void WithholdUnsafeRestarts(DoctorFindings& findings) {
  std::set<std::pair<std::string, std::string>> unsafe;  // Hosts and statements.
  for (const Finding& finding : findings.all()) {
    if (finding.kind != "part-not-registered") continue;
    const Replica& replica = *findings.cluster().FindReplica(finding.path);
    for (const std::string& sql :
         {"SYSTEM RESTART REPLICA " + SqlNameOf(replica), DetachSql(findings.cluster(), replica)}) {
      unsafe.emplace(findings.ServerLabel(replica), sql);
    }
  }
  if (unsafe.empty()) return;
  const auto withhold = [&](RemedySteps& steps) {
    const auto restart = std::ranges::find_if(steps, [&](const RemedyStep& step) {
      return unsafe.contains({step.host, step.sql});
    });
    if (restart == steps.end()) return;
    std::string text = fmt::format(
        "Mend part-not-registered on {} first, and run zkch doctor again. The steps for this "
        "restart that replica, which would set those parts aside.",
        restart->host);
    steps = {ManualStep(Effect::kReads, std::move(text))};
  };
  for (Finding& finding : findings.all()) {
    if (finding.kind == "part-not-registered") continue;
    withhold(finding.steps);
    for (Alternative& alternative : finding.otherwise) withhold(alternative.steps);
  }
}

}  // namespace zkch
