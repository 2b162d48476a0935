// A node that is created anew counts from zero, but ClickHouse needs some counts to go on from
// where they were.
#pragma once

#include "repair/runner.h"

namespace zkch {

struct Counter {
  enum class Kind : uint8_t { kSequence, kVersion };

  Kind kind;
  std::string path;
  int64_t target = 0;
  int64_t original_czxid = -1;  // A node that was never removed has kept its count.
  Transaction guard;            // For each transaction that advances it.
};

// The most that is advanced while servers wait for a lock, or where renumbering does as well.
inline constexpr int64_t kMaxCounterSteps = 1'000'000;

// A server takes steps one by one. This is a cautious rate, for estimates.
inline constexpr int64_t kStepsPerSecond = 10'000;
inline absl::Duration CounterTime(int64_t steps) {
  return absl::Seconds(1 + steps / kStepsPerSecond);
}

// The names of the saved children of `directory`, in order.
std::vector<std::string_view> SavedChildren(const SavedNodes& nodes, const std::string& directory);
// The number after the highest that a saved child of `directory` has.
int64_t PastSavedChildren(const SavedNodes& nodes, const std::string& directory);
// The saved value plus `plus`. Zero if the node was not saved or holds no number.
int64_t SavedNumber(const SavedNodes& nodes, const std::string& path, int64_t plus);

// Adds the sequence counter of the node, if it was saved. It is past the node's children, and at
// least `at_least`. Unless the Stat is `exact`, it may skip numbers, where that does no harm.
void AddSequence(const SavedNodes& nodes, const std::string& path, int64_t at_least, bool exact,
                 std::vector<Counter>& counters);

// The count that ClickHouse would rely on in a node of this name, in a tree of unknown shape.
std::optional<Counter> CounterByName(const std::string& path, const Node& node);

// How many steps the counters in the subtree of the action are from their targets, at most.
absl::StatusOr<int64_t> CountSteps(TreeReader& tree, const Action& action,
                                   const std::vector<Counter>& counters);

// Adds what takes the counter from `from` to `to`. `value` is its node's.
void AddSteps(const Counter& counter, const std::string& value, int64_t from, int64_t to,
              Transaction& steps);

absl::Status Advance(Runner& runner, std::vector<Counter> counters);

// Spends `count` numbers of the node's sequence, without reading it: for a caller that has drawn a
// number, and so knows where the counter is.
absl::Status SpendNumbers(Runner& runner, const Transaction& guard, const std::string& path,
                          int64_t count);

// For a plan, if an undo of the removal of `path` would take long for its counters.
void WarnOfCounters(const std::string& path, int64_t steps, Plan& plan);

}  // namespace zkch
