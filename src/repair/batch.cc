#include "repair/batch.h"

#include "zkch/keeper/path.h"

namespace zkch {
namespace {

// Between two chances to cancel the run.
constexpr size_t kTransactionsPerSend = 16;

}  // namespace

void Batch::Record(const Step& step, std::vector<WalkedNode> nodes) {
  records_.push_back({step, std::move(nodes)});
}

absl::Status Batch::Add(Transaction transaction, uint64_t nodes) {
  const bool joins =
      !writes_.empty() && runner_.HasRoom(writes_.back().transaction,
                                          transaction.operations().size(), transaction.WireSize(0));
  if (!joins) {
    if (writes_.size() == kTransactionsPerSend) ZKCH_RETURN_IF_ERROR(Commit());
    writes_.emplace_back();
  }
  writes_.back().transaction.Append(std::move(transaction));
  writes_.back().nodes += nodes;
  return absl::OkStatus();
}

absl::Status Batch::AddAll(const Transaction& guard, std::vector<Operation> operations,
                           size_t group) {
  for (size_t next = 0; next < operations.size();) {
    Transaction transaction = guard;
    uint64_t count = 0;
    while (next < operations.size()) {
      if (count > 0 && !runner_.HasRoom(transaction, group, group * operations[next].WireSize()))
        break;
      for (size_t i = 0; i < group; ++i) transaction.Add(std::move(operations[next++]));
      ++count;
    }
    ZKCH_RETURN_IF_ERROR(Add(std::move(transaction), count));
  }
  return absl::OkStatus();
}

absl::Status Batch::Commit() {
  ZKCH_RETURN_IF_ERROR(runner_.Record(std::exchange(records_, {})));
  if (writes_.empty()) return absl::OkStatus();
  return runner_.Send(std::exchange(writes_, {}));
}

absl::Status CommitAll(Runner& runner, const Transaction& guard, std::vector<Operation> operations,
                       size_t group) {
  Batch batch(runner);
  ZKCH_RETURN_IF_ERROR(batch.AddAll(guard, std::move(operations), group));
  return batch.Commit();
}

absl::Status RunBatch(Runner& runner, Steps steps,
                      const std::function<void(const Action&, ReadAhead&)>& want,
                      const std::function<absl::Status(const Step&, ReadAhead&, Batch&)>& draft) {
  ReadAhead reads(runner.tree());
  for (const Step& step : steps) want(step.action, reads);
  ZKCH_RETURN_IF_ERROR(reads.Load());
  Batch batch(runner);
  for (const Step& step : steps) ZKCH_RETURN_IF_ERROR(draft(step, reads, batch));
  return batch.Commit();
}

BySize SortBySize(TreeReader& tree, Steps steps, const Names& directories) {
  constexpr int64_t kSmallNodes = 450;
  constexpr int64_t kGroupNodes = 16'000;
  Names paths;
  for (const Step& step : steps) {
    for (const std::string& name : directories) paths.push_back(ChildPath(step.action.path, name));
  }
  // What cannot be read here fails again when its subtree is read.
  const std::vector<absl::StatusOr<Node>> nodes = tree.Read(paths);
  auto node = nodes.begin();
  BySize sorted;
  int64_t gathered = kGroupNodes;
  for (const Step& step : steps) {
    int64_t size = 0;
    for (size_t i = 0; i < directories.size(); ++i, ++node)
      size += node->ok() ? (*node)->stat.num_children : 0;
    if (size > kSmallNodes) {
      sorted.large.push_back(step);
      continue;
    }
    if (gathered >= kGroupNodes) {
      sorted.small.emplace_back();
      gathered = 0;
    }
    sorted.small.back().push_back(step);
    gathered += size;
  }
  return sorted;
}

void WantWhole(const Action& action, ReadAhead& reads) {
  reads.WantSubtree(action.path);
  reads.Want(action.path);
}

}  // namespace zkch
