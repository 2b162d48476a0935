#include "check/ensemble_health.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "check/steps.h"

namespace zkch {
namespace {

// Keeper's leader takes a follower for stale at this distance, by default.
constexpr int64_t kFarBehindLeader = 10'000;
constexpr const char* kEnsembleHeading = "The ensemble";

// Addresses, by what is the matter with them.
struct MemberGroups {
  explicit MemberGroups(const EnsembleState& ensemble) {
    using enum MemberRole;
    for (const MemberState& member : ensemble.members) {
      if (member.same_as) continue;
      const std::string name = ToString(member.address);
      if (member.role == kUnreachable) unreachable.push_back(name);
      if (member.role == kNotServing || member.role == kReadOnly) leaderless.push_back(name);
      if (member.role == kLeader || member.role == kStandalone) leading.push_back(name);
      if (member.lag >= kFarBehindLeader) behind.push_back(name);
      if (member.role != kObserver) ++possible_voters;
    }
  }

  int64_t failed() const { return std::ssize(unreachable) + std::ssize(leaderless); }

  std::vector<std::string> unreachable;
  std::vector<std::string> leaderless;
  std::vector<std::string> leading;
  std::vector<std::string> behind;
  int64_t possible_voters = 0;
};

RemedyStep StartMembers(const std::vector<std::string>& names) {
  return ManualStep(Effect::kChanges,
                    fmt::format("Start {} with the data that is there. Where the process runs "
                                "already, check its log, its free disk space and the network.",
                                Join(names)));
}

RemedyStep CheckPeerPorts(const std::vector<std::string>& names) {
  return ManualStep(
      Effect::kReads,
      fmt::format("Read the log of {}. A member serves once it has loaded its data and reaches a "
                  "majority on the ports that members use among themselves.",
                  Join(names)));
}

void DescribeLostQuorum(const MemberGroups& groups, Finding& finding) {
  finding.severity = Severity::kCritical;
  finding.summary = groups.leaderless.empty()
                        ? "No given member can be reached."
                        : "No given member has a leader, so replicated tables that use them are "
                          "read-only. A majority of all members must run and reach each other.";
  if (!groups.unreachable.empty()) finding.steps.push_back(StartMembers(groups.unreachable));
  if (!groups.leaderless.empty()) finding.steps.push_back(CheckPeerPorts(groups.leaderless));
  finding.steps.push_back(
      ManualStep(Effect::kReads,
                 "Keep every member's data directory, and do not force a recovery: a member that "
                 "is down may hold the only copy of the last writes."));
}

// Leaves the summary empty if all is well.
void DescribeWeakness(const EnsembleState& ensemble, const MemberGroups& groups, Finding& finding) {
  std::vector<std::string> sentences;
  const int64_t voters = ensemble.voters.value_or(0);
  const int64_t out_of_sync = ensemble.voters_in_sync ? voters - *ensemble.voters_in_sync : 0;
  if (!groups.unreachable.empty()) {
    sentences.push_back(Join(groups.unreachable) + " cannot be reached.");
    finding.steps.push_back(StartMembers(groups.unreachable));
  }
  if (!groups.leaderless.empty()) {
    sentences.push_back(fmt::format("Clients are not served by {}.", Join(groups.leaderless)));
    finding.steps.push_back(CheckPeerPorts(groups.leaderless));
  }
  if (!groups.behind.empty()) {
    sentences.push_back(fmt::format("Clients of {} read an old tree.", Join(groups.behind)));
    finding.steps.push_back(
        ManualStep(Effect::kReads,
                   fmt::format("Run zkch ensemble again. If the lag does not shrink, check the "
                               "disk, the memory and the network of {}.",
                               Join(groups.behind))));
  }
  if (out_of_sync > 0) {
    sentences.push_back(fmt::format("Only {} of {} voters are in sync with the leader.",
                                    voters - out_of_sync, voters));
  } else if (groups.failed() > 0 && ensemble.voters_in_sync) {
    sentences.emplace_back(
        "The leader still counts all voters as in sync: it has not noticed yet, or only the way "
        "from here fails.");
  }
  if (out_of_sync > groups.failed() + std::ssize(groups.behind)) {
    finding.steps.push_back(ManualStep(
        Effect::kChanges,
        "Give zkch ensemble every member's address, to see which is missing. If it is down, start "
        "it with the data that is there."));
  }
  if (voters > 1 && ensemble.spare_voters() == 0) {
    sentences.emplace_back("If one more member fails, all writes stop.");
    if (voters == 2) finding.steps.push_back(ManualStep(Effect::kChanges, "Add a third voter."));
  }
  if (sentences.empty()) return;
  finding.summary = Join(sentences, " ");
  finding.steps.push_back(
      ManualStep(Effect::kReads,
                 "Until this is mended, do not stop or restart a member that serves clients."));
}

}  // namespace

std::string DescribeMember(const MemberState& member) {
  const std::string name = ToString(member.address);
  switch (member.role) {
    case MemberRole::kUnknown:
      return name + " does not tell its role";
    case MemberRole::kUnreachable:
      return fmt::format("{} is unreachable: {}", name, member.error);
    case MemberRole::kNotServing:
      return name + " runs, but is not serving requests";
    case MemberRole::kReadOnly:
      return name + " has no leader, and serves only reads";
    default:
      break;
  }
  const std::string role = fmt::format("{} serves as {}", name, ToString(member.role));
  if (member.lag < kFarBehindLeader) return role;
  return fmt::format("{}, at least {} transactions behind the leader", role, *member.lag);
}

std::vector<Finding> EnsembleFindings(const MemberComparison& members) {
  std::vector<Finding> findings;
  if (!members.differences.empty()) {
    findings.push_back(
        {.kind = "members-disagree",
         .path = "/",
         .severity = Severity::kCritical,
         .summary = "The given servers do not hold the same tree, and lag does not explain it.",
         .evidence = members.differences,
         .group = kEnsembleHeading,
         .steps = {
             ManualStep(Effect::kChanges,
                        "Check that the list names one ensemble, and that zkch ensemble shows "
                        "one leader. ClickHouse servers that use different members see "
                        "different states. zkch changes nothing until they agree.")}});
  }
  const EnsembleState& ensemble = members.ensemble;
  const MemberGroups groups(ensemble);
  Finding finding{.kind = "ensemble-unhealthy", .path = "/", .group = kEnsembleHeading};
  if (ensemble.has_quorum() == false) {
    DescribeLostQuorum(groups, finding);
  } else if (groups.leading.size() > 1) {
    if (!findings.empty()) return findings;
    finding.severity = Severity::kCritical;
    finding.summary = fmt::format("Several servers lead: {}.", Join(groups.leading));
    finding.steps = {ManualStep(Effect::kReads,
                                "Check that the list names one ensemble, and that each member's "
                                "configuration lists all the others.")};
  } else {
    DescribeWeakness(ensemble, groups, finding);
  }
  if (finding.summary.empty()) return findings;
  for (const MemberState& member : ensemble.members) {
    if (!member.same_as) finding.evidence.push_back(DescribeMember(member) + ".");
  }
  findings.insert(findings.begin(), std::move(finding));
  return findings;
}

std::vector<std::string> UnseenOfEnsemble(const EnsembleState& ensemble) {
  std::vector<std::string> unseen;
  const MemberGroups groups(ensemble);
  if (ensemble.voters > groups.possible_voters) {
    unseen.push_back(fmt::format("{} of the ensemble's {} voters. Give every member's address.",
                                 *ensemble.voters - groups.possible_voters, *ensemble.voters));
  } else if (ensemble.has_quorum() == true && groups.leading.empty()) {
    unseen.emplace_back("The leader, and so how far behind it the members are. Give its address.");
  }
  if (!ensemble.not_compared.empty()) {
    unseen.push_back(fmt::format(
        "Whether {} and the others hold as many nodes: they were not at one zxid for long enough.",
        Join(ensemble.not_compared)));
  }
  return unseen;
}

std::vector<std::string> UnseenOfMembers(const EnsembleState& ensemble) {
  std::map<std::string, std::vector<std::string>> by_gap;
  for (const MemberState& member : ensemble.members) {
    for (const std::string& gap : member.gaps) by_gap[gap].push_back(ToString(member.address));
  }
  std::vector<std::string> unseen = UnseenOfEnsemble(ensemble);
  for (const auto& [gap, names] : by_gap)
    unseen.push_back(fmt::format("Part of the health of {}. {}", Join(names), gap));
  return unseen;
}

}  // namespace zkch
