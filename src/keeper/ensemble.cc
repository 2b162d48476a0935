// Members move while they are asked, so nothing is concluded from one round of answers. A lag is
// measured against what the leader had a round earlier, and node counts must differ for a while.
#include "zkch/keeper/ensemble.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <future>

#include "base/status.h"
#include "keeper/member_words.h"
#include "keeper/patience.h"

namespace zkch {
namespace {

constexpr int kMaxZxidRounds = 10;
constexpr int kRoundsToConfirm = 3;
// The nodes under /keeper and /zookeeper depend on each member's release and settings.
constexpr int64_t kMaxSystemNodes = 6;

// Calls `ask` for all members together, so that silent ones cost one timeout in all.
template <typename Result, typename Ask>
absl::StatusOr<std::vector<Result>> AskAtOnce(size_t count, const Ask& ask) {
  std::atomic<bool> abandoned = false;
  const Control helpers{.cancelled = [&] { return abandoned.load(); }};
  std::vector<std::future<Result>> asking;
  asking.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    asking.push_back(std::async(std::launch::async, [&, i] {
      const Patience patience(helpers);
      return ask(i);
    }));
  }
  std::vector<Result> results;
  for (std::future<Result>& result : asking) {
    abandoned = !AwaitFuture(result, absl::InfiniteDuration());
    if (abandoned) return WaitGivenUp();
    results.push_back(result.get());
  }
  return results;
}

bool IsSameMember(const MemberAnswers& a, const MemberAnswers& b) {
  if (!a.route || !b.route) return false;
  if (a.route->numeric == b.route->numeric) return true;
  // It holds the server's id. Servers that stand alone may all have the same one.
  return !a.configuration.empty() && a.configuration == b.configuration &&
         a.state.role == b.state.role && a.state.role != MemberRole::kStandalone;
}

int64_t LagBehind(const MemberState& leader, int64_t zxid) {
  // The upper half of ZooKeeper's zxid counts elections.
  const int64_t first = leader.server == ServerKind::kKeeper ? 0 : *leader.zxid >> 32 << 32;
  return std::max<int64_t>(*leader.zxid - std::max(zxid, first), 0);
}

// A server updates its count and its zxid one after the other, so one difference proves nothing.
class NodeCountComparison {
 public:
  void Add(const MemberState& a, const MemberState& b) {
    if (settled() || !a.zxid || a.zxid != b.zxid || !a.nodes || !b.nodes) return;
    const int64_t difference = *a.nodes - *b.nodes;
    const bool alike = a.server == ServerKind::kZooKeeper && a.version == b.version;
    agree_ = std::abs(difference) <= (alike ? 0 : kMaxSystemNodes);
    sightings_ = difference == difference_ ? sightings_ + 1 : 1;
    difference_ = difference;
    text_ = fmt::format("at zxid {:#x} they hold {} and {} nodes", *a.zxid, *a.nodes, *b.nodes);
  }

  bool suspect() const { return !agree_ && sightings_ > 0; }
  bool differ() const { return !agree_ && sightings_ >= kRoundsToConfirm; }
  bool settled() const { return agree_ || differ(); }
  const std::string& text() const { return text_; }

 private:
  bool agree_ = false;
  int64_t difference_ = 0;
  int sightings_ = 0;
  std::string text_;
};

// Sets the lags, and compares each member's count of nodes with that of the first, the leader.
absl::Status CompareZxids(const std::vector<MemberAnswers*>& members, const ConnectOptions& options,
                          EnsembleState& ensemble) {
  std::vector<NodeCountComparison> counts(members.size() - 1);
  std::vector<MemberState> now;
  for (int round = 0; round < kMaxZxidRounds; ++round) {
    const std::vector<MemberState> before = std::move(now);
    ZKCH_ASSIGN_OR_RETURN(now, AskAtOnce<MemberState>(members.size(), [&](size_t i) {
                            // One that has stopped answering would cost a timeout each round.
                            if (round > 0 && !before[i].zxid) return MemberState();
                            return AskMemberAgain(*members[i]->route, options);
                          }));
    for (size_t i = 1; i < now.size(); ++i) counts[i - 1].Add(now[0], now[i]);
    if (round == 0) continue;
    for (size_t i = 0; round == 1 && i < now.size(); ++i) {
      if (!now[i].zxid) continue;
      MemberState& state = members[i]->state;
      state.role = now[i].role;
      state.zxid = now[i].zxid;
      state.nodes = now[i].nodes;
      const bool follows =
          state.role == MemberRole::kFollower || state.role == MemberRole::kObserver;
      if (follows && before[0].role == MemberRole::kLeader && before[0].zxid)
        state.lag = LagBehind(before[0], *state.zxid);
    }
    if (std::ranges::all_of(counts, &NodeCountComparison::settled)) break;
    const auto open_doubt = [](const auto& count) { return count.suspect() && !count.settled(); };
    Patience::Pause(absl::Milliseconds(std::ranges::any_of(counts, open_doubt) ? 500 : 20));
  }
  for (size_t i = 1; i < members.size(); ++i) {
    const std::string name = ToString(members[i]->state.address);
    if (!counts[i - 1].settled()) ensemble.not_compared.push_back(name);
    if (!counts[i - 1].differ()) continue;
    ensemble.differences.push_back(fmt::format(
        "{} and {} disagree: {}", ToString(members[0]->state.address), name, counts[i - 1].text()));
  }
  return absl::OkStatus();
}

void CountVoters(const std::vector<MemberAnswers>& members, EnsembleState& ensemble) {
  int64_t failed = 0;
  int64_t voting = 0;
  bool keeper = false;
  for (const MemberAnswers& member : members) {
    if (member.state.same_as) continue;
    const MemberRole role = member.state.role;
    if (role == MemberRole::kStandalone) ensemble.voters = ensemble.voters.value_or(1);
    ensemble.voters = std::max(ensemble.voters, member.voters);
    if (member.synced_followers) ensemble.voters_in_sync = *member.synced_followers + 1;
    if (!member.state.serving() && role != MemberRole::kUnknown) ++failed;
    if (member.state.serving() && role != MemberRole::kObserver) ++voting;
    keeper |= member.state.server == ServerKind::kKeeper;
  }
  if (!ensemble.voters) return;
  if (voting >= *ensemble.voters && !ensemble.voters_in_sync) ensemble.voters_in_sync = voting;
  if (!ensemble.voters_in_sync) return;
  // Keeper's leader counts a dead follower as in sync until it is thousands of entries behind.
  const int64_t most = keeper ? std::max(*ensemble.voters - failed, voting) : *ensemble.voters;
  ensemble.voters_in_sync = std::min({*ensemble.voters_in_sync, most, *ensemble.voters});
  if (keeper && voting < *ensemble.voters_in_sync && ensemble.voters_in_sync == ensemble.voters) {
    ensemble.voters_in_sync.reset();
  }
}

}  // namespace

std::string_view ToString(MemberRole role) {
  constexpr std::array<std::string_view, 8> kNames = {"unknown",   "unreachable", "not-serving",
                                                      "read-only", "standalone",  "leader",
                                                      "follower",  "observer"};
  return kNames.at(static_cast<size_t>(role));
}

std::optional<bool> EnsembleState::has_quorum() const {
  if (std::ranges::any_of(members, &MemberState::serving)) return true;
  if (members.empty() || std::ranges::count(members, MemberRole::kUnknown, &MemberState::role) > 0)
    return std::nullopt;
  return false;
}

std::optional<int64_t> EnsembleState::spare_voters() const {
  if (!voters || !voters_in_sync) return std::nullopt;
  // The leader takes a while to notice a member that has stopped answering.
  if (voters_in_sync == voters && !std::ranges::all_of(members, &MemberState::serving))
    return std::nullopt;
  return std::max<int64_t>(*voters_in_sync - (*voters / 2 + 1), 0);
}

absl::StatusOr<EnsembleState> AskEnsemble(const EnsembleAddress& address,
                                          const ConnectOptions& options, const Control& control) {
  return Interruptible(control, [&]() -> absl::StatusOr<EnsembleState> {
    if (address.members.empty()) return BadInput("no server is given");
    if (options.timeout <= absl::ZeroDuration()) return BadInput("the timeout must be above zero");
    ZKCH_RETURN_IF_ERROR(CheckTlsFiles(options.tls));
    ZKCH_RETURN_IF_ERROR(control.Check());
    ZKCH_ASSIGN_OR_RETURN(std::vector<MemberAnswers> members,
                          AskAtOnce<MemberAnswers>(address.members.size(), [&](size_t i) {
                            return AskMember(address.members[i], options);
                          }));
    std::vector<MemberAnswers*> comparable;
    for (auto member = members.begin(); member != members.end(); ++member) {
      const auto same = std::find_if(members.begin(), member, [&](const MemberAnswers& earlier) {
        return IsSameMember(earlier, *member);
      });
      if (same != member) {
        member->state.same_as = same->state.address;
      } else if (member->state.serving() && member->state.zxid) {
        const bool leads = member->state.role == MemberRole::kLeader;
        comparable.insert(leads ? comparable.begin() : comparable.end(), &*member);
      }
    }
    EnsembleState ensemble;
    if (comparable.size() > 1) ZKCH_RETURN_IF_ERROR(CompareZxids(comparable, options, ensemble));
    CountVoters(members, ensemble);
    for (MemberAnswers& member : members) ensemble.members.push_back(std::move(member.state));
    return ensemble;
  });
}

}  // namespace zkch
