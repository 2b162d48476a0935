#include "repair/purge.h"

#include <algorithm>
#include <deque>

#include "check/obstacles.h"
#include "cluster/inspect.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

// What is gathered for one sync of the journal.
constexpr size_t kPurgeNodes = 8000;
constexpr size_t kPurgeBytes = size_t{8} << 20;

}  // namespace

absl::Status RefuseIfEphemeral(Runner& runner, const WalkedNode& item) {
  if (!item.node.stat.ephemeral()) return absl::OkStatus();
  return runner.Refuse(item.path,
                       ExplainMisfit({item.path, Misfit::Kind::kEphemeral}, item.path).reason);
}

absl::Status Purge::Add(const std::string& root, const Names& exclude, const Names& keep,
                        const Inspector& inspect) {
  std::deque<std::pair<std::string, int32_t>> inner;
  const auto visit = [&](std::vector<WalkedNode>& batch) {
    ZKCH_RETURN_IF_ERROR(runner_.Record(action_, batch));
    for (const WalkedNode& item : batch) {
      ZKCH_RETURN_IF_ERROR(RefuseIfEphemeral(runner_, item));
      if (inspect) ZKCH_RETURN_IF_ERROR(inspect(item));
    }
    for (WalkedNode& item : batch) {
      const NodeStat& stat = item.node.stat;
      if (std::ranges::count(keep, item.path) > 0) continue;
      if (stat.num_children > 0) {
        inner.emplace_back(std::move(item.path), stat.version);
      } else {
        ZKCH_RETURN_IF_ERROR(Queue(std::move(item.path), stat.version, item.node.data.size()));
      }
    }
    return runner_.Checkpoint();
  };
  ZKCH_RETURN_IF_ERROR(Walk(runner_.tree(), root, visit, {exclude}));
  for (; !inner.empty(); inner.pop_back()) {
    ZKCH_RETURN_IF_ERROR(Queue(std::move(inner.back().first), inner.back().second, 0));
  }
  return absl::OkStatus();
}

absl::Status Purge::Queue(std::string path, int32_t version, size_t value_bytes) {
  queued_.push_back({Operation::Type::kRemove, std::move(path), version});
  queued_bytes_ += value_bytes;
  return queued_.size() < kPurgeNodes && queued_bytes_ < kPurgeBytes ? absl::OkStatus() : Finish();
}

absl::Status Purge::Finish() {
  queued_bytes_ = 0;
  const auto barrier = queued_.begin() + static_cast<ptrdiff_t>(std::exchange(barrier_, 0));
  if (barrier != queued_.begin() && !runner_.FitsOne(guard_, queued_)) {
    ZKCH_RETURN_IF_ERROR(runner_.CommitAll(guard_, {queued_.begin(), barrier}));
    queued_.erase(queued_.begin(), barrier);
  }
  return runner_.CommitAll(guard_, std::exchange(queued_, {}));
}

Purge::Inspector OnlyWhatFits(Runner& runner, const std::string& root, const Place& layout) {
  return [&runner, &root, &layout](const WalkedNode& item) {
    const std::optional<Misfit> misfit =
        FindMisfit(FindPlace(layout, root, item.path, item.node), item.path, item.node);
    if (!misfit) return absl::OkStatus();
    return runner.Refuse(item.path, ExplainMisfit(*misfit, root).reason);
  };
}

absl::StatusOr<std::vector<WalkedNode>> ReadSubtree(TreeReader& tree, const Action& action) {
  std::vector<WalkedNode> nodes;
  ZKCH_RETURN_IF_ERROR(Walk(tree, action.path, [&](std::vector<WalkedNode>& batch) {
    std::ranges::move(batch, std::back_inserter(nodes));
    return absl::OkStatus();
  }));
  // Asked last, so that no node of a successor is taken for the original's.
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> original, FindOriginal(tree, action));
  if (!original) nodes.clear();
  return nodes;
}

Transaction RemoveAtOnce(const std::vector<WalkedNode>& nodes) {
  Transaction transaction;
  for (size_t i = nodes.size(); i-- > 0;)
    transaction.Remove(nodes[i].path, nodes[i].node.stat.version);
  return transaction;
}

}  // namespace zkch
