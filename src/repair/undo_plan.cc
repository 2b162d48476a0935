#include <algorithm>

#include "base/text.h"
#include "repair/recheck.h"
#include "repair/undo.h"
#include "zkch/cluster/servers.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

bool IsOwnerAction(const Action& action) {
  return action.type == Action::Type::kDropTable || action.type == Action::Type::kDropDatabase;
}

bool IsReplicaAction(const Action& action) {
  return action.type == Action::Type::kDropReplica ||
         action.type == Action::Type::kDropDatabaseReplica;
}

class UndoPlanner {
 public:
  UndoPlanner(TreeReader& tree, JournalContents& journal) : tree_(tree), journal_(journal) {
    work_.plan = {.request = journal.plan.request, .ensemble = journal.plan.ensemble};
  }

  absl::StatusOr<UndoWork> Run() {
    Plan& plan = work_.plan;
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Refusal> foreign,
                          CheckEnsemble(tree_, journal_.plan));
    if (foreign) plan.refusals.push_back(*foreign);
    if (journal_.undo_done) plan.refusals.push_back({"/", "This run has been undone already."});
    if (!plan.refusals.empty()) return std::move(work_);

    for (const bool owners : {true, false}) {
      for (const size_t index : journal_.begun) {
        const Action& action = journal_.plan.actions[index];
        if (IsOwnerAction(action) != owners) continue;
        ZKCH_RETURN_IF_ERROR(Consider({&action, &journal_.nodes[index]}));
      }
    }
    for (const Restoration& item : work_.items) ZKCH_RETURN_IF_ERROR(Describe(item));
    if (work_.items.empty() && plan.refusals.empty() && !journal_.undo_begun) {
      plan.refusals.push_back({"/", "The journal holds nothing that can be restored."});
    }
    return std::move(work_);
  }

 private:
  absl::Status Refuse(const std::string& path, std::string reason) {
    work_.plan.refusals.push_back({path, std::move(reason)});
    return absl::OkStatus();
  }

  absl::Status Skip(const std::string& path, std::string reason) {
    work_.plan.skipped.push_back({path, std::move(reason)});
    return absl::OkStatus();
  }

  absl::Status Consider(const Restoration& item) {
    const Action& action = *item.action;
    const std::string hosts = Join(DisplayHosts(action.hosts));
    switch (action.type) {
      case Action::Type::kRemoveTask:
      case Action::Type::kRemoveTombstone:
        return Skip(
            action.path,
            fmt::format("A restored task would run again. {} Its query was: {}",
                        hosts.empty() ? "Every host had run it." : "It never ran on " + hosts + ".",
                        action.summary));
      case Action::Type::kMarkFinished:
        return Skip(action.path,
                    fmt::format("Without its mark the task would run again. It never ran "
                                "on {}. Its query is: {}",
                                hosts, action.summary));
      case Action::Type::kRemoveQueueEntries:
        for (const std::string& entry : action.details) {
          ZKCH_RETURN_IF_ERROR(
              Skip(action.path + "/queue", "Queue entries are never restored. " + entry));
        }
        return absl::OkStatus();
      case Action::Type::kRemoveLocks:
        return ConsiderLocks(item);
      default:
        return item.nodes->contains(action.path) ? ConsiderSubtree(item) : absl::OkStatus();
    }
  }

  absl::Status ConsiderLocks(const Restoration& item) {
    Names paths;
    for (const auto& [path, saved] : *item.nodes) {
      paths.insert(paths.end(), {path, std::string(ParentPath(path))});
    }
    const std::vector<absl::StatusOr<Node>> nodes = tree_.Read(paths);
    for (size_t i = 0; i < paths.size(); ++i) {
      if (!absl::IsNotFound(nodes[i].status())) ZKCH_RETURN_IF_ERROR(nodes[i].status());
    }
    for (size_t i = 0; i < paths.size(); i += 2) {
      if (!nodes[i].ok() && nodes[i + 1].ok()) continue;
      item.nodes->erase(paths[i]);
      if (nodes[i].ok()) continue;
      ZKCH_RETURN_IF_ERROR(
          Skip(paths[i],
               "The other replicas have released this part, and may have deleted its objects."));
    }
    if (!item.nodes->empty()) work_.items.push_back(item);
    return absl::OkStatus();
  }

  absl::Status ConsiderSubtree(const Restoration& item) {
    const Action& action = *item.action;
    ZKCH_ASSIGN_OR_RETURN(const Occupant occupant,
                          FindOccupant(tree_, journal_, action.path, action.czxid));
    if (occupant.foreign()) {
      return Refuse(action.path,
                    "It has been created anew. Old nodes put into it would be obeyed.");
    }
    if (IsReplicaAction(action)) {
      ZKCH_ASSIGN_OR_RETURN(const bool has_owner, CheckOwner(action));
      if (!has_owner) return absl::OkStatus();
    }
    if (occupant.node) {
      // The node that is removed first and restored last shows whether it is whole.
      const char* marker = IsOwnerAction(action) ? "/replicas" : "/host";
      if (action.type != Action::Type::kDropReplica && !IsOwnerAction(action))
        return absl::OkStatus();
      ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> whole, tree_.Find(action.path + marker));
      if (whole) return absl::OkStatus();
    }
    ZKCH_ASSIGN_OR_RETURN(const bool complete, CheckComplete(item));
    if (complete) work_.items.push_back(item);
    return absl::OkStatus();
  }

  // Whether the replica's table or database is the one it was removed from, or is restored too.
  absl::StatusOr<bool> CheckOwner(const Action& action) {
    const std::string path(OwnerPath(action.path));
    const auto restores_it = [&](const Restoration& item) { return item.action->path == path; };
    if (std::ranges::any_of(work_.items, restores_it)) return true;
    if (std::ranges::count(work_.plan.refusals, path, &Refusal::path) > 0) return false;
    const auto premise = std::ranges::find(action.premises, path, &Premise::path);
    if (premise == action.premises.end())
      return BadInput("the journal lacks the owner of {}", action.path);
    ZKCH_ASSIGN_OR_RETURN(const Occupant owner,
                          FindOccupant(tree_, journal_, path, premise->czxid));
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> replicas,
                          tree_.Find(ChildPath(path, "replicas")));
    if (owner.ours && replicas) return true;
    ZKCH_RETURN_IF_ERROR(Refuse(
        path, owner.foreign() ? "It has been created anew, so the replica does not belong to it."
                              : "It has been dropped since, so the replica has nowhere to go."));
    return false;
  }

  // Another run, or ClickHouse, may have removed nodes that this journal never saw.
  absl::StatusOr<bool> CheckComplete(const Restoration& item) {
    std::map<std::string_view, int32_t> saved_children;
    for (const auto& [path, saved] : *item.nodes) ++saved_children[ParentPath(path)];
    for (const auto& [path, saved] : *item.nodes) {
      int32_t known = saved_children[path];
      if (known >= saved.node.stat.num_children) continue;
      const absl::StatusOr<Names> left = tree_.ListOne(path);
      if (!absl::IsNotFound(left.status())) ZKCH_RETURN_IF_ERROR(left.status());
      for (const std::string& name : left.value_or(Names())) {
        const bool own_mark = IsOwnerAction(*item.action) && name == "dropped";
        known += item.nodes->contains(ChildPath(path, name)) || own_mark ? 0 : 1;
      }
      if (known >= saved.node.stat.num_children) continue;
      ZKCH_RETURN_IF_ERROR(Refuse(
          path, fmt::format("It had {} children, and only {} are in this journal or still there. "
                            "Something else removed the rest, or the journal is cut short.",
                            saved.node.stat.num_children, known)));
      return false;
    }
    return true;
  }

  absl::Status Describe(const Restoration& item) {
    const Action& removed = *item.action;
    Action action{Action::Type::kRestore, removed.path};
    action.summary = fmt::format("Restore up to {}.", Count(item.nodes->size(), "node"));
    if (removed.type == Action::Type::kDropReplica) {
      RenumberHighQueue(item);
      ZKCH_ASSIGN_OR_RETURN(const PeerState peers, ReadPeers(tree_, journal_, removed.path));
      action.details.push_back(
          peers.healthy_peer
              ? fmt::format(
                    "It comes back marked lost, and will clone from a peer such as {}. This "
                    "does not reverse data-loss: rows that only it held do not return.",
                    *peers.healthy_peer)
              : "It comes back as it was, since no healthy peer stayed.");
    }
    int64_t steps = 0;
    if (IsOwnerAction(removed)) {
      for (const Counter& counter : CountersFor(item, ReplicasOf(item, work_.items))) {
        ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, tree_.Find(counter.path));
        if (node && node->stat.czxid == item.nodes->at(counter.path).node.stat.czxid) continue;
        steps += std::clamp<int64_t>(counter.target, 0, INT32_MAX);
      }
    }
    if (steps > kMaxCounterSteps) {
      return Refuse(removed.path,
                    fmt::format("Its counters need {} steps to get back, and the limit is {}. Run "
                                "SYSTEM RESTORE REPLICA for the table on its server instead.",
                                steps, kMaxCounterSteps));
    }
    if (steps > 0)
      action.details.push_back(fmt::format("Its counters are advanced by up to {} steps.", steps));
    work_.plan.actions.push_back(std::move(action));
    return absl::OkStatus();
  }

  TreeReader& tree_;
  JournalContents& journal_;
  UndoWork work_;
};

}  // namespace

absl::StatusOr<UndoWork> PrepareUndo(TreeReader& tree, JournalContents& journal) {
  return UndoPlanner(tree, journal).Run();
}

std::vector<Restoration> ReplicasOf(const Restoration& owner, const std::vector<Restoration>& all) {
  std::vector<Restoration> replicas;
  std::ranges::copy_if(all, std::back_inserter(replicas), [&](const Restoration& item) {
    return IsReplicaAction(*item.action) && OwnerPath(item.action->path) == owner.action->path;
  });
  return replicas;
}

absl::StatusOr<Occupant> FindOccupant(TreeReader& tree, const JournalContents& journal,
                                      const std::string& path, int64_t original_czxid) {
  Occupant occupant;
  ZKCH_ASSIGN_OR_RETURN(occupant.node, tree.Find(path));
  if (!occupant.node) return occupant;
  const NodeStat& stat = occupant.node->stat;
  const auto recreated = journal.recreated.find(path);
  if (recreated == journal.recreated.end() || recreated->second) {
    occupant.ours = stat.czxid == original_czxid ||
                    (recreated != journal.recreated.end() && stat.czxid == recreated->second);
    return occupant;
  }
  // An undo was cut off as it created the node. ClickHouse never leaves one this bare.
  ZKCH_ASSIGN_OR_RETURN(const Names children, tree.ListOne(path));
  occupant.ours = children.empty() || children == Names{"dropped"};
  // A database replica is created whole, and its value names its server and database.
  for (const auto& [index, nodes] : journal.nodes) {
    const Action& action = journal.plan.actions[index];
    if (action.type != Action::Type::kDropDatabaseReplica || action.path != path) continue;
    occupant.ours = nodes.contains(path) && nodes.at(path).node.data == occupant.node->data;
  }
  return occupant;
}

absl::StatusOr<PeerState> ReadPeers(TreeReader& tree, const JournalContents& journal,
                                    const std::string& replica) {
  PeerState state;
  const std::string directory(ParentPath(replica));
  const absl::StatusOr<Names> names = tree.ListOne(directory);
  if (absl::IsNotFound(names.status())) return state;
  ZKCH_RETURN_IF_ERROR(names.status());
  for (const std::string& name : *names) {
    const std::string peer = ChildPath(directory, name);
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> host, tree.Find(peer + "/host"));
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> lost, tree.Find(peer + "/is_lost"));
    if (peer == replica || !host) continue;
    if (lost) state.guard.Check(peer + "/is_lost", lost->stat.version);
    if (lost && lost->data != "0") continue;
    // One that this undo has put back, and that has not run since, has not moved the log on.
    const auto same = std::ranges::find(journal.plan.actions, peer, &Action::path);
    if (same != journal.plan.actions.end() && host->stat.version == 0) {
      ZKCH_ASSIGN_OR_RETURN(const Occupant occupant,
                            FindOccupant(tree, journal, peer, same->czxid));
      const auto fenced = std::ranges::find(same->premises, peer + "/host", &Premise::path);
      if (occupant.ours && fenced != same->premises.end() && fenced->czxid != host->stat.czxid) {
        state.guard.Check(peer + "/host", 0);
        continue;
      }
    }
    state.guard.Check(peer + "/host", kAnyVersion);
    state.healthy_peer = name;
  }
  return state;
}

}  // namespace zkch
