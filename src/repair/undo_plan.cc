#include <algorithm>

#include "base/text.h"
#include "repair/recheck.h"
#include "repair/undo.h"
#include "zkch/cluster/servers.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

// Locks are back before a replica can need them, and tables before a database can look for them.
std::pair<int, std::string> GroupKey(const Action& action) {
  using enum Action::Type;
  const bool database = action.type == kDropDatabase || action.type == kDropDatabaseReplica;
  return {action.type == kRemoveLocks ? 0 : (database ? 2 : 1),
          std::string(IsReplicaAction(action) ? OwnerPath(action.path) : action.path)};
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
        ZKCH_RETURN_IF_ERROR(
            Consider({&action, &journal_.nodes[index]}, journal_.done.contains(index)));
      }
    }
    ZKCH_RETURN_IF_ERROR(ListUnrecorded());
    for (auto& [key, group] : groups_) {
      ZKCH_RETURN_IF_ERROR(Describe(group));
      work_.groups.push_back(std::move(group));
    }
    if (work_.groups.empty() && plan.refusals.empty() && !journal_.undo_begun) {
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

  void Add(const Restoration& item) {
    UndoGroup& group = groups_[GroupKey(*item.action)];
    IsOwnerAction(*item.action) ? void(group.owner = item) : group.members.push_back(item);
  }

  // A journal that has lost its end must not pass for that of a run which stopped early.
  absl::Status ListUnrecorded() {
    for (size_t index = 0; index < journal_.plan.actions.size(); ++index) {
      const Action& action = journal_.plan.actions[index];
      if (journal_.begun.contains(index)) continue;
      if (!IsOwnerAction(action) && !IsReplicaAction(action)) continue;
      ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, tree_.Find(action.path));
      if (node) continue;
      ZKCH_RETURN_IF_ERROR(Skip(action.path,
                                "It is gone, and this journal does not hold it. "
                                "Something else removed it, or the journal is cut short."));
    }
    return absl::OkStatus();
  }

  absl::Status Consider(const Restoration& item, bool done) {
    const Action& action = *item.action;
    const std::string hosts = Join(DisplayHosts(action.hosts));
    switch (action.type) {
      case Action::Type::kRemoveTask:
      case Action::Type::kRemoveTombstone: {
        ZKCH_ASSIGN_OR_RETURN(const bool kept,
                              IsOriginal(tree_, *item.nodes, action.path + "/active"));
        if (kept && !done) return absl::OkStatus();
        return Skip(
            action.path,
            fmt::format("A restored task would run again. {} Its query was: {}",
                        hosts.empty() ? "Every host had run it." : "It never ran on " + hosts + ".",
                        action.summary));
      }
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
    ZKCH_ASSIGN_OR_RETURN(std::vector<Refusal> released, KeepRestorableLocks(tree_, *item.nodes));
    std::ranges::move(released, std::back_inserter(work_.plan.skipped));
    if (!item.nodes->empty()) Add(item);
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
      ZKCH_ASSIGN_OR_RETURN(const bool has_owner, HasOwner(action));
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
    if (complete) Add(item);
    return absl::OkStatus();
  }

  // Whether the replica's table or database is the one it was removed from, or is restored too.
  absl::StatusOr<bool> HasOwner(const Action& action) {
    const auto group = groups_.find(GroupKey(action));
    if (group != groups_.end() && group->second.owner) return true;
    ZKCH_ASSIGN_OR_RETURN(std::optional<Refusal> refusal, CheckOwner(tree_, journal_, action));
    if (!refusal) return true;
    const auto covers_it = [&](const Refusal& other) { return other.path == refusal->path; };
    if (std::ranges::none_of(work_.plan.refusals, covers_it)) {
      work_.plan.refusals.push_back(*std::move(refusal));
    }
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

  Action& AddAction(const Restoration& item, std::string_view what) {
    work_.plan.actions.push_back({.type = Action::Type::kRestore,
                                  .path = item.action->path,
                                  .summary = fmt::format("Restore {}, from {} in the journal.",
                                                         what, Count(item.nodes->size(), "node"))});
    return work_.plan.actions.back();
  }

  absl::Status Describe(UndoGroup& group) {
    if (group.owner) ZKCH_RETURN_IF_ERROR(DescribeOwner(*group.owner, group.members));
    for (const Restoration& item : group.members) {
      switch (item.action->type) {
        case Action::Type::kDropReplica:
          ZKCH_RETURN_IF_ERROR(DescribeReplica(item, group));
          break;
        case Action::Type::kDropDatabaseReplica:
          AddAction(item, "the database replica");
          break;
        default:
          AddAction(item, item.action->type == Action::Type::kRemoveLocks ? "zero-copy locks"
                                                                          : "the empty node");
      }
    }
    return absl::OkStatus();
  }

  absl::Status DescribeReplica(const Restoration& item, UndoGroup& group) {
    const std::string& path = item.action->path;
    ZKCH_RETURN_IF_ERROR(RenumberHighQueue(tree_, item));
    ZKCH_ASSIGN_OR_RETURN(const PeerState peers, ReadPeers(tree_, std::string(ParentPath(path))));
    group.planned_as_lost = peers.healthy_peer.has_value();
    std::string fate = "It comes back as it was, since no healthy peer stayed.";
    if (!item.nodes->contains(path + "/host")) {
      fate = "It was half dropped, and comes back so: it cannot activate, and hinders its peers.";
    } else if (peers.healthy_peer) {
      fate = fmt::format(
          "It comes back marked lost, and will clone from a peer such as {}. This "
          "does not reverse data-loss: rows that only it held never reach its peers.",
          *peers.healthy_peer);
    }
    AddAction(item, "the replica").details.push_back(std::move(fate));
    return absl::OkStatus();
  }

  absl::Status DescribeOwner(const Restoration& item, const std::vector<Restoration>& replicas) {
    const bool table = item.action->type == Action::Type::kDropTable;
    int64_t steps = 0;
    for (const Counter& counter : CountersFor(item, replicas)) {
      ZKCH_ASSIGN_OR_RETURN(const bool original, IsOriginal(tree_, *item.nodes, counter.path));
      if (!original) steps += std::clamp<int64_t>(counter.target, 0, INT32_MAX);
    }
    if (steps > kMaxCounterSteps) {
      return Refuse(item.action->path,
                    fmt::format("Its counters need {} steps to get back, and the limit is {}. Run "
                                "{} on its server instead.",
                                steps, kMaxCounterSteps,
                                table ? "SYSTEM RESTORE REPLICA for the table"
                                      : "SYSTEM RESTORE DATABASE REPLICA for the database"));
    }
    Action& action = AddAction(item, table ? "the table" : "the database");
    if (steps > 0) {
      action.details.push_back(fmt::format("Its counters are advanced by up to {}.",
                                           Count(static_cast<uint64_t>(steps), "step")));
    }
    return absl::OkStatus();
  }

  TreeReader& tree_;
  JournalContents& journal_;
  UndoWork work_;
  std::map<std::pair<int, std::string>, UndoGroup> groups_;
};

}  // namespace

absl::StatusOr<UndoWork> PrepareUndo(TreeReader& tree, JournalContents& journal) {
  return UndoPlanner(tree, journal).Run();
}

}  // namespace zkch
