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

absl::Status RefuseIfEphemeral(Runner& runner, const std::string& root, const WalkedNode& item) {
  if (!item.node.stat.ephemeral()) return absl::OkStatus();
  return runner.Refuse(ExplainMisfit({item.path, Misfit::Kind::kEphemeral}, root));
}

}  // namespace

absl::Status Purge::Add(const std::string& root, const Names& exclude, const Names& keep,
                        const Inspector& inspect) {
  std::deque<std::pair<std::string, int32_t>> inner;
  const auto visit = [&](std::vector<WalkedNode>& batch) {
    for (const WalkedNode& item : batch) {
      ZKCH_RETURN_IF_ERROR(RefuseIfEphemeral(runner_, step_.action.path, item));
      if (inspect) ZKCH_RETURN_IF_ERROR(inspect(item));
    }
    if (!batch.empty()) ZKCH_RETURN_IF_ERROR(runner_.Record(step_, batch));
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
  size_t bytes = 0;
  for (const Operation& operation : queued_) bytes += operation.WireSize();
  if (barrier != queued_.begin() && !runner_.HasRoom(guard_, queued_.size(), bytes)) {
    ZKCH_RETURN_IF_ERROR(CommitAll(runner_, guard_, {queued_.begin(), barrier}));
    queued_.erase(queued_.begin(), barrier);
  }
  return CommitAll(runner_, guard_, std::exchange(queued_, {}));
}

absl::Status RefuseMisfit(Runner& runner, const std::string& root, const Place& layout,
                          const WalkedNode& item) {
  const Place* place = FindPlace(layout, root, item.path, item.node);
  const std::optional<Misfit> misfit = FindMisfit(place, item.path, item.node);
  return misfit ? runner.Refuse(ExplainMisfit(*misfit, root)) : absl::OkStatus();
}

Transaction RemoveAtOnce(const std::vector<WalkedNode>& nodes) {
  Transaction transaction;
  for (size_t i = nodes.size(); i-- > 0;)
    transaction.Remove(nodes[i].path, nodes[i].node.stat.version);
  return transaction;
}

absl::Status RemoveListed(Runner& runner, const Step& step, TreeReader& tree,
                          const Transaction& guard, Batch& batch) {
  const Action& action = step.action;
  for (size_t start = 0; start < action.nodes.size(); start += kPurgeNodes) {
    const Paths paths = Paths(action.nodes).subspan(start, kPurgeNodes);
    std::vector<absl::StatusOr<Node>> nodes = tree.Read(paths);
    std::vector<WalkedNode> found;
    std::vector<Operation> removals;
    for (size_t i = 0; i < paths.size(); ++i) {
      if (absl::IsNotFound(nodes[i].status())) continue;
      ZKCH_RETURN_IF_ERROR(nodes[i].status());
      const WalkedNode& item = found.emplace_back(WalkedNode{paths[i], *std::move(nodes[i])});
      ZKCH_RETURN_IF_ERROR(RefuseIfEphemeral(runner, item.path, item));
      if (item.node.stat.czxid > action.judged_zxid) {
        return runner.Refuse(refusal::kCreatedAnew, item.path,
                             "It has been created anew since the plan was made.");
      }
      removals.push_back({Operation::Type::kRemove, item.path, item.node.stat.version});
    }
    if (found.empty()) continue;
    batch.Record(step, std::move(found));
    ZKCH_RETURN_IF_ERROR(batch.AddAll(guard, std::move(removals)));
  }
  return absl::OkStatus();
}

}  // namespace zkch
