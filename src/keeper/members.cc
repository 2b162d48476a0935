#include "zkch/keeper/members.h"

#include <algorithm>
#include <atomic>
#include <future>

#include "base/status.h"
#include "keeper/member_words.h"
#include "keeper/patience.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

constexpr size_t kSampledPerLevel = 200;

// What every member must agree on: for each node, which node it is and what state it is in. Apart,
// because the first holds still on a busy node too. Both are empty if it cannot be read.
constexpr size_t kPrintsPerNode = 2;

absl::StatusOr<std::vector<std::string>> Fingerprints(TreeWriter& tree, Paths paths) {
  ZKCH_RETURN_IF_ERROR(tree.Sync().status());
  std::vector<std::string> prints;
  for (const absl::StatusOr<Node>& node : tree.Read(paths)) {
    if (absl::IsUnavailable(node.status())) return node.status();
    if (!node.ok()) {
      prints.emplace_back(absl::IsNotFound(node.status()) ? "no such node" : "");
      prints.emplace_back();
      continue;
    }
    const NodeStat& stat = node->stat;
    prints.push_back(fmt::format("czxid {:#x}, ctime {}", stat.czxid, stat.ctime_ms));
    prints.push_back(fmt::format("mzxid {:#x}, pzxid {:#x}, {} children", stat.mzxid, stat.pzxid,
                                 stat.num_children));
  }
  return prints;
}

Names TopLevels(TreeReader& tree) {
  Names all{"/"};
  Names level{"/"};
  for (int depth = 0; depth < 2; ++depth) {
    const std::vector<absl::StatusOr<Names>> lists = tree.List(level);
    Names below;
    for (size_t i = 0; i < level.size(); ++i) {
      for (const std::string& name : lists[i].value_or(Names())) {
        const std::string path = ChildPath(level[i], name);
        // Each server answers for these by itself.
        if (path != "/zookeeper" && path != "/keeper" && below.size() < kSampledPerLevel) {
          below.push_back(path);
        }
      }
    }
    all.insert(all.end(), below.begin(), below.end());
    level = std::move(below);
  }
  return all;
}

}  // namespace

absl::StatusOr<MemberComparison> CompareMembers(const EnsembleAddress& address,
                                                const ConnectOptions& options, Paths paths,
                                                const Control& control) {
  return Interruptible(control, [&]() -> absl::StatusOr<MemberComparison> {
    MemberComparison comparison;
    const std::vector<Endpoint>& members = address.members;
    if (members.size() < 2) return comparison;

    // Together, so that silent members cost one timeout in all. Without the chroot, whose absence
    // on one member is a difference.
    std::atomic<bool> abandoned = false;
    const Control helpers{.cancelled = [&] { return abandoned.load(); }};
    ConnectOptions quiet = options;
    quiet.on_note = nullptr;
    std::vector<std::future<absl::StatusOr<std::unique_ptr<TreeWriter>>>> dialling;
    dialling.reserve(members.size());
    for (const Endpoint& member : members) {
      dialling.push_back(
          std::async(std::launch::async, [&] { return Connect({{member}}, quiet, helpers); }));
    }
    absl::StatusOr<EnsembleState> ensemble = AskEnsemble(address, options, control);
    abandoned = !ensemble.ok();
    ZKCH_ASSIGN_OR_RETURN(comparison.ensemble, std::move(ensemble));
    comparison.differences = comparison.ensemble.differences;
    std::vector<std::pair<std::string, std::unique_ptr<TreeWriter>>> trees;
    for (size_t i = 0; i < members.size(); ++i) {
      abandoned = !AwaitFuture(dialling[i], absl::InfiniteDuration());
      if (abandoned) return WaitGivenUp();
      auto tree = dialling[i].get();
      if (tree.ok()) {
        trees.emplace_back(ToString(members[i]), *std::move(tree));
        ExcuseSilence(comparison.ensemble.members[i]);
      } else if (absl::IsResourceExhausted(tree.status()) || absl::IsInternal(tree.status())) {
        return tree.status();  // This process failed, and not the member.
      } else {
        comparison.unreachable.push_back(Message(tree.status()));
      }
    }
    if (trees.size() < 2) return comparison;

    const std::string& chroot = address.chroot;
    Names sample = TopLevels(*trees[0].second);
    if (!chroot.empty()) sample.push_back(chroot);
    for (const std::string& path : paths) {
      if (path != "/") sample.push_back(chroot + path);
    }
    for (size_t other = 1; other < trees.size(); ++other) {
      ZKCH_ASSIGN_OR_RETURN(const auto before, Fingerprints(*trees[0].second, sample));
      ZKCH_ASSIGN_OR_RETURN(const auto theirs, Fingerprints(*trees[other].second, sample));
      ZKCH_ASSIGN_OR_RETURN(const auto after, Fingerprints(*trees[0].second, sample));
      // Both must hold still: a node that comes and goes can be absent before and after.
      ZKCH_ASSIGN_OR_RETURN(const auto theirs_after, Fingerprints(*trees[other].second, sample));
      for (size_t i = 0; i < before.size(); ++i) {
        if (before[i] != after[i] || theirs[i] != theirs_after[i] || before[i] == theirs[i] ||
            before[i].empty() || theirs[i].empty()) {
          continue;
        }
        comparison.differences.push_back(
            fmt::format("{} and {} disagree on {}: {} against {}", trees[0].first,
                        trees[other].first, sample[i / kPrintsPerNode], before[i], theirs[i]));
        break;
      }
    }
    return comparison;
  });
}

}  // namespace zkch
