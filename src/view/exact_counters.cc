#include "view/exact_counters.h"

#include <fmt/format.h>

#include <algorithm>

#include "zkch/keeper/path.h"

namespace zkch {
namespace {

int64_t CounterInStat(const NodeStat& stat) {
  return std::max<int64_t>(stat.next_sequence(), stat.num_children);
}

// What a restore from this side would set. It is above the Stat's if a higher number is in use.
int64_t WantedCounter(const std::string& path, const CounterSide& side) {
  const auto found = side.survey.sequences().find(path);
  return found == side.survey.sequences().end() ? CounterInStat(side.stat) : found->second;
}

// The counters of logs and DDL queues must not skip numbers.
bool MustNotSkipNumbers(const std::string& path, const Survey& survey) {
  const SourceTrees::value_type* tree = survey.TreeOf(path);
  if (tree == nullptr) return false;
  return tree->second.kind != SourceTree::Kind::kTable || path == ChildPath(tree->first, "log");
}

}  // namespace

std::optional<std::string> CompareCounters(const std::string& path, const CounterSide& a,
                                           const CounterSide& b, bool restored) {
  const bool matters_in_a = a.survey.sequences().contains(path);
  if (!matters_in_a && (restored || a.keeper || b.keeper || !b.survey.sequences().contains(path)))
    return {};
  const int64_t in_a = CounterInStat(a.stat);
  const int64_t in_b = CounterInStat(b.stat);
  const int64_t wanted = WantedCounter(path, a);
  bool same = false;
  if (b.keeper) {
    // Its converter puts the counter itself into cversion.
    same = in_b >= wanted || b.stat.cversion == wanted;
  } else if (a.keeper) {
    same = MustNotSkipNumbers(path, a.survey) ? in_b == wanted : in_b >= wanted;
  } else {
    // A tree that was read while servers wrote can hold numbers that its counters do not show.
    same = in_b == in_a || (in_b == wanted && (restored || a.survey.live()));
  }
  if (same) return {};
  return fmt::format("the next sequence number is {}{} in A, and {}{} in B",
                     a.keeper ? "taken to be " : "", a.keeper ? wanted : in_a,
                     b.keeper ? "about " : "", in_b);
}

}  // namespace zkch
