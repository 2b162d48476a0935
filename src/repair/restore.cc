#include "repair/restore.h"

#include <algorithm>

#include "zkch/keeper/path.h"

namespace zkch {
namespace {

// `whole` is the saved root, if the subtree is created in one transaction.
absl::StatusOr<Occupant> FindOccupantAt(TreeReader& tree, const JournalContents& journal,
                                        const std::string& path, int64_t original_czxid,
                                        const Node* whole) {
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
  // An undo was cut off as it created the node. ClickHouse never creates one this bare.
  ZKCH_ASSIGN_OR_RETURN(const Names children, tree.ListOne(path));
  occupant.ours = children.empty() || children == Names{"dropped"} || children == Names{"is_lost"};
  // A database replica is created whole, and its value names its server and database.
  occupant.ours |= whole != nullptr && whole->data == occupant.node->data;
  return occupant;
}

}  // namespace

absl::StatusOr<Occupant> FindOccupant(TreeReader& tree, const JournalContents& journal,
                                      const Restoration& item) {
  const Node* whole = item.at_once ? &item.nodes->at(item.root()).node : nullptr;
  return FindOccupantAt(tree, journal, item.root(), item.action->czxid, whole);
}

absl::StatusOr<std::optional<Refusal>> CheckOwner(TreeReader& tree, const JournalContents& journal,
                                                  const Action& replica) {
  const std::string path(OwnerPath(replica.path));
  const auto premise = std::ranges::find(replica.premises, path, &Premise::path);
  if (premise == replica.premises.end()) {
    return BadInput("the journal lacks the owner of {}", replica.path);
  }
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> replicas, tree.Find(ChildPath(path, "replicas")));
  ZKCH_ASSIGN_OR_RETURN(const Occupant owner,
                        FindOccupantAt(tree, journal, path, premise->czxid, nullptr));
  if (owner.ours && replicas) return std::nullopt;
  if (owner.foreign()) {
    return MakeRefusal(refusal::kCreatedAnew, path,
                       "It has been created anew, so the replica does not belong to it.");
  }
  return MakeRefusal(refusal::kOwnerGone, path,
                     "It has been dropped since, so the replica has nowhere to go.");
}

void WantReplicaAndOwner(const Action& replica, ReadAhead& reads) {
  reads.Want(std::string(ParentPath(replica.path)));
  reads.Want(std::string(OwnerPath(replica.path)));
  reads.Want(replica.path);
}

absl::StatusOr<PeerState> ReadPeers(TreeReader& tree, const std::string& directory) {
  PeerState state;
  const absl::StatusOr<Names> names = tree.ListOne(directory);
  if (absl::IsNotFound(names.status())) return state;
  ZKCH_RETURN_IF_ERROR(names.status());
  for (const std::string& name : *names) {
    const std::string peer = ChildPath(directory, name);
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> host, tree.Find(peer + "/host"));
    if (!host) continue;
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> lost, tree.Find(peer + "/is_lost"));
    if (lost) state.guard.Check(peer + "/is_lost", lost->stat.version);
    if (lost && lost->data != "0") continue;
    state.guard.Check(peer + "/host", kAnyVersion);
    state.healthy_peer = name;
  }
  return state;
}

const Acl& SavedAcl(const SavedNodes& nodes, std::string_view path, const Acl& outer) {
  for (auto found = nodes.find(path); found != nodes.end(); found = nodes.find(path)) {
    if (found->second.acl) return *found->second.acl;
    if (path == "/") break;
    path = ParentPath(path);
  }
  return outer;
}

void CreateLostMark(Transaction& create, const Restoration& replica, const Acl& replica_acl) {
  const std::string lost = replica.action->path + "/is_lost";
  create.Create(lost, "1", SavedAcl(*replica.nodes, lost, replica_acl));
}

void Restorer::NoteRecreated(const std::string& path, std::optional<int64_t> czxid) {
  journal_.recreated[path] = czxid;
  runner_.journal().AddRecreated(path, czxid);
}

// ClickHouse removes the empty nodes above a table whose path holds its UUID.
absl::Status Restorer::EnsureParent(const std::string& path) {
  const std::string parent(ParentPath(path));
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, runner_.tree().Find(parent));
  if (node) return absl::OkStatus();
  ZKCH_RETURN_IF_ERROR(EnsureParent(parent));
  ZKCH_ASSIGN_OR_RETURN(const Acl acl, AclOf(runner_.tree(), std::string(ParentPath(parent))));
  return runner_.Commit(Transaction().Create(parent, "", acl), 1);
}

absl::StatusOr<std::optional<Transaction>> Restorer::DraftRoot(TreeReader& tree,
                                                               const Extension& extend) {
  const std::string& root = item_.root();
  const std::string parent(ParentPath(root));
  const SavedNode& saved = item_.nodes->at(root);
  Transaction create;
  if (item_.is_replica) {
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> replicas, tree.Find(parent));
    ZKCH_ASSIGN_OR_RETURN(const auto refusal, CheckOwner(tree, journal_, *item_.action));
    if (refusal) return runner_.Refuse(*refusal);
    if (!replicas) return TryAgain(parent);
    create.Check(parent, replicas->stat.version);
  } else {
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> above, tree.Find(parent));
    if (!above) ZKCH_RETURN_IF_ERROR(EnsureParent(root));
  }
  if (!saved.acl) {
    ZKCH_ASSIGN_OR_RETURN(outer_acl_, AclOf(runner_.tree(), parent));
  }
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> present, tree.Find(root));
  if (present) return std::nullopt;

  create.Create(root, saved.node.data, AclFor(root));
  if (item_.at_once) {
    for (const auto& [path, below] : *item_.nodes) {
      if (path != root && !below.node.stat.ephemeral())
        create.Create(path, below.node.data, AclFor(path));
    }
  }
  if (extend) extend(create, AclFor(root));
  for (const Operation& operation : create.operations()) {
    if (operation.type == Operation::Type::kCreate) drafted_.push_back(operation.path);
  }
  NoteRecreated(root, std::nullopt);
  return create.OnlyInSession(runner_.session());
}

absl::Status Restorer::TakeBack() {
  Transaction back;
  for (size_t i = drafted_.size(); i-- > 0;) back.Remove(drafted_[i], 0);
  return runner_.Commit(back);
}

absl::StatusOr<Node> Restorer::ConfirmRoot(TreeReader& tree) {
  const std::string& root = item_.root();
  ZKCH_ASSIGN_OR_RETURN(Occupant occupant, FindOccupant(tree, journal_, item_));
  if (!occupant.node) return TryAgain(root);
  if (occupant.foreign()) {
    return runner_.Refuse(refusal::kCreatedAnew, root, "It has been created anew meanwhile.");
  }
  // No transaction can check a czxid, so the replica may have gone into a successor of its owner.
  if (item_.is_replica && !drafted_.empty()) {
    ZKCH_ASSIGN_OR_RETURN(const auto refusal, CheckOwner(tree, journal_, *item_.action));
    if (refusal) {
      ZKCH_RETURN_IF_ERROR(TakeBack());
      return runner_.Refuse(*refusal);
    }
  }
  const int64_t czxid = occupant.node->stat.czxid;
  if (czxid != item_.action->czxid && journal_.recreated[root] != czxid) NoteRecreated(root, czxid);
  return *std::move(occupant.node);
}

absl::StatusOr<Node> Restorer::EnsureRoot(const Extension& extend) {
  ZKCH_ASSIGN_OR_RETURN(std::optional<Transaction> create, DraftRoot(runner_.tree(), extend));
  if (create) ZKCH_RETURN_IF_ERROR(runner_.Commit(*std::move(create), 1));
  return ConfirmRoot(runner_.tree());
}

// In the order of their paths, which has parents first.
absl::Status Restorer::CreateMissing(Batch& batch, const Transaction& guard, const PathSet& except,
                                     bool all_absent) {
  constexpr size_t kNodesAtOnce = 4096;
  constexpr size_t kBytesAtOnce = size_t{8} << 20;
  const SavedNodes& nodes = *item_.nodes;
  for (auto next = nodes.upper_bound(item_.root()); next != nodes.end();) {
    Names paths;
    for (size_t bytes = 0;
         next != nodes.end() && paths.size() < kNodesAtOnce && bytes < kBytesAtOnce; ++next) {
      if (next->second.node.stat.ephemeral() || except.contains(next->first)) continue;
      paths.push_back(next->first);
      bytes += next->second.node.data.size();
    }
    std::vector<absl::StatusOr<Node>> present;
    if (!all_absent) present = runner_.tree().Read(paths);
    std::vector<Operation> creations;
    for (size_t i = 0; i < paths.size(); ++i) {
      if (!all_absent && present[i].ok()) continue;
      if (!all_absent && !absl::IsNotFound(present[i].status())) return present[i].status();
      creations.push_back(
          {Operation::Type::kCreate, paths[i], 0, nodes.at(paths[i]).node.data, AclFor(paths[i])});
    }
    ZKCH_RETURN_IF_ERROR(batch.AddAll(guard, std::move(creations)));
  }
  return absl::OkStatus();
}

}  // namespace zkch
