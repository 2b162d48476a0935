// Removes the entries of a table's log that no replica needs, with ClickHouse's own guards: no
// replica has joined, and no lost one has woken.
//
// A log that is too long to list is walked by number, from the last entry to go downwards, until
// what is left can be listed.
#include <algorithm>

#include "base/text.h"
#include "check/log_trimming.h"
#include "check/obstacles.h"
#include "check/phrases.h"
#include "repair/action_kind.h"
#include "repair/purge.h"
#include "repair/undo_planner.h"
#include "zkch/keeper/path.h"
#include "zkch/model/sequence.h"

namespace zkch {
namespace {

constexpr int64_t kLogNumbersPerRound = 8000;

absl::Status RemoveLogEntries(Runner& runner, const Step& step, Names paths) {
  ZKCH_RETURN_IF_ERROR(runner.Checkpoint());
  ZKCH_ASSIGN_OR_RETURN(const Transaction guard, GuardPremises(runner, runner.tree(), step.action));
  const Action round{.path = step.action.path, .judged_zxid = INT64_MAX, .nodes = std::move(paths)};
  Batch batch(runner);
  ZKCH_RETURN_IF_ERROR(RemoveListed(runner, {round, step.index}, runner.tree(), guard, batch));
  return batch.Commit();
}

void GuardTrim(GuardContext& context, const Table& table, const std::string& path) {
  const LogTrim trim = UnneededLogEntries(table);
  if (trim.entries == 0 || !context.Passes(FindObstacle(context.cluster, path))) return;
  Action action{
      .type = Action::Type::kTrimLog,
      .path = path,
      .czxid = table.log_stat->czxid,
      .premises = {SameNode(path, *table.log_stat),
                   SameVersion(ChildPath(table.path, "replicas"), *table.replicas_stat)},
      .summary = fmt::format("Remove {}{} from the log of {}: all before {}.",
                             table.log_is_partial ? "about " : "",
                             Count(static_cast<uint64_t>(trim.entries), "entry", "entries"),
                             TableLabel(table), SequenceName("log-", trim.keep_from)),
      .details = {fmt::format("Every replica that is not lost has copied them. The newest {} stay.",
                              kNewestLogEntriesKept)},
      .target = trim.keep_from};
  for (const Replica& replica : table.replicas) {
    if (!IgnoredByTrimming(replica)) continue;
    action.premises.push_back(SameVersion(replica.path + "/host", *replica.host));
  }
  if (table.log_is_partial) {
    action.details.emplace_back("Each goes into the journal first, which needs room for them all.");
  }
  context.plan.actions.push_back(std::move(action));
}

class TrimLog : public ActionKind {
 public:
  TrimLog()
      : ActionKind("trim-log", Phase::kFixes, Batching::kOneAtATime,
                   {false, "Undo cannot put back log entries."}) {}

  bool SelectOrphan(const Cluster& /*cluster*/, const Finding& /*orphan*/,
                    Targets& /*targets*/) const override {
    return false;
  }

  // Unless it is named, a log that ClickHouse is still trimming is left to ClickHouse.
  void SelectFixes(const Ownership& ownership, const Table& table, Targets& targets,
                   Plan& plan) const override {
    const CheckOptions& options = ownership.options();
    const std::string path = ChildPath(table.path, "log");
    if (!table.log_stat || !options.Covers(path)) return;
    const bool named = std::ranges::count(options.paths, path) > 0;
    if (named ? UnneededLogEntries(table).entries > 0
              : TrimmingHasStopped(ownership.cluster(), options, table)) {
      return targets.Add(Action::Type::kTrimLog, path);
    }
    const int32_t length = table.log_stat->num_children;
    if (named ? std::cmp_less_equal(length, kNewestLogEntriesKept) : !table.log_is_partial) return;
    const auto last = std::ranges::min_element(table.replicas, {}, [](const Replica& replica) {
      return std::pair(IgnoredByTrimming(replica), replica.log_pointer);
    });
    plan.skipped.push_back(MakeRefusal(
        refusal::kLogInUse, path,
        fmt::format("Replica {} may still need its {} entries. Let it catch up; or, if its server "
                    "will never return, remove it with zkch drop-replica.",
                    last->name, length)));
  }

  void AskForDetails(const GuardContext& /*context*/, Wanted& /*wanted*/) const override {}

  void Guard(GuardContext& context) const override {
    for (const std::string& path : context.targets.Of(Action::Type::kTrimLog)) {
      const Table* table = context.cluster.FindTable(ParentPath(path));
      if (table != nullptr && table->log_names && GuardTableState(context, *table))
        GuardTrim(context, *table, path);
    }
  }

  absl::StatusOr<bool> IsUnderWay(TreeReader& /*tree*/, const Action& /*action*/,
                                  bool /*begun*/) const override {
    return false;
  }

  absl::StatusOr<bool> IsFinished(TreeReader& tree, const Action& action, bool /*begun*/,
                                  const GuardContext& context) const override {
    const Table* table = context.cluster.FindTable(ParentPath(action.path));
    if (table != nullptr && table->log_names && !table->log_is_partial &&
        std::ranges::none_of(*table->log_names,
                             [&](const std::string& name) { return IsToGo(name, action); })) {
      return true;
    }
    return IsGone(tree, action);
  }

  absl::Status Run(Runner& runner, Steps steps) const override {
    const Action& action = steps.front().action;
    for (int64_t end = action.target; end > 0; end -= kLogNumbersPerRound) {
      ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> log, FindOriginal(runner.tree(), action));
      if (!log) return absl::OkStatus();
      Names paths;
      if (log->stat.num_children <= Table::kMaxListedLogEntries) {
        ZKCH_ASSIGN_OR_RETURN(const Names names, runner.tree().ListOne(action.path));
        for (const std::string& name : names) {
          if (IsToGo(name, action)) paths.push_back(ChildPath(action.path, name));
        }
        return RemoveLogEntries(runner, steps.front(), std::move(paths));
      }
      for (int64_t n = std::max<int64_t>(end - kLogNumbersPerRound, 0); n < end; ++n) {
        paths.push_back(ChildPath(action.path, SequenceName("log-", n)));
      }
      ZKCH_RETURN_IF_ERROR(RemoveLogEntries(runner, steps.front(), std::move(paths)));
    }
    return absl::OkStatus();
  }

  absl::Status PlanUndo(UndoPlanner& planner, Restoration item) const override {
    planner.Skip(refusal::kNeverUndone, item.root(),
                 "Log entries are never restored: no replica needs them. The journal holds them.");
    return absl::OkStatus();
  }

  absl::Status Undo(Runner& /*runner*/, JournalContents& /*journal*/,
                    Restorations /*items*/) const override {
    return NeverUndone();
  }

 private:
  static bool IsToGo(const std::string& name, const Action& action) {
    const int64_t number = SequenceNumber(name).value_or(-1);
    return name.starts_with("log-") && number >= 0 && number < action.target;
  }
};

}  // namespace

const ActionKind& TrimLogKind() {
  static const TrimLog kind;
  return kind;
}

}  // namespace zkch
