#include "repair/counters.h"

#include <algorithm>

#include "base/text.h"
#include "keeper/counter_bounds.h"
#include "repair/batch.h"
#include "zkch/keeper/path.h"
#include "zkch/model/duration.h"
#include "zkch/model/sequence.h"

namespace zkch {
namespace {

constexpr int64_t kStepsAtOnce = 4000;

std::vector<absl::StatusOr<Node>> ReadCounters(TreeReader& tree,
                                               const std::vector<Counter>& counters) {
  Names paths;
  for (const Counter& counter : counters) paths.push_back(counter.path);
  return tree.Read(paths);
}

// Some of the steps that are left; none if it is there.
Transaction NextSteps(const Counter& counter, const Node& node) {
  constexpr size_t kBytesAtOnce = size_t{4} << 20;
  const bool version = counter.kind == Counter::Kind::kVersion;
  const int64_t now = version ? node.stat.version : node.stat.next_sequence();
  Transaction steps;
  if (node.stat.czxid == counter.original_czxid) return steps;
  const auto most = static_cast<int64_t>(kBytesAtOnce / (node.data.size() + 1)) + 1;
  AddSteps(counter, node.data, now, std::min(counter.target, now + std::min(kStepsAtOnce, most)),
           steps);
  return steps;
}

}  // namespace

std::vector<std::string_view> SavedChildren(const SavedNodes& nodes, const std::string& directory) {
  std::vector<std::string_view> names;
  const std::string prefix = directory + "/";
  for (auto item = nodes.lower_bound(prefix);
       item != nodes.end() && item->first.starts_with(prefix); ++item) {
    if (ParentPath(item->first) == directory) names.push_back(BaseName(item->first));
  }
  return names;
}

int64_t PastSavedChildren(const SavedNodes& nodes, const std::string& directory) {
  int64_t next = 0;
  for (const std::string_view name : SavedChildren(nodes, directory)) {
    next = std::max(next, std::min(SequenceNumber(name).value_or(-1), INT64_MAX - 1) + 1);
  }
  return next;
}

int64_t SavedNumber(const SavedNodes& nodes, const std::string& path, int64_t plus) {
  const auto found = nodes.find(path);
  const auto number = found == nodes.end() ? std::nullopt : ParseInt(found->second.node.data);
  return number ? std::min(*number, INT64_MAX - 1) + plus : 0;
}

void AddSequence(const SavedNodes& nodes, const std::string& path, int64_t at_least, bool exact,
                 std::vector<Counter>& counters) {
  const auto found = nodes.find(path);
  if (found == nodes.end()) return;
  const NodeStat& stat = found->second.node.stat;
  const std::string_view name = BaseName(path);
  int64_t named = std::max(at_least, PastSavedChildren(nodes, path));
  if (name == "counter") {
    const std::string_view database = ParentPath(path);
    named = std::max({named, SavedNumber(nodes, ChildPath(database, "max_log_ptr"), 1),
                      PastSavedChildren(nodes, ChildPath(database, "log"))});
  }
  // Servers trim a log by the distance between numbers, so a gap does harm there. Its newest entry
  // shows where the counter is.
  const bool gapless = named > 0 && (name == "log" || name == "ddl" || name == "counter");
  int64_t next = CounterAtMost(stat, exact || gapless);
  if (next > INT32_MAX) next = stat.next_sequence();  // No step takes a counter that far.
  counters.push_back({Counter::Kind::kSequence, path, std::max(named, next), stat.czxid});
}

std::optional<Counter> CounterByName(const std::string& path, const Node& node) {
  const std::string_view name = BaseName(path);
  if (name == "log" || name == "mutations" || name == "counter" || name == "ddl" ||
      name == "queue" || BaseName(ParentPath(path)) == "block_numbers") {
    return Counter{Counter::Kind::kSequence, path, node.stat.next_sequence(), node.stat.czxid};
  }
  if (name == "metadata" && node.data.starts_with("metadata format version")) {
    return Counter{Counter::Kind::kVersion, path, node.stat.version, node.stat.czxid};
  }
  return std::nullopt;
}

absl::StatusOr<int64_t> CountSteps(TreeReader& tree, const Action& action,
                                   const std::vector<Counter>& counters) {
  ZKCH_ASSIGN_OR_RETURN(const bool gone, IsGone(tree, action));
  std::vector<absl::StatusOr<Node>> nodes(counters.size(),
                                          absl::NotFoundError("it went with its root"));
  if (!gone) nodes = ReadCounters(tree, counters);
  int64_t steps = 0;
  for (size_t i = 0; i < counters.size(); ++i) {
    if (!absl::IsNotFound(nodes[i].status())) ZKCH_RETURN_IF_ERROR(nodes[i].status());
    if (nodes[i].ok() && nodes[i]->stat.czxid == counters[i].original_czxid) continue;
    steps += std::clamp<int64_t>(counters[i].target, 0, INT32_MAX);
  }
  return steps;
}

void AddSteps(const Counter& counter, const std::string& value, int64_t from, int64_t to,
              Transaction& steps) {
  for (int64_t step = from; step < to; ++step) {
    if (counter.kind == Counter::Kind::kVersion) {
      steps.Set(counter.path, value, static_cast<int32_t>(step));
    } else {
      // Each child ever created spends a sequence number. Nobody names a node like this.
      steps.CheckAbsent(counter.path + "/~zkch");
    }
  }
}

absl::Status Advance(Runner& runner, std::vector<Counter> counters) {
  while (!counters.empty()) {
    const std::vector<absl::StatusOr<Node>> nodes = ReadCounters(runner.tree(), counters);
    Batch batch(runner);
    std::vector<Counter> behind;
    for (size_t i = 0; i < counters.size(); ++i) {
      if (absl::IsNotFound(nodes[i].status())) return TryAgain(counters[i].path);
      ZKCH_RETURN_IF_ERROR(nodes[i].status());
      const Transaction steps = NextSteps(counters[i], *nodes[i]);
      if (steps.operations().empty()) continue;
      const size_t group = counters[i].kind == Counter::Kind::kVersion ? 1 : 2;
      ZKCH_RETURN_IF_ERROR(batch.AddAll(counters[i].guard, steps.operations(), group));
      behind.push_back(std::move(counters[i]));
    }
    ZKCH_RETURN_IF_ERROR(batch.Commit());
    counters = std::move(behind);
  }
  return absl::OkStatus();
}

absl::Status SpendNumbers(Runner& runner, const Transaction& guard, const std::string& path,
                          int64_t count) {
  for (; count > 0; count -= kStepsAtOnce) {
    Transaction steps;
    AddSteps({Counter::Kind::kSequence, path}, "", 0, std::min(count, kStepsAtOnce), steps);
    ZKCH_RETURN_IF_ERROR(CommitAll(runner, guard, steps.operations(), 2));
  }
  return absl::OkStatus();
}

void WarnOfCounters(const std::string& path, int64_t steps, Plan& plan) {
  if (steps <= kMaxCounterSteps) return;
  plan.notes.push_back(
      fmt::format("An undo of {} would take about {}, for the {} steps of its counters.", path,
                  FormatAge(CounterTime(steps)), steps));
}

}  // namespace zkch
