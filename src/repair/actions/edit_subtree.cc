#include "repair/actions/edit_subtree.h"

#include <algorithm>
#include <variant>

#include "cluster/layout.h"
#include "cluster/scan_around.h"
#include "keeper/counter_bounds.h"
#include "zkch/keeper/path.h"
#include "zkch/model/sequence.h"

namespace zkch {
namespace {

std::vector<Counter> CountersByName(const Restoration& item) {
  const SavedNodes& nodes = *item.nodes;
  std::vector<Counter> counters;
  PathSet sequences;  // ClickHouse's own.
  PathSet others;
  for (const auto& [path, saved] : nodes) {
    // Any directory of sequential nodes would hand out their numbers again. A number that its
    // counter has not reached is a hash or a time.
    const std::optional<int64_t> number = SequenceNumber(BaseName(path));
    const auto parent = number ? nodes.find(std::string(ParentPath(path))) : nodes.end();
    if (parent != nodes.end() &&
        *number < CounterAtMost(parent->second.node.stat, item.exact_counters)) {
      others.insert(parent->first);
    }
    std::optional<Counter> counter = CounterByName(path, saved.node);
    if (!counter) continue;
    if (counter->kind == Counter::Kind::kSequence) {
      sequences.insert(path);
    } else {
      counters.push_back(*std::move(counter));
    }
  }
  for (const std::string& path : sequences)
    AddSequence(nodes, path, 0, item.exact_counters, counters);
  for (const std::string& path : others) {
    if (sequences.contains(path)) continue;
    const NodeStat& stat = nodes.at(path).node.stat;
    counters.push_back(
        {Counter::Kind::kSequence, path, CounterAtMost(stat, item.exact_counters), stat.czxid});
  }
  return counters;
}

void LeaveOutTasks(UndoPlanner& planner, SavedNodes& nodes) {
  Names tasks;
  for (const auto& [path, saved] : nodes) {
    // A database's replicas know how far they are in its log.
    const bool task = IsTaskName(BaseName(path)) && ParseDdlEntry(saved.node.data).ok() &&
                      !nodes.contains(path + "/committed");
    if (task) tasks.push_back(path);
  }
  for (const std::string& task : tasks) {
    planner.Skip(refusal::kNeverUndone, task, "A restored task would run again.");
    nodes.erase(task);
    nodes.erase(nodes.lower_bound(task + "/"), nodes.lower_bound(task + "0"));
  }
}

PathSet SavedHosts(const SavedNodes& nodes) {
  PathSet hosts;
  for (const auto& [path, saved] : nodes) {
    if (BaseName(path) == "host" && BaseName(ParentPath(ParentPath(path))) == "replicas")
      hosts.insert(path);
  }
  return hosts;
}

bool FitsOneTransaction(const SavedNodes& nodes, const std::vector<Counter>& counters) {
  constexpr int64_t kMaxOperations = 500;
  constexpr size_t kMaxBytes = size_t{64} << 10;
  int64_t operations = std::ssize(nodes);
  size_t bytes = 0;
  for (const auto& [path, saved] : nodes) bytes += path.size() + saved.node.data.size();
  for (const Counter& counter : counters) {
    if (counter.kind == Counter::Kind::kVersion && counter.target > 0) return false;
    operations += 2 * counter.target;
  }
  return operations <= kMaxOperations && bytes <= kMaxBytes;
}

// A server that drew a number from a counter on its way back would get one that is in use, and the
// insert would vanish. So unless the subtree comes back at once, the replicas around it must be
// inactive. Gives the checks that keep them so, or a refusal.
absl::StatusOr<std::variant<Transaction, Refusal>> GuardCounters(TreeReader& tree,
                                                                 const Restoration& item) {
  const PathSet hosts = SavedHosts(*item.nodes);
  // A replica that lacks its `host` cannot use its queue.
  const auto exposed = [&](const Counter& counter) {
    return counter.target > 0 && !hosts.contains(ChildPath(ParentPath(counter.path), "host"));
  };
  Transaction guard;
  if (item.at_once || std::ranges::none_of(CountersByName(item), exposed)) return guard;
  ZKCH_ASSIGN_OR_RETURN(const Cluster cluster, ScanAround(tree, item.root(), {}));
  if (const Gap* gap = cluster.FindGapHidingLife()) {
    return MakeRefusal(refusal::kUnreadable, gap->path, gap->reason);
  }
  for (const ReplicaAround& replica : ReplicasAround(cluster, item.root())) {
    guard.CheckAbsent(replica.sign);
    if (!replica.active) continue;
    return MakeRefusal(
        refusal::kReplicaActive, replica.sign,
        fmt::format(
            "{} holds a counter that takes many steps to restore, and what a server wrote "
            "meanwhile "
            "would be lost. DETACH the table or database on every server, undo, and ATTACH it only "
            "once the undo is done.",
            item.root()));
  }
  return guard;
}

}  // namespace

std::vector<ReplicaAround> ReplicasAround(const Cluster& cluster, const std::string& path) {
  std::vector<ReplicaAround> around;
  const auto add = [&](const auto& owners, const char* sign) {
    for (const auto& owner : owners) {
      for (const auto& replica : owner.replicas) {
        if (!IsAtOrUnder(path, owner.path) || IsAtOrUnder(replica.path, path)) continue;
        around.push_back({ChildPath(replica.path, sign), replica.active});
      }
    }
  };
  add(cluster.tables, "is_active");
  add(cluster.databases, "active");
  return around;
}

absl::Status PlanSubtreeRestore(UndoPlanner& planner, Restoration item) {
  std::vector<Premise> parent = item.action->premises;
  std::erase_if(parent,
                [&](const Premise& premise) { return IsAtOrUnder(premise.path, item.root()); });
  ZKCH_ASSIGN_OR_RETURN(const std::vector<Refusal> broken, BrokenPremises(planner.tree(), parent));
  if (!broken.empty()) {
    planner.Refuse(item, broken.front());
    return absl::OkStatus();
  }
  ZKCH_ASSIGN_OR_RETURN(const bool gone, IsGone(planner.tree(), *item.action));
  const bool has_replicas = !SavedHosts(*item.nodes).empty();
  item.at_once = gone && !has_replicas && FitsOneTransaction(*item.nodes, CountersByName(item));
  ZKCH_ASSIGN_OR_RETURN(const bool restorable, planner.IsRestorable(item, nullptr));
  if (!restorable) return absl::OkStatus();
  LeaveOutTasks(planner, *item.nodes);
  if (item.nodes->empty()) return absl::OkStatus();
  ZKCH_ASSIGN_OR_RETURN(const auto guard, GuardCounters(planner.tree(), item));
  if (const Refusal* refusal = std::get_if<Refusal>(&guard)) {
    planner.Refuse(item, *refusal);
    return absl::OkStatus();
  }
  if (has_replicas)
    planner.Note("Afterwards, start or restart the servers whose replicas are back.");
  const std::vector<Counter> counters = CountersByName(item);
  return planner.AcceptWithCounters(std::move(item), "what was removed", counters,
                                    "The journal still holds every value.");
}

// Replicas get their `host` last, and one beside a healthy peer comes back marked lost.
absl::Status RestoreSubtree(Runner& runner, JournalContents& journal, const Restoration& item) {
  SavedNodes& nodes = *item.nodes;
  std::vector<Counter> counters = CountersByName(item);
  Restorer subtree(runner, journal, item);
  if (item.at_once) {
    const auto advance = [&](Transaction& create, const Acl&) {
      for (const Counter& counter : counters) {
        AddSteps(counter, "", std::ssize(SavedChildren(nodes, counter.path)), counter.target,
                 create);
      }
    };
    return subtree.EnsureRoot(advance).status();
  }

  const PathSet hosts = SavedHosts(nodes);
  const auto lost = nodes.find(item.root() + "/is_lost");
  if (hosts.contains(item.root() + "/host") && lost != nodes.end()) {
    ZKCH_ASSIGN_OR_RETURN(const PeerState peers,
                          ReadPeers(runner.tree(), std::string(ParentPath(item.root()))));
    if (peers.healthy_peer) lost->second.node.data = "1";
  }
  ZKCH_ASSIGN_OR_RETURN(const auto guarded, GuardCounters(runner.tree(), item));
  if (const Refusal* refusal = std::get_if<Refusal>(&guarded)) return runner.Refuse(*refusal);
  const auto& guard = std::get<Transaction>(guarded);
  ZKCH_RETURN_IF_ERROR(
      subtree.EnsureRoot([&](Transaction& create, const Acl&) { create.Append(guard); }).status());
  Batch batch(runner);
  ZKCH_RETURN_IF_ERROR(subtree.CreateMissing(batch, guard, hosts));
  ZKCH_RETURN_IF_ERROR(batch.Commit());
  for (Counter& counter : counters) counter.guard = guard;
  ZKCH_RETURN_IF_ERROR(Advance(runner, std::move(counters)));
  if (!hosts.empty()) ZKCH_RETURN_IF_ERROR(subtree.CreateMissing(batch, {}, {}));
  return batch.Commit();
}

}  // namespace zkch
