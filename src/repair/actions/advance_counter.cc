// Advances a partition's counter past every block number that the table names.
//
// Each child that is ever created spends a number, so a step creates a child and removes it in one
// transaction. Keeper's Stat does not show the counter for certain, so the run learns where it is,
// before and after, from the name of a sequential node of its own. ClickHouse ignores children
// whose names do not start with "block-".
#include <algorithm>

#include "base/text.h"
#include "check/block_counters.h"
#include "check/obstacles.h"
#include "check/phrases.h"
#include "repair/action_kind.h"
#include "repair/undo_planner.h"
#include "zkch/keeper/path.h"
#include "zkch/model/duration.h"
#include "zkch/model/sequence.h"

namespace zkch {
namespace {

constexpr std::string_view kProofPrefix = "zkch-";

std::string TableOfCounter(const std::string& path) {
  return std::string(ParentPath(ParentPath(path)));
}

// One attempt at one counter.
class CounterAdvance {
 public:
  CounterAdvance(Runner& runner, const Step& step)
      : runner_(runner), step_(step), path_(step.action.path), target_(step.action.target) {}

  absl::Status Run() {
    ZKCH_ASSIGN_OR_RETURN(guard_, GuardPremises(runner_, runner_.tree(), step_.action));
    ZKCH_RETURN_IF_ERROR(runner_.Record(step_, {}));
    ZKCH_RETURN_IF_ERROR(CreateIfMissing());
    for (bool advanced = false;; advanced = true) {
      ZKCH_ASSIGN_OR_RETURN(const int64_t drawn, DrawNumber());
      if (advanced && drawn > target_) {
        runner_.Note(fmt::format(
            "Something else drew block numbers from {} while it was advanced. If that was an "
            "insert, check that its rows are there.",
            path_));
      }
      if (drawn >= target_ - 1) return absl::OkStatus();
      if (drawn < 0 || target_ - drawn > kMaxCounterAdvance) {
        return runner_.Refuse(refusal::kCounterTooHigh, path_,
                              fmt::format("It is really at {}, more than {} steps from {}.", drawn,
                                          kMaxCounterAdvance, target_));
      }
      ZKCH_RETURN_IF_ERROR(SpendNumbers(runner_, guard_, path_, target_ - drawn - 1));
    }
  }

 private:
  // As ClickHouse does it: the parent's version tells a mutation that is being planned about the
  // new partition. The first steps go with it, so that a short way is never seen half done.
  absl::Status CreateIfMissing() {
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, runner_.tree().Find(path_));
    if (node) return absl::OkStatus();
    const std::string parent(ParentPath(path_));
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> directory, runner_.tree().Find(parent));
    ZKCH_ASSIGN_OR_RETURN(const Acl acl,
                          AclOf(runner_.tree(), directory ? parent : TableOfCounter(path_)));
    Transaction create = guard_;
    if (!directory) create.Create(parent, "", acl);
    create.Create(path_, "", acl).Set(parent, directory ? directory->data : "", kAnyVersion);
    Transaction one;
    AddSteps({Counter::Kind::kSequence, path_}, "", 0, 1, one);
    int64_t steps = 0;
    for (; steps < target_ && runner_.HasRoom(create, 2, one.WireSize(0)); ++steps) {
      create.Append(one);
    }
    return runner_.Commit(std::move(create), static_cast<uint64_t>(steps) + 1);
  }

  // The number that a sequential node gets now.
  absl::StatusOr<int64_t> DrawNumber() {
    ZKCH_ASSIGN_OR_RETURN(const Acl acl, AclOf(runner_.tree(), path_));
    Transaction draw = guard_;
    draw.OnlyInSession(runner_.session())
        .CreateEphemeralSequential(ChildPath(path_, kProofPrefix), acl);
    ZKCH_RETURN_IF_ERROR(runner_.Commit(std::move(draw)));
    const absl::StatusOr<Names> names = runner_.tree().ListOne(path_);
    if (absl::IsNotFound(names.status())) return TryAgain(path_);
    ZKCH_RETURN_IF_ERROR(names.status());
    std::optional<int64_t> drawn;
    Transaction release;
    for (const std::string& name : *names) {
      if (!name.starts_with(kProofPrefix)) continue;
      const std::string path = ChildPath(path_, name);
      ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, runner_.tree().Find(path));
      if (!node || node->stat.ephemeral_owner != runner_.session()) continue;
      drawn = std::max(drawn, SequenceNumber(name));
      release.Remove(path, kAnyVersion);
    }
    if (!drawn) return TryAgain(path_);
    ZKCH_RETURN_IF_ERROR(runner_.Commit(std::move(release.OnlyInSession(runner_.session()))));
    return *drawn;
  }

  Runner& runner_;
  const Step& step_;
  const std::string& path_;
  const int64_t target_;
  Transaction guard_;
};

void GuardCounter(GuardContext& context, const Table& table, const CounterBehind& counter) {
  if (!context.Passes(FindObstacle(context.cluster, counter.path))) return;
  Action action{.type = Action::Type::kAdvanceCounter,
                .path = counter.path,
                // The counter itself may be missing.
                .czxid = table.stat.czxid,
                .premises = {SameNode(ChildPath(table.path, "replicas"), *table.replicas_stat)},
                .target = counter.highest.number + 1};
  action.summary =
      fmt::format("{} to {}, past {}.",
                  counter.missing ? "Create the counter, and advance it"
                                  : fmt::format("Advance the counter from {}", counter.next),
                  action.target, counter.highest.named_by);
  if (counter.distance() > kStepsPerSecond) {
    action.details.push_back(fmt::format("It goes one number at a time, which takes about {}.",
                                         FormatAge(CounterTime(counter.distance()))));
  }
  if (!counter.certain) {
    action.details.emplace_back(
        "On Keeper it may only seem low. The run first draws a number, to see where it is.");
  }
  if (table.active_replicas() > 0) {
    action.details.push_back(fmt::format(
        "Pause inserts into this partition of {}: until this is done, their rows may vanish.",
        TableLabel(table)));
  }
  context.plan.actions.push_back(std::move(action));
}

class AdvanceCounter : public ActionKind {
 public:
  AdvanceCounter()
      : ActionKind("advance-counter", Phase::kFixes, Batching::kOneAtATime,
                   {false, "Undo cannot take a counter back."}) {}

  bool SelectOrphan(const Cluster& /*cluster*/, const Finding& /*orphan*/,
                    Targets& /*targets*/) const override {
    return false;
  }

  void SelectFixes(const Ownership& ownership, const Table& table, Targets& targets,
                   Plan& plan) const override {
    const CheckOptions& options = ownership.options();
    Names doubtful;
    for (const CounterBehind& counter : CountersBehind(table)) {
      const bool named = std::ranges::count(options.paths, counter.path) > 0;
      if (!options.Covers(counter.path)) continue;
      if (!named && !counter.certain) {
        doubtful.push_back(counter.path);
        continue;
      }
      if (counter.distance() <= kMaxCounterAdvance) {
        targets.Add(Action::Type::kAdvanceCounter, counter.path);
        continue;
      }
      plan.skipped.push_back(MakeRefusal(
          refusal::kCounterTooHigh, counter.path,
          fmt::format("It is {} steps behind {}, and the limit is {}. Fill a table at a new path "
                      "with ALTER TABLE ... ATTACH PARTITION ... FROM, which numbers parts anew.",
                      counter.distance(), counter.highest.named_by, kMaxCounterAdvance)));
    }
    if (doubtful.empty() || options.paths.empty()) return;
    plan.notes.push_back(
        fmt::format("On Keeper these counters may only seem low. Name one to make sure of it: {}.",
                    JoinSome(doubtful)));
  }

  void AskForDetails(const GuardContext& /*context*/, Wanted& /*wanted*/) const override {}

  void Guard(GuardContext& context) const override {
    const PathSet& taken = context.targets.Of(Action::Type::kAdvanceCounter);
    PathSet tables;
    for (const std::string& path : taken) tables.insert(TableOfCounter(path));
    for (const std::string& path : tables) {
      const Table* table = context.cluster.FindTable(path);
      if (table == nullptr || !table->block_numbers || !GuardTableState(context, *table)) continue;
      for (const CounterBehind& counter : CountersBehind(*table)) {
        if (taken.contains(counter.path)) GuardCounter(context, *table, counter);
      }
    }
  }

  // Advancing harms nothing, and only a run can prove that the counter is there.
  absl::StatusOr<bool> IsUnderWay(TreeReader& tree, const Action& action,
                                  bool /*begun*/) const override {
    ZKCH_ASSIGN_OR_RETURN(const std::vector<Refusal> broken, BrokenPremises(tree, action.premises));
    return broken.empty();
  }

  // Its table has been dropped.
  absl::StatusOr<bool> IsFinished(TreeReader& /*tree*/, const Action& /*action*/, bool /*begun*/,
                                  const GuardContext& /*context*/) const override {
    return true;
  }

  absl::Status Run(Runner& runner, Steps steps) const override {
    return CounterAdvance(runner, steps.front()).Run();
  }

  absl::Status PlanUndo(UndoPlanner& planner, Restoration item) const override {
    planner.Skip(refusal::kNeverUndone, item.root(), "A counter never goes back.");
    return absl::OkStatus();
  }

  absl::Status Undo(Runner& /*runner*/, JournalContents& /*journal*/,
                    Restorations /*items*/) const override {
    return NeverUndone();
  }

  void Anticipate(const Action& action, ReadAhead& reads) const override {
    for (const Premise& premise : action.premises) reads.Want(premise.path);
  }
};

}  // namespace

const ActionKind& AdvanceCounterKind() {
  static const AdvanceCounter kind;
  return kind;
}

}  // namespace zkch
