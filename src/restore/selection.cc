#include "restore/selection.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "check/refusals.h"
#include "zkch/check/refusal_codes.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

constexpr std::string_view kUsualLockRoot = "/clickhouse/zero_copy";

bool HasPathOrAncestor(const std::set<std::string, std::less<>>& roots, std::string_view path) {
  if (roots.empty()) return false;
  for (; !roots.contains(path); path = ParentPath(path)) {
    if (path == "/") return false;
  }
  return true;
}

absl::Status CheckWholeTrees(const Survey& survey, Names& paths) {
  for (std::string& path : paths) {
    ZKCH_ASSIGN_OR_RETURN(path, NormalizePath(path));
    const SourceTrees::value_type* tree = survey.TreeOf(path);
    if (tree != nullptr && tree->first != path) {
      return BadInput("{} is part of {}, which is restored whole or not at all", path, tree->first);
    }
  }
  return absl::OkStatus();
}

void JudgeGaps(const Survey& survey, const RestoreSelection& selection, SourceJudgement& judged) {
  for (const auto& [path, reason] : survey.gaps()) {
    if (!selection.Includes(path) && !selection.IsAbove(path)) continue;
    const SourceTrees::value_type* tree = survey.TreeOf(path);
    // Without its `metadata` a table is not recognised.
    std::string touched(BaseName(path) == "metadata" ? ParentPath(path) : path);
    if (tree != nullptr) touched = tree->first;
    judged.refusals.push_back(
        MakeRefusal(refusal::kUnreadable, touched,
                    FormatMessage("The source has a gap at {}: {}. Use a complete source, or "
                                  "restore the rest with --exclude {}.",
                                  path, reason, ShellQuote(touched))));
  }
}

void JudgeCounters(const Survey& survey, const RestoreSelection& selection,
                   SourceJudgement& judged) {
  for (const auto& [path, sequence] : survey.sequences()) {
    if (sequence <= INT32_MAX || !selection.Includes(path)) continue;
    judged.refusals.push_back(MakeRefusal(
        refusal::kCounterTooHigh, path,
        FormatMessage("Its counter would have to be {}, and a server counts to {}. Leave its tree "
                      "out with --exclude; for a table, then run SYSTEM RESTORE REPLICA.",
                      sequence, INT32_MAX)));
  }
}

// Where the source cannot show whether there are locks, if anywhere.
std::optional<std::string> FindHiddenLocks(const Survey& survey) {
  if (!IsAtOrUnder(kUsualLockRoot, survey.root())) return "it holds only " + survey.root();
  Names lacking = survey.excluded();
  for (const auto& [path, reason] : survey.gaps()) lacking.push_back(path);
  for (const std::string& path : lacking) {
    if (IsAtOrUnder(kUsualLockRoot, path) || BaseName(path).starts_with("zero_copy") ||
        BaseName(ParentPath(path)).starts_with("zero_copy_")) {
      return "it lacks " + path;
    }
  }
  return std::nullopt;
}

void JudgeLocks(const Survey& survey, const RestoreSelection& selection, SourceJudgement& judged) {
  constexpr std::string_view kHarm =
      "Without them, one replica can delete objects that another still uses.";
  std::set<std::string_view> with_locks;
  for (const auto& [locks, tables] : selection.lock_owners()) {
    with_locks.insert(tables.begin(), tables.end());
    if (selection.Includes(locks)) continue;
    for (const std::string& table : tables) {
      judged.without_locks.push_back(
          {table, fmt::format("Its zero-copy locks at {} are excluded. {}", locks, kHarm)});
    }
  }
  const std::optional<std::string> hidden = FindHiddenLocks(survey);
  if (!hidden) return;
  for (const auto& [path, tree] : survey.trees()) {
    if (!tree.may_have_locks || with_locks.contains(path) || !selection.Includes(path)) continue;
    judged.without_locks.push_back(
        {path, fmt::format("The table may use zero-copy locks, and the source cannot show them: "
                           "{}. {} A dump of the whole tree has them.",
                           *hidden, kHarm)});
  }
}

void JudgeReplicas(const Survey& survey, const RestoreSelection& selection,
                   SourceJudgement& judged) {
  for (const auto& [path, tree] : survey.trees()) {
    if (!selection.Includes(path)) continue;
    if (!tree.partitions_without_counter.empty()) {
      judged.notes.push_back(fmt::format(
          "In the source, {} has parts but no block counter in partition {}, so new rows there "
          "could vanish. Run zkch doctor before the servers start.",
          path, JoinSome(tree.partitions_without_counter)));
    }
    if (tree.active_replicas.empty()) continue;
    judged.stale.push_back(
        {path,
         fmt::format("It was in use when the source was made (active: {}), so the source may be "
                     "behind the servers' disks. {}",
                     JoinSome(tree.active_replicas),
                     tree.kind == SourceTree::Kind::kTable
                         ? "If they have written since and still have their data, SYSTEM RESTORE "
                           "REPLICA is better: it rebuilds the table's nodes from the parts on "
                           "disk. Restore this source if nothing has written to the table since."
                         : "What they have done since is forgotten, and may be undone or "
                           "repeated.")});
  }
}

void JudgeTasks(const Survey& survey, const RestoreSelection& selection, SourceJudgement& judged) {
  std::map<std::string_view, Names> owed;
  for (const auto& [path, task] : survey.tasks()) {
    if (task.owed > 0 && selection.Includes(path))
      owed[ParentPath(path)].emplace_back(BaseName(path));
  }
  for (const auto& [queue, tasks] : owed) {
    std::string warning = FormatMessage(
        "Some hosts had not finished {} in {} ({}). They will run them, even if they have done so "
        "since; --exclude {} leaves the queue out.",
        Count(tasks.size(), "DDL task"), queue, JoinSome(tasks), ShellQuote(queue));
    if (survey.live()) judged.stale.push_back({std::string(queue), warning});
    judged.notes.push_back(std::move(warning));
  }
}

}  // namespace

absl::StatusOr<RestoreSelection> RestoreSelection::Make(const Survey& survey, Names paths,
                                                        Names exclude) {
  ZKCH_RETURN_IF_ERROR(CheckWholeTrees(survey, paths));
  ZKCH_RETURN_IF_ERROR(CheckWholeTrees(survey, exclude));
  RestoreSelection selection;
  selection.exclude_.insert(exclude.begin(), exclude.end());
  const std::string& root = survey.root();
  const bool replicas = BaseName(root) == "replicas" || BaseName(ParentPath(root)) == "replicas";
  if (replicas && survey.trees().empty()) {
    return BadInput("the dump holds only {}, and a replica is restored only with its table", root);
  }
  if (paths.empty()) paths.push_back(root);
  for (const std::string& path : paths) {
    if (HasPathOrAncestor(selection.exclude_, path)) return BadInput("{} is excluded", path);
    // The nodes above a dump's root are not its own.
    selection.roots_.insert(IsAtOrUnder(root, path) ? root : path);
  }

  std::map<std::string_view, Names> tables_by_id;
  for (const auto& [path, tree] : survey.trees()) {
    if (!tree.shared_id.empty() && selection.Includes(path))
      tables_by_id[tree.shared_id].push_back(path);
  }
  for (const auto& [path, tree] : survey.trees()) {
    const auto tables = tables_by_id.find(BaseName(path));
    if (tree.kind != SourceTree::Kind::kLocks || tables == tables_by_id.end()) continue;
    selection.lock_owners_[path] = tables->second;
    if (!HasPathOrAncestor(selection.exclude_, path) && !selection.Includes(path))
      selection.roots_.insert(path);
  }
  for (std::string_view path : selection.roots_) {
    while (path != "/") {
      path = ParentPath(path);
      if (!selection.Includes(path)) selection.above_.emplace(path);
    }
  }
  return selection;
}

bool RestoreSelection::Includes(std::string_view path) const {
  return (roots_.contains("/") || HasPathOrAncestor(roots_, path)) &&
         !HasPathOrAncestor(exclude_, path);
}

SourceJudgement JudgeSource(const Survey& survey, const RestoreSelection& selection) {
  SourceJudgement judged;
  judged.notes.emplace_back(
      "Any source is stale once a server has written since it was made. Those rows then end in the "
      "table's detached/ folder when the server starts.");
  if (survey.hides_counters()) {
    judged.notes.emplace_back(
        "The source is from ClickHouse Keeper, which does not reveal its counters. Those of logs "
        "and DDL queues are derived from their entries. The others get a bound that is never too "
        "low, so some block numbers are skipped, which is harmless.");
  }
  if (!survey.excluded().empty()) {
    judged.notes.push_back(
        fmt::format("The dump was made without {}.", JoinSome(survey.excluded())));
  }
  JudgeGaps(survey, selection, judged);
  JudgeCounters(survey, selection, judged);
  JudgeLocks(survey, selection, judged);
  JudgeReplicas(survey, selection, judged);
  JudgeTasks(survey, selection, judged);
  return judged;
}

}  // namespace zkch
