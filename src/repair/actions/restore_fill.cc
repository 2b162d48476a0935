// Streams a source's nodes into the tree, leaving each table and database closed.
#include <algorithm>

#include "repair/actions/restore_job.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

class ClosedFiller {
 public:
  ClosedFiller(RestoreJob& job, bool look) : job_(job), runner_(job.runner), look_(look) {}

  void Record(uint64_t digest) { digests_.push_back(digest); }

  absl::Status Add(NewNode node, Gate* gate) {
    constexpr size_t kNodesAtOnce = 7500;
    constexpr size_t kBytesAtOnce = size_t{8} << 20;
    ZKCH_RETURN_IF_ERROR(job_.CheckAccess(node));
    bytes_ += node.value.size();
    waiting_.emplace_back(std::move(node), gate);
    return waiting_.size() < kNodesAtOnce && bytes_ < kBytesAtOnce ? absl::OkStatus() : Flush();
  }

  absl::Status Flush() {
    if (look_) ZKCH_RETURN_IF_ERROR(DropPresent());
    runner_.journal().AddCreated(std::exchange(digests_, {}));
    Batch batch(runner_);
    Transaction transaction;
    uint64_t nodes = 0;
    std::set<const Gate*> guarded;
    for (auto& [node, gate] : waiting_) {
      const bool root = gate != nullptr && ParentPath(gate->marker) == node.path;
      const Gate* around = root ? job_.GateOf(ParentPath(node.path)) : gate;
      Transaction create;
      create.Create(std::move(node.path), std::move(node.value), node.acl);
      if (root) create.Create(gate->marker, job_.mark, node.acl);
      // Leaves room for the guard, which is no longer than the path.
      if (nodes > 0 && !runner_.HasRoom(transaction, 3, 2 * create.WireSize(0))) {
        ZKCH_RETURN_IF_ERROR(batch.Add(std::exchange(transaction, {}), std::exchange(nodes, 0)));
        guarded.clear();
      }
      // Were the root someone else's, the transactions behind its own would still be applied.
      if (around != nullptr && guarded.insert(around).second) transaction.Check(around->marker, 0);
      if (root) guarded.insert(gate);
      transaction.Append(std::move(create));
      ++nodes;
    }
    waiting_.clear();
    bytes_ = 0;
    if (nodes > 0) ZKCH_RETURN_IF_ERROR(batch.Add(std::move(transaction), nodes));
    return batch.Commit();
  }

 private:
  absl::Status DropPresent() {
    Names paths;
    for (const auto& [node, gate] : waiting_) paths.push_back(node.path);
    const std::vector<absl::StatusOr<Node>> present = runner_.tree().Read(paths);
    std::vector<std::pair<NewNode, Gate*>> absent;
    for (size_t i = 0; i < paths.size(); ++i) {
      if (absl::IsNotFound(present[i].status())) {
        absent.push_back(std::move(waiting_[i]));
        continue;
      }
      ZKCH_RETURN_IF_ERROR(present[i].status());
      if (present[i]->data == waiting_[i].first.value || job_.IsShared(paths[i])) continue;
      return runner_.Refuse(refusal::kWrittenSince, paths[i],
                            "It exists with another value: something else has written it.");
    }
    waiting_ = std::move(absent);
    return runner_.Checkpoint();
  }

  RestoreJob& job_;
  Runner& runner_;
  const bool look_;
  std::vector<std::pair<NewNode, Gate*>> waiting_;
  size_t bytes_ = 0;
  std::vector<uint64_t> digests_;
};

}  // namespace

absl::Status FillClosed(RestoreJob& job, bool look, TaskWindow& tasks,
                        std::vector<std::pair<std::string, int32_t>>& versions) {
  using enum RestoreJob::Role;
  ZKCH_RETURN_IF_ERROR(job.ReadOuterAcls());
  ZKCH_RETURN_IF_ERROR(job.ReadGates());
  for (auto& [root, gate] : job.gates) gate.held.clear();
  tasks.Clear();
  versions.clear();
  ClosedFiller filler(job, look);
  const auto visit = [&](NewNode& node, RestoreJob::Role role, Gate* gate) {
    if (role == kInTask) {
      tasks.Offer(std::move(node));
      return absl::OkStatus();
    }
    if (!job.IsPending(gate)) return absl::OkStatus();
    const bool is_set = node.version > 0 || role == kStoodInFor;
    filler.Record(is_set ? DigestAtAnyVersion(node.path, node.value)
                         : NodeDigest(node.path, node.value));
    if (role == kHeld) {
      gate->held.push_back(std::move(node));
      return job.CheckAccess(gate->held.back());
    }
    if (role == kStoodInFor) {
      gate->last = node;
      node.value = job.mark;
    }
    // The opening takes a stand-in its last step.
    const int32_t version = node.version - (role == kStoodInFor ? 1 : 0);
    if (version > 0) versions.emplace_back(node.path, version);
    return filler.Add(std::move(node), gate);
  };
  ZKCH_RETURN_IF_ERROR(job.ForEachNode(visit));
  return filler.Flush();
}

}  // namespace zkch
