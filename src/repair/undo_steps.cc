#include <algorithm>

#include "repair/steps.h"
#include "repair/undo.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

// The node's own ACL, or that of the nearest saved node above it, or else `outer`.
const Acl& SavedAcl(const SavedNodes& nodes, std::string_view path, const Acl& outer) {
  for (auto found = nodes.find(path); found != nodes.end(); found = nodes.find(path)) {
    if (found->second.acl) return *found->second.acl;
    if (path == "/") break;
    path = ParentPath(path);
  }
  return outer;
}

// A server takes a replica without `is_lost` for a healthy one, and would clone from it.
void CreateLostMark(Transaction& create, const Restoration& replica, const Acl& replica_acl) {
  const std::string lost = replica.action->path + "/is_lost";
  create.Create(lost, "1", SavedAcl(*replica.nodes, lost, replica_acl));
}

class Restorer {
 public:
  Restorer(Runner& runner, JournalContents& journal, const Restoration& item)
      : runner_(runner),
        tree_(runner.tree()),
        journal_(journal),
        item_(item),
        nodes_(*item.nodes),
        root_(item.action->path) {}

  absl::Status RestoreOwner(const std::vector<Restoration>& replicas) {
    const bool table = item_.action->type == Action::Type::kDropTable;
    const std::string directory = ChildPath(root_, "replicas");
    const std::string dropped = ChildPath(root_, "dropped");
    ZKCH_ASSIGN_OR_RETURN(
        const int64_t czxid, EnsureRoot([&](Transaction& create, const Acl& acl) {
          // Marked as dropped meanwhile, so that no CREATE joins half a table.
          if (!table) return;
          create.Create(dropped, "", acl).CreateEphemeral(dropped + "/lock", "", acl);
        }));
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> whole, tree_.Find(directory));
    if (whole) return absl::OkStatus();
    Transaction guard = Transaction().CheckAbsent(directory);
    if (table) {
      ZKCH_ASSIGN_OR_RETURN(guard, TakeDropLock(runner_, root_, czxid, std::nullopt));
    }
    ZKCH_RETURN_IF_ERROR(CreateMissing(guard, {directory, dropped}));
    for (const Counter& counter : CountersFor(item_, replicas)) {
      ZKCH_RETURN_IF_ERROR(AdvanceUnlessOriginal(counter, guard));
    }

    if (table) guard.Remove(dropped + "/lock", kAnyVersion);
    if (table && !nodes_.contains(dropped)) guard.Remove(dropped, kAnyVersion);
    if (!nodes_.contains(directory)) return runner_.Commit(guard, 1);
    const Acl& acl = SavedAcl(nodes_, directory, outer_acl_);
    guard.Create(directory, nodes_.at(directory).node.data, acl);
    // In an empty directory a newcomer would take itself for the first replica.
    for (const Restoration& replica : table ? replicas : std::vector<Restoration>()) {
      const std::string& path = replica.action->path;
      const Acl& own = SavedAcl(*replica.nodes, path, acl);
      CreateLostMark(guard.Create(path, replica.nodes->at(path).node.data, own), replica, own);
      NoteRecreated(path, std::nullopt);
    }
    return runner_.Commit(guard, 1);
  }

  // Puts back all but `host`. Returns whether that is still to be created.
  absl::StatusOr<bool> FillReplica() {
    const std::string host = root_ + "/host";
    const std::string lost = root_ + "/is_lost";
    ZKCH_RETURN_IF_ERROR(EnsureRoot([&](Transaction& create, const Acl& acl) {
                           CreateLostMark(create, item_, acl);
                         }).status());
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> whole, tree_.Find(host));
    if (whole) return false;
    const Transaction guard = Transaction().CheckAbsent(host);
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> marked, tree_.Find(lost));
    if (!marked) {
      Transaction mark = guard;
      CreateLostMark(mark, item_, SavedAcl(nodes_, root_, outer_acl_));
      ZKCH_RETURN_IF_ERROR(runner_.Commit(mark, 1));
    }
    ZKCH_RETURN_IF_ERROR(CreateMissing(guard, {host, lost}));
    for (const Counter& counter : CountersFor(item_, {})) {
      ZKCH_RETURN_IF_ERROR(AdvanceUnlessOriginal(counter, guard));
    }
    return nodes_.contains(host);
  }

  // Adds what lets a filled replica activate.
  void Admit(Transaction& last, bool as_lost) const {
    const std::string host = root_ + "/host";
    const auto lost = nodes_.find(root_ + "/is_lost");
    const std::string before = lost == nodes_.end() ? "0" : lost->second.node.data;
    last.Set(root_ + "/is_lost", as_lost ? "1" : before, kAnyVersion)
        .Create(host, nodes_.at(host).node.data, SavedAcl(nodes_, host, outer_acl_));
  }

  // Until it has `host`, a clean-up takes the replica for half dropped and may be emptying it.
  // These checks notice, for as many nodes as the transaction has room for.
  void CheckPresent(Transaction& last, bool direct_children) const {
    for (const auto& [path, saved] : nodes_) {
      if ((ParentPath(path) == root_) != direct_children || saved.node.stat.ephemeral()) continue;
      if (!runner_.Fits(last)) return;
      last.Check(path, kAnyVersion);
    }
  }

  // For what is small enough to come back in one transaction.
  absl::Status RestoreAtOnce() {
    return EnsureRoot([&](Transaction& create, const Acl&) {
             for (const auto& [path, saved] : nodes_) {
               if (path == root_ || saved.node.stat.ephemeral()) continue;
               create.Create(path, saved.node.data, SavedAcl(nodes_, path, outer_acl_));
             }
           })
        .status();
  }

  absl::Status RestoreLocks() {
    ZKCH_ASSIGN_OR_RETURN(const std::vector<Refusal> released,
                          KeepRestorableLocks(tree_, *item_.nodes));
    for (const Refusal& lock : released) {
      runner_.outcome().notes.push_back(
          fmt::format("{} is not restored. {}", lock.path, lock.reason));
    }
    Names parents;
    for (const auto& [path, saved] : nodes_) parents.emplace_back(ParentPath(path));
    const std::vector<absl::StatusOr<Acl>> acls = tree_.ReadAcl(parents);
    std::vector<Operation> creations;
    for (const auto& [path, saved] : nodes_) {
      const absl::StatusOr<Acl>& acl = acls[creations.size()];
      if (absl::IsNotFound(acl.status())) return TryAgain(path);
      ZKCH_RETURN_IF_ERROR(acl.status());
      creations.push_back(
          {Operation::Type::kCreate, path, 0, saved.node.data, saved.acl.value_or(*acl)});
    }
    return runner_.CommitAll({}, std::move(creations));
  }

 private:
  void NoteRecreated(const std::string& path, std::optional<int64_t> czxid) {
    journal_.recreated[path] = czxid;
    runner_.journal().AddRecreated(path, czxid);
  }

  // ClickHouse removes the empty nodes above a table whose path holds its UUID.
  absl::Status EnsureParent(const std::string& path) {
    const std::string parent(ParentPath(path));
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, tree_.Find(parent));
    if (node) return absl::OkStatus();
    ZKCH_RETURN_IF_ERROR(EnsureParent(parent));
    ZKCH_ASSIGN_OR_RETURN(const Acl acl, AclOf(tree_, std::string(ParentPath(parent))));
    return runner_.Commit(Transaction().Create(parent, "", acl), 1);
  }

  // Refuses unless the replica's table or database is still the right one.
  absl::Status CheckSameOwner(Transaction& create) {
    const std::string directory(ParentPath(root_));
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> replicas, tree_.Find(directory));
    ZKCH_ASSIGN_OR_RETURN(const auto refusal, CheckOwner(tree_, journal_, *item_.action));
    if (refusal) return runner_.Refuse(refusal->path, refusal->reason);
    if (!replicas) return TryAgain(directory);
    create.Check(directory, replicas->stat.version);
    return absl::OkStatus();
  }

  // No transaction can check a czxid, so `create` may have gone into a successor of the owner.
  absl::Status TakeBackIfMisplaced(const Transaction& create) {
    ZKCH_ASSIGN_OR_RETURN(const auto refusal, CheckOwner(tree_, journal_, *item_.action));
    if (!refusal) return absl::OkStatus();
    Transaction back;
    for (size_t i = create.operations().size(); i-- > 0;) {
      const Operation& step = create.operations()[i];
      if (step.type == Operation::Type::kCreate) back.Remove(step.path, 0);
    }
    ZKCH_RETURN_IF_ERROR(runner_.Commit(back));
    return runner_.Refuse(refusal->path, refusal->reason);
  }

  // Creates the root if it is absent, with what `extend` adds, and returns its czxid.
  absl::StatusOr<int64_t> EnsureRoot(const std::function<void(Transaction&, const Acl&)>& extend) {
    Transaction create;
    const bool replica = IsReplicaAction(*item_.action);
    ZKCH_RETURN_IF_ERROR(replica ? CheckSameOwner(create) : EnsureParent(root_));
    ZKCH_ASSIGN_OR_RETURN(outer_acl_, AclOf(tree_, std::string(ParentPath(root_))));
    ZKCH_ASSIGN_OR_RETURN(Occupant occupant,
                          FindOccupant(tree_, journal_, root_, item_.action->czxid));
    if (!occupant.node) {
      const Acl& acl = SavedAcl(nodes_, root_, outer_acl_);
      extend(create.Create(root_, nodes_.at(root_).node.data, acl), acl);
      NoteRecreated(root_, std::nullopt);
      ZKCH_RETURN_IF_ERROR(runner_.Commit(create.OnlyInSession(runner_.session()), 1));
      ZKCH_ASSIGN_OR_RETURN(occupant, FindOccupant(tree_, journal_, root_, item_.action->czxid));
      if (!occupant.node) return TryAgain(root_);
      if (replica && occupant.ours) ZKCH_RETURN_IF_ERROR(TakeBackIfMisplaced(create));
    }
    if (occupant.foreign()) return runner_.Refuse(root_, "It has been created anew meanwhile.");
    const int64_t czxid = occupant.node->stat.czxid;
    if (czxid != item_.action->czxid && journal_.recreated[root_] != czxid)
      NoteRecreated(root_, czxid);
    return czxid;
  }

  // In the order of their paths, which has parents first.
  absl::Status CreateMissing(const Transaction& guard, const Names& except) {
    for (auto next = nodes_.begin(); next != nodes_.end();) {
      Names paths;
      for (size_t bytes = 0; next != nodes_.end() && paths.size() < 4096 && bytes < (8U << 20);
           ++next) {
        if (next->second.node.stat.ephemeral() || std::ranges::count(except, next->first) > 0)
          continue;
        paths.push_back(next->first);
        bytes += next->second.node.data.size();
      }
      const std::vector<absl::StatusOr<Node>> present = tree_.Read(paths);
      std::vector<Operation> creations;
      for (size_t i = 0; i < paths.size(); ++i) {
        if (present[i].ok()) continue;
        if (!absl::IsNotFound(present[i].status())) return present[i].status();
        creations.push_back({Operation::Type::kCreate, paths[i], 0, nodes_.at(paths[i]).node.data,
                             SavedAcl(nodes_, paths[i], outer_acl_)});
      }
      ZKCH_RETURN_IF_ERROR(runner_.CommitAll(guard, std::move(creations)));
    }
    return absl::OkStatus();
  }

  absl::Status AdvanceUnlessOriginal(const Counter& counter, const Transaction& guard) {
    ZKCH_ASSIGN_OR_RETURN(const bool original, IsOriginal(tree_, nodes_, counter.path));
    return original ? absl::OkStatus() : Advance(runner_, counter, guard);
  }

  Runner& runner_;
  TreeWriter& tree_;
  JournalContents& journal_;
  const Restoration& item_;
  const SavedNodes& nodes_;
  const std::string& root_;
  Acl outer_acl_;  // Of the node above the root.
};

// All of a table's replicas get `host` at once. One that woke before the others were whole would
// give up the parts that only they hold.
absl::Status AdmitAll(Runner& runner, const UndoGroup& group, const std::vector<Restorer>& filled) {
  const std::string directory(ParentPath(group.members.front().action->path));
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> replicas, runner.tree().Find(directory));
  if (!replicas) return TryAgain(directory);
  ZKCH_ASSIGN_OR_RETURN(PeerState peers, ReadPeers(runner.tree(), directory));
  const bool as_lost = peers.healthy_peer.has_value();
  Transaction& last = peers.guard;
  // As when a replica joins: it makes a log clean-up that has not seen these replicas fail.
  last.Set(directory, replicas->data, replicas->stat.version);
  for (const Restorer& replica : filled) replica.Admit(last, as_lost);
  for (const bool direct_children : {true, false}) {
    for (const Restorer& replica : filled) replica.CheckPresent(last, direct_children);
  }
  ZKCH_RETURN_IF_ERROR(runner.Commit(last, filled.size()));
  if (as_lost != group.planned_as_lost) {
    runner.outcome().notes.push_back(
        fmt::format("A peer changed meanwhile, so the replicas of {} came back {}.",
                    ParentPath(directory), as_lost ? "marked lost" : "as they were"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Restore(Runner& runner, JournalContents& journal, const UndoGroup& group) {
  if (group.owner) {
    ZKCH_RETURN_IF_ERROR(Restorer(runner, journal, *group.owner).RestoreOwner(group.members));
  }
  std::vector<Restorer> filled;
  for (const Restoration& item : group.members) {
    Restorer restorer(runner, journal, item);
    if (item.action->type == Action::Type::kDropReplica) {
      ZKCH_ASSIGN_OR_RETURN(const bool lacks_host, restorer.FillReplica());
      if (lacks_host) filled.push_back(std::move(restorer));
    } else if (item.action->type == Action::Type::kRemoveLocks) {
      ZKCH_RETURN_IF_ERROR(restorer.RestoreLocks());
    } else {
      ZKCH_RETURN_IF_ERROR(restorer.RestoreAtOnce());
    }
  }
  return filled.empty() ? absl::OkStatus() : AdmitAll(runner, group, filled);
}

}  // namespace zkch
