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
      guard.Create(path, replica.nodes->at(path).node.data, SavedAcl(*replica.nodes, path, acl));
      NoteRecreated(path, std::nullopt);
    }
    return runner_.Commit(guard, 1);
  }

  absl::Status RestoreReplica() {
    const std::string host = root_ + "/host";
    const std::string lost = root_ + "/is_lost";
    const std::string directory(ParentPath(root_));
    ZKCH_RETURN_IF_ERROR(EnsureRoot([](Transaction&, const Acl&) {}).status());
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> whole, tree_.Find(host));
    if (whole) return absl::OkStatus();
    const Transaction guard = Transaction().CheckAbsent(host);
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> marked, tree_.Find(lost));
    if (!marked) {
      const Acl& acl = SavedAcl(nodes_, nodes_.contains(lost) ? lost : root_, outer_acl_);
      ZKCH_RETURN_IF_ERROR(runner_.Commit(Transaction(guard).Create(lost, "1", acl), 1));
    }
    ZKCH_RETURN_IF_ERROR(CreateMissing(guard, {host, lost}));
    for (const Counter& counter : CountersFor(item_, {})) {
      ZKCH_RETURN_IF_ERROR(AdvanceUnlessOriginal(counter, guard));
    }
    if (!nodes_.contains(host)) return absl::OkStatus();

    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> replicas, tree_.Find(directory));
    if (!replicas) return TryAgain(directory);
    ZKCH_ASSIGN_OR_RETURN(PeerState peers, ReadPeers(tree_, journal_, root_));
    Transaction& last = peers.guard;
    // As when a replica joins: it makes a log clean-up that has not seen this replica fail.
    last.Set(directory, replicas->data, replicas->stat.version);
    if (peers.healthy_peer) {
      last.Set(lost, "1", kAnyVersion);
    } else {
      last.Set(lost, nodes_.contains(lost) ? nodes_.at(lost).node.data : "0", kAnyVersion);
    }
    last.Create(host, nodes_.at(host).node.data, SavedAcl(nodes_, host, outer_acl_));
    return runner_.Commit(last, 1);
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
    ZKCH_ASSIGN_OR_RETURN(outer_acl_, AclOf(tree_, root_));
    return CreateMissing({}, {});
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
    const Premise& owner = item_.action->premises.front();
    const std::string directory(ParentPath(root_));
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> replicas, tree_.Find(directory));
    ZKCH_ASSIGN_OR_RETURN(const Occupant occupant,
                          FindOccupant(tree_, journal_, owner.path, owner.czxid));
    if (!occupant.ours || !replicas) {
      return runner_.Refuse(owner.path, "It has been dropped or created anew meanwhile.");
    }
    create.Check(directory, replicas->stat.version);
    return absl::OkStatus();
  }

  // Creates the root if it is absent, with what `extend` adds, and returns its czxid.
  absl::StatusOr<int64_t> EnsureRoot(const std::function<void(Transaction&, const Acl&)>& extend) {
    Transaction create;
    ZKCH_RETURN_IF_ERROR(item_.action->premises.empty() ? EnsureParent(root_)
                                                        : CheckSameOwner(create));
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
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, tree_.Find(counter.path));
    const auto saved = nodes_.find(counter.path);
    if (node && saved != nodes_.end() && node->stat.czxid == saved->second.node.stat.czxid) {
      return absl::OkStatus();
    }
    return Advance(runner_, counter, guard);
  }

  Runner& runner_;
  TreeWriter& tree_;
  JournalContents& journal_;
  const Restoration& item_;
  const SavedNodes& nodes_;
  const std::string& root_;
  Acl outer_acl_;  // Of the node above the root.
};

}  // namespace

absl::Status Restore(Runner& runner, JournalContents& journal, const Restoration& item,
                     const std::vector<Restoration>& all) {
  Restorer restorer(runner, journal, item);
  switch (item.action->type) {
    case Action::Type::kDropTable:
    case Action::Type::kDropDatabase:
      return restorer.RestoreOwner(ReplicasOf(item, all));
    case Action::Type::kDropReplica:
      return restorer.RestoreReplica();
    case Action::Type::kRemoveLocks:
      return restorer.RestoreLocks();
    default:
      return restorer.RestoreAtOnce();
  }
}

}  // namespace zkch
