// Gathers the transactions of independent actions, so that they share requests and journal syncs.
#pragma once

#include "repair/read_ahead.h"
#include "repair/runner.h"

namespace zkch {

// Small transactions are joined into larger ones, each keeping its guards. A failed guard then
// fails its neighbours too, and the next attempt finds out whose it was.
class Batch {
 public:
  explicit Batch(Runner& runner) : runner_(runner) {}

  // Journals the nodes before anything that is added later is sent.
  void Record(const Step& step, std::vector<WalkedNode> nodes);

  // The transaction is never split. `nodes` is what it adds to the progress. Sends what has been
  // gathered once that is much.
  absl::Status Add(Transaction transaction, uint64_t nodes);

  // For many operations, split into transactions that each begin with `guard`. The operations come
  // in groups of `group`, which are not split and count as one node each.
  absl::Status AddAll(const Transaction& guard, std::vector<Operation> operations,
                      size_t group = 1);

  // Sends the rest.
  absl::Status Commit();

 private:
  Runner& runner_;
  std::vector<Before> records_;
  std::vector<Write> writes_;
};

// AddAll and Commit, for a batch of its own.
absl::Status CommitAll(Runner& runner, const Transaction& guard, std::vector<Operation> operations,
                       size_t group = 1);

// The usual attempt: reads what all the steps `want`, lets each `draft` its transactions, and sends
// them.
absl::Status RunBatch(Runner& runner, Steps steps,
                      const std::function<void(const Action&, ReadAhead&)>& want,
                      const std::function<absl::Status(const Step&, ReadAhead&, Batch&)>& draft);

// Steps whose subtrees are small enough to be read whole, in groups that are too; and the others.
struct BySize {
  std::vector<std::vector<Step>> small;
  std::vector<Step> large;
};
// Goes by the number of children that these children of each action's node have.
BySize SortBySize(TreeReader& tree, Steps steps, const Names& directories);

// For RunBatch: what ReadAhead::TakeSubtree needs.
void WantWhole(const Action& action, ReadAhead& reads);

}  // namespace zkch
