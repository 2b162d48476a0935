// Puts back a tree that WholeTreeRemoval took: its frame, then its contents under ClickHouse's
// lock, and its users last.
#include "repair/actions/whole_tree.h"
#include "repair/undo_planner.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

enum class TreeState : uint8_t { kIncomplete, kWhole, kTakenOver };

// ClickHouse builds a new KeeperMap, or registers a new S3Queue table, under a root that is there.
// So the root's czxid does not tell whose the tree is.
absl::StatusOr<TreeState> StateOfTree(TreeReader& tree, const JournalContents& journal,
                                      const Restoration& item, const std::string& users) {
  const SavedNodes& nodes = *item.nodes;
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> list, tree.Find(users));
  if (!list) {
    const std::string path = ChildPath(item.root(), "metadata");
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> metadata, tree.Find(path));
    const bool differs =
        metadata && nodes.contains(path) && nodes.at(path).node.data != metadata->data;
    return differs ? TreeState::kTakenOver : TreeState::kIncomplete;
  }
  const auto saved = nodes.find(users);
  if (saved == nodes.end()) return TreeState::kTakenOver;
  if (list->stat.czxid == saved->second.node.stat.czxid) return TreeState::kWhole;
  // An undo may have been cut off just before, or just after, its last transaction.
  if (!journal.recreated.contains(users) || !list->data.starts_with(saved->second.node.data))
    return TreeState::kTakenOver;
  for (const std::string_view name : SavedChildren(nodes, users)) {
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> user, tree.Find(ChildPath(users, name)));
    if (!user) return TreeState::kTakenOver;
  }
  return TreeState::kWhole;
}

Refusal TreeTakenOver(const Restoration& item) {
  return MakeRefusal(
      refusal::kCreatedAnew, item.root(),
      "A table has been created here since, and would take the old nodes for its own.");
}

absl::Status RestoreFrame(Runner& runner, Restorer& restorer, TreeHold& hold) {
  const SavedNodes& nodes = *restorer.item().nodes;
  Names frame;
  for (const auto& [path, saved] : nodes) {
    if (hold.InFrame(path) && path != hold.users && path != hold.mark) frame.push_back(path);
  }
  const std::vector<absl::StatusOr<Node>> present = runner.tree().Read(frame);
  Transaction change;
  for (size_t i = 0; i < frame.size(); ++i) {
    if (present[i].ok()) continue;
    if (!absl::IsNotFound(present[i].status())) return present[i].status();
    change.Create(frame[i], nodes.at(frame[i]).node.data, restorer.AclFor(frame[i]));
  }
  const size_t created = change.operations().size();
  change.CheckAbsent(hold.users);
  ZKCH_RETURN_IF_ERROR(hold.TakeLock(restorer.AclFor(hold.root), change));
  return runner.Commit(std::move(change), created);
}

absl::Status RestoreWholeTree(Runner& runner, JournalContents& journal, const Restoration& item,
                              TreeHold& hold) try {
  Restorer restorer(runner, journal, item);
  // With the mark, a Kafka table's CREATE can clear a root that a killed undo has left bare.
  ZKCH_ASSIGN_OR_RETURN(const Node root,
                        restorer.EnsureRoot([&](Transaction& create, const Acl& acl) {
                          if (!hold.mark.empty() && ParentPath(hold.mark) == hold.root)
                            create.Create(hold.mark, "", acl);
                        }));
  ZKCH_ASSIGN_OR_RETURN(const TreeState state,
                        StateOfTree(runner.tree(), journal, item, hold.users));
  if (state == TreeState::kWhole) return absl::OkStatus();
  if (state == TreeState::kTakenOver) return runner.Refuse(TreeTakenOver(item));
  ZKCH_RETURN_IF_ERROR(hold.AwaitOthers());
  ZKCH_RETURN_IF_ERROR(hold.Pin());
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> pinned, runner.tree().Find(hold.root));
  if (!pinned || pinned->stat.czxid != root.stat.czxid) return TryAgain(hold.root);
  ZKCH_RETURN_IF_ERROR(RestoreFrame(runner, restorer, hold));

  PathSet users;
  for (const auto& [path, saved] : *item.nodes) {
    if (IsAtOrUnder(path, hold.users)) users.insert(path);
  }
  Batch batch(runner);
  ZKCH_RETURN_IF_ERROR(restorer.CreateMissing(batch, hold.Guard(), users));
  ZKCH_RETURN_IF_ERROR(batch.Commit());

  Transaction last = hold.Guard();
  last.Remove(hold.lock.empty() ? hold.pin : hold.lock, kAnyVersion);
  if (!hold.mark.empty() && !item.nodes->contains(hold.mark)) last.Remove(hold.mark, kAnyVersion);
  for (const std::string& path : users)
    last.Create(path, item.nodes->at(path).node.data, restorer.AclFor(path));
  restorer.NoteRecreated(hold.users, std::nullopt);
  return runner.Commit(std::move(last), users.size());
} catch (...) {
  return CaughtException();
}

}  // namespace

absl::Status WholeTreeRemoval::PlanUndo(UndoPlanner& planner, Restoration item) const {
  if (!item.nodes->contains(item.root())) return absl::OkStatus();
  ZKCH_ASSIGN_OR_RETURN(const Occupant occupant,
                        FindOccupant(planner.tree(), planner.journal(), item));
  ZKCH_ASSIGN_OR_RETURN(const TreeState state,
                        StateOfTree(planner.tree(), planner.journal(), item,
                                    ChildPath(item.root(), protocol_.users)));
  if (occupant.foreign() || state == TreeState::kTakenOver) {
    planner.Refuse(item, TreeTakenOver(item));
    return absl::OkStatus();
  }
  if (state == TreeState::kWhole) return absl::OkStatus();
  ZKCH_ASSIGN_OR_RETURN(const bool restorable, planner.IsRestorable(item, nullptr));
  if (restorable) planner.AcceptNodes(std::move(item), protocol_.what);
  return absl::OkStatus();
}

absl::Status WholeTreeRemoval::Undo(Runner& runner, JournalContents& journal,
                                    Restorations items) const {
  TreeHold hold(runner, protocol_, items.front().root());
  return hold.Release(RestoreWholeTree(runner, journal, items.front(), hold));
}

}  // namespace zkch
