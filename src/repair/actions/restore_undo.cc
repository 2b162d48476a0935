// Removes what a restore created, if all of it is still as the restore left it. Tables and
// databases are closed first, in transactions that fail if a server has woken, and each task goes
// whole.
#include <algorithm>
#include <deque>
#include <ranges>

#include "base/text.h"
#include "repair/actions/restore_job.h"
#include "repair/purge.h"
#include "repair/undo_planner.h"
#include "zkch/keeper/path.h"
#include "zkch/model/database.h"

namespace zkch {
namespace {

// Tells the nodes that a restore wrote from all others.
class RestoredNodes {
 public:
  explicit RestoredNodes(const JournalContents& journal)
      : journal_(journal), mark_(RestoreMark(journal.plan)) {}

  std::optional<Refusal> Judge(const WalkedNode& item) const {
    const auto& [path, node] = item;
    const auto root = journal_.recreated.find(path);
    if (root != journal_.recreated.end() && root->second != node.stat.czxid) return Replaced(path);
    // Another restore of the same source opens the same tables and databases.
    const bool table = IsTableMetadataNode(path, node.data);
    if (table || node.data.starts_with(kDatabaseMark)) {
      const std::string tree(table ? ParentPath(path) : path);
      if (!journal_.recreated.contains(tree)) return Replaced(tree);
    }
    const bool own = node.data == mark_ || node.data == kTaskStandIn ||
                     (node.stat.version == 0 && Has(NodeDigest(path, node.data))) ||
                     Has(DigestAtAnyVersion(path, node.data));
    if (own && !node.stat.ephemeral()) return std::nullopt;
    return MakeRefusal(refusal::kWrittenSince, path,
                       "A server or another client has written this since the restore, so what "
                       "was restored is in use, and cannot be taken back.");
  }

 private:
  static Refusal Replaced(std::string_view path) {
    return MakeRefusal(refusal::kCreatedAnew, path, "This restore did not create what is there.");
  }

  bool Has(uint64_t digest) const { return std::ranges::binary_search(journal_.created, digest); }

  const JournalContents& journal_;
  const std::string mark_;
};

struct RestoredSubtrees {
  std::optional<Refusal> refusal;
  uint64_t nodes = 0;
  Survey survey;
  std::map<std::string, Transaction> closings;  // Of tables.
};

absl::StatusOr<RestoredSubtrees> InspectRestored(TreeReader& tree, const JournalContents& journal,
                                                 Names roots) {
  const RestoredNodes restored(journal);
  RestoredSubtrees found;
  const auto visit = [&](std::vector<WalkedNode>& batch) {
    for (const WalkedNode& item : batch) {
      found.refusal = restored.Judge(item);
      if (found.refusal) return absl::FailedPreconditionError("refused");
      ++found.nodes;
      found.survey.Add(item.path, item.node);
      const std::string_view above = ParentPath(ParentPath(item.path));
      if (BaseName(item.path) == "host" && BaseName(above) == "replicas") {
        // An activation raises the version of the first, and a new replica that of the second.
        found.closings[std::string(ParentPath(above))]
            .Remove(item.path, 0)
            .Check(std::string(above), 0);
      } else if (IsTableMetadataNode(item.path, item.node.data)) {
        found.closings[std::string(ParentPath(item.path))].Remove(item.path,
                                                                  item.node.stat.version);
      }
    }
    return absl::OkStatus();
  };
  const absl::Status walked = WalkEach(tree, std::move(roots), visit);
  if (found.refusal) return found;
  ZKCH_RETURN_IF_ERROR(walked);
  found.survey.Finish();
  return found;
}

class RestoredRemover {
 public:
  RestoredRemover(Runner& runner, const JournalContents& journal)
      : runner_(runner), restored_(journal) {}

  // Each subtree in one transaction. A task that is too large for that is made to list no host.
  absl::Status RemoveEachWhole(const Names& roots, bool tasks) {
    constexpr size_t kRootsAtOnce = 64;
    for (size_t start = 0; start < roots.size(); start += kRootsAtOnce) {
      const Paths some = Paths(roots).subspan(start, kRootsAtOnce);
      std::map<std::string, std::vector<WalkedNode>, std::less<>> subtrees;
      for (const std::string& root : some) subtrees[root];
      const auto visit = [&](std::vector<WalkedNode>& batch) {
        for (WalkedNode& item : batch) {
          ZKCH_RETURN_IF_ERROR(CheckOwn(item));
          std::string_view root = item.path;
          while (!subtrees.contains(root)) root = ParentPath(root);
          subtrees.find(root)->second.push_back(std::move(item));
        }
        return absl::OkStatus();
      };
      ZKCH_RETURN_IF_ERROR(WalkEach(runner_.tree(), {some.begin(), some.end()}, visit));
      Batch batch(runner_);
      for (const auto& [root, nodes] : subtrees) {
        if (nodes.empty()) continue;
        Transaction removal = RemoveAtOnce(nodes);
        if (!tasks || runner_.Fits(removal)) {
          ZKCH_RETURN_IF_ERROR(batch.Add(std::move(removal), nodes.size()));
        } else {
          const int32_t version = nodes.front().node.stat.version;
          ZKCH_RETURN_IF_ERROR(
              batch.Add(Transaction().Set(root, std::string(kTaskStandIn), version), 0));
        }
      }
      ZKCH_RETURN_IF_ERROR(batch.Commit());
    }
    return absl::OkStatus();
  }

  // Unlike a Purge it journals nothing: the source still holds the nodes.
  absl::Status RemoveAll(Names roots) {
    constexpr size_t kRemovalsAtOnce = 8000;
    std::deque<Operation> last;
    std::vector<Operation> removals;
    const auto queue = [&](Operation removal) {
      removals.push_back(std::move(removal));
      if (removals.size() < kRemovalsAtOnce) return absl::OkStatus();
      return CommitAll(runner_, {}, std::exchange(removals, {}));
    };
    const auto visit = [&](std::vector<WalkedNode>& batch) {
      for (WalkedNode& item : batch) {
        ZKCH_RETURN_IF_ERROR(CheckOwn(item));
        Operation removal{Operation::Type::kRemove, std::move(item.path), item.node.stat.version};
        if (item.node.stat.num_children > 0) {
          last.push_back(std::move(removal));
        } else {
          ZKCH_RETURN_IF_ERROR(queue(std::move(removal)));
        }
      }
      return runner_.Checkpoint();
    };
    ZKCH_RETURN_IF_ERROR(WalkEach(runner_.tree(), std::move(roots), visit));
    for (; !last.empty(); last.pop_back()) ZKCH_RETURN_IF_ERROR(queue(std::move(last.back())));
    return CommitAll(runner_, {}, std::move(removals));
  }

  // Others may have put something into them since.
  absl::Status RemoveIfEmpty(const PathSet& parents) {
    for (const std::string& path : std::views::reverse(parents)) {
      ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, runner_.tree().Find(path));
      if (!node || node->stat.num_children > 0 || restored_.Judge({path, *node})) continue;
      ZKCH_RETURN_IF_ERROR(runner_.Commit(Transaction().Remove(path, node->stat.version), 1));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status CheckOwn(const WalkedNode& item) {
    std::optional<Refusal> refusal = restored_.Judge(item);
    return refusal ? runner_.Refuse(*std::move(refusal)) : absl::OkStatus();
  }

  Runner& runner_;
  const RestoredNodes restored_;
};

}  // namespace

absl::Status PlanRestoreUndo(UndoPlanner& planner, Restoration item) {
  const Action& action = *item.action;
  // Zero-copy locks go when all their tables do, and never before.
  const auto in_scope = [&](const std::string& path) { return planner.InScope(path); };
  if (!std::ranges::all_of(action.tables, in_scope) || planner.Excludes(action.path)) {
    planner.NoteLeftOut();
    return absl::OkStatus();
  }
  ZKCH_ASSIGN_OR_RETURN(RestoredSubtrees found,
                        InspectRestored(planner.tree(), planner.journal(), {action.path}));
  if (found.refusal) {
    planner.Refuse(item, *std::move(found.refusal));
  } else if (found.nodes > 0 || !action.nodes.empty()) {
    const std::string summary =
        fmt::format("Remove {} that the restore created.", Count(found.nodes, "node"));
    planner.Accept(std::move(item), summary).type = Action::Type::kRemoveRestored;
  }
  return absl::OkStatus();
}

absl::Status UndoRestore(Runner& runner, const JournalContents& journal, Restorations items) {
  runner.set_activity("removing");
  Names roots;
  PathSet parents;
  for (const Restoration& item : items) {
    roots.push_back(item.root());
    parents.insert(item.action->nodes.begin(), item.action->nodes.end());
  }
  ZKCH_ASSIGN_OR_RETURN(RestoredSubtrees found, InspectRestored(runner.tree(), journal, roots));
  if (found.refusal) return runner.Refuse(*std::move(found.refusal));

  Names tasks;
  for (const auto& [path, task] : found.survey.tasks()) tasks.push_back(path);
  Names database_replicas;
  for (const auto& [path, tree] : found.survey.trees()) {
    if (tree.kind == SourceTree::Kind::kDatabase) database_replicas.push_back(path + "/replicas");
  }
  RestoredRemover remover(runner, journal);
  ZKCH_RETURN_IF_ERROR(remover.RemoveEachWhole(tasks, /*tasks=*/true));
  ZKCH_RETURN_IF_ERROR(remover.RemoveEachWhole(database_replicas, /*tasks=*/false));
  Batch batch(runner);
  for (auto& [table, closing] : found.closings) {
    const auto removals =
        std::ranges::count(closing.operations(), Operation::Type::kRemove, &Operation::type);
    ZKCH_RETURN_IF_ERROR(batch.Add(std::move(closing), static_cast<uint64_t>(removals)));
  }
  ZKCH_RETURN_IF_ERROR(batch.Commit());
  ZKCH_RETURN_IF_ERROR(remover.RemoveAll(std::move(roots)));
  return remover.RemoveIfEmpty(parents);
}

}  // namespace zkch
