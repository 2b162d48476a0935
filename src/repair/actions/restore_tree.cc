// Creates the nodes of a dump or a data directory where they are absent. All actions of a plan run
// together, because the source is a stream:
//
// 1. Fill. Each table and database is created closed. Its root comes with a marker, which every
//    later transaction checks. A table's `metadata` and a database's root hold a mark in place of
//    their values, so no CREATE can join them. Replicas lack their `host`, and a database its
//    `replicas`, so no server can start on them.
// 2. Advance the counters and versions.
// 3. Read it all back, and compare it with the source. A copy that differs stays closed.
// 4. Open each table, and then each database, in one transaction.
// 5. Create the DDL tasks, each with its statuses. Those that are still owed find their tables.
// 6. Compare what 4 and 5 wrote.
//
// The journal holds a digest of each node, by which an undo knows that nothing else has written.
#include <algorithm>

#include "base/text.h"
#include "repair/actions/restore_job.h"
#include "repair/counters.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

class TreeRestore {
 public:
  explicit TreeRestore(RestoreJob& job) : job_(job), runner_(job.runner), tasks_(job) {
    for (const auto& [path, task] : job.survey.tasks()) {
      if (job.Creates(path)) ++queues_[std::string(ParentPath(path))];
    }
    for (const auto& [path, tree] : job.survey.trees()) {
      if (tree.kind == SourceTree::Kind::kQueue && job.Creates(path)) queues_.try_emplace(path);
    }
  }

  absl::Status Run(bool resumed) {
    bool look = resumed;
    ZKCH_RETURN_IF_ERROR(Stage("creating", [&] {
      return FillClosed(job_, std::exchange(look, true), tasks_, versions_);
    }));
    ZKCH_RETURN_IF_ERROR(Stage("advancing counters", [&] { return AdvanceCounters(); }));
    ZKCH_RETURN_IF_ERROR(Stage("comparing", [&] { return CheckClosedCopy(); }));
    ZKCH_RETURN_IF_ERROR(Stage("opening tables", [&] { return Open(); }));
    CopyCheck check(job_);
    ZKCH_RETURN_IF_ERROR(CreateTasks(check));
    return CheckTheRest(check);
  }

 private:
  absl::Status Stage(std::string_view activity, const std::function<absl::Status()>& attempt) {
    runner_.set_activity(activity);
    return runner_.Drive(job_.plan, attempt);
  }

  int64_t SequenceOf(const std::string& queue) const {
    const auto found = job_.survey.sequences().find(queue);
    return found == job_.survey.sequences().end() ? 0 : found->second;
  }

  absl::Status AdvanceCounters() {
    constexpr size_t kCountersAtOnce = 4096;
    std::vector<Counter> counters;
    const auto add = [&](Counter::Kind kind, const std::string& path, int64_t target) {
      const Gate* gate = job_.GateOf(path);
      if (target <= 0 || !job_.IsPending(gate)) return absl::OkStatus();
      counters.push_back({kind, path, target});
      if (gate != nullptr) counters.back().guard.Check(gate->marker, 0);
      if (counters.size() < kCountersAtOnce) return absl::OkStatus();
      return Advance(runner_, std::exchange(counters, {}));
    };
    // Each task that is created later takes its queue one step further.
    for (const auto& [queue, tasks] : queues_)
      ZKCH_RETURN_IF_ERROR(add(Counter::Kind::kSequence, queue, SequenceOf(queue) - tasks));
    for (const auto& [path, sequence] : job_.survey.sequences()) {
      if (queues_.contains(path) || job_.IsShared(path) || !job_.Creates(path)) continue;
      ZKCH_RETURN_IF_ERROR(add(Counter::Kind::kSequence, path, sequence));
    }
    for (const auto& [path, version] : versions_)
      ZKCH_RETURN_IF_ERROR(add(Counter::Kind::kVersion, path, version));
    return Advance(runner_, std::move(counters));
  }

  absl::Status CheckClosedCopy() {
    using enum RestoreJob::Role;
    CopyCheck check(job_);
    queue_nodes_.clear();
    ZKCH_RETURN_IF_ERROR(job_.ForEachNode([&](NewNode& node, RestoreJob::Role role, Gate* gate) {
      if (role == kHeld || role == kInTask || !job_.IsPending(gate)) return absl::OkStatus();
      if (queues_.contains(node.path)) {
        queue_nodes_.push_back(std::move(node));
        return absl::OkStatus();
      }
      if (role == kStoodInFor) {
        node.value = job_.mark;
        node.version = std::max(node.version - 1, 0);
      }
      return check.Add(std::move(node), gate);
    }));
    ZKCH_RETURN_IF_ERROR(check.Finish());
    compared_ = check.nodes();
    absl::Status status;
    for (const Gap& difference : check.differences()) {
      status.Update(runner_.Refuse(refusal::kCopyDiffers, difference.path,
                                   difference.reason + " Something else has written here."));
    }
    return status.ok() ? RecordCheckedCopy() : status;
  }

  // An open table looks like any other, so the journal must know the ones that are this run's.
  absl::Status RecordCheckedCopy() {
    if (runner_.journal().copy_checked()) return absl::OkStatus();
    Names roots;
    for (const auto& [root, gate] : job_.gates) roots.push_back(root);
    const std::vector<absl::StatusOr<Node>> nodes = runner_.tree().Read(roots);
    for (size_t i = 0; i < roots.size(); ++i) {
      ZKCH_RETURN_IF_ERROR(nodes[i].status());
      runner_.journal().AddRecreated(roots[i], nodes[i]->stat.czxid);
    }
    runner_.journal().AddCopyChecked();
    return absl::OkStatus();
  }

  static Transaction Opening(const Gate& gate) {
    const NewNode& last = gate.last;
    Transaction opening;
    opening.Remove(gate.marker, 0);
    if (gate.database || last.version > 0) {
      opening.Set(last.path, last.value, std::max(last.version - 1, 0));
    } else {
      opening.Remove(last.path, 0).Create(last.path, last.value, last.acl);
    }
    for (const NewNode& node : gate.held) opening.Create(node.path, node.value, node.acl);
    return opening;
  }

  absl::Status Open() {
    ZKCH_RETURN_IF_ERROR(job_.ReadGates());
    for (const bool databases : {false, true}) {
      Batch batch(runner_);
      for (const auto& [root, gate] : job_.gates) {
        if (gate.opened || gate.database != databases) continue;
        ZKCH_RETURN_IF_ERROR(batch.Add(Opening(gate), gate.held.size()));
      }
      ZKCH_RETURN_IF_ERROR(batch.Commit());
    }
    return absl::OkStatus();
  }

  absl::Status CreateTasks(CopyCheck& check) {
    const auto offer = [&](NewNode& node, RestoreJob::Role role, Gate* /*gate*/) {
      if (role == RestoreJob::Role::kInTask) tasks_.Offer(std::move(node));
      return absl::OkStatus();
    };
    while (!tasks_.empty()) {
      ZKCH_RETURN_IF_ERROR(Stage("creating DDL tasks", [&] { return tasks_.Write(); }));
      ZKCH_RETURN_IF_ERROR(tasks_.Next(check));
      if (!tasks_.empty()) ZKCH_RETURN_IF_ERROR(job_.ForEachNode(offer));
    }
    return absl::OkStatus();
  }

  // Servers may be at work by now, so a difference is told, and is no failure.
  absl::Status CheckTheRest(CopyCheck& check) {
    for (NewNode& node : queue_nodes_) ZKCH_RETURN_IF_ERROR(check.Add(std::move(node), nullptr));
    uint64_t stand_ins = 0;
    for (auto& [root, gate] : job_.gates) {
      if (gate.last.path.empty()) continue;
      ++stand_ins;
      ZKCH_RETURN_IF_ERROR(check.Add(std::move(gate.last), nullptr));
      for (NewNode& node : gate.held) ZKCH_RETURN_IF_ERROR(check.Add(std::move(node), nullptr));
    }
    ZKCH_RETURN_IF_ERROR(check.Finish());
    for (const Gap& difference : check.differences()) {
      runner_.Note(fmt::format("{} has changed since it was restored, probably by a server. {}",
                               difference.path, difference.reason));
    }
    if (!check.differences().empty()) return absl::OkStatus();
    runner_.Note(fmt::format(
        "Exact diff against the source: no difference in {}, with their values, counters and "
        "versions.{}",
        Count(compared_ + check.nodes() - stand_ins, "node"),
        checked_before_ ? " The interrupted run had compared the others." : ""));
    return absl::OkStatus();
  }

  RestoreJob& job_;
  Runner& runner_;
  const bool checked_before_ = runner_.journal().copy_checked();
  TaskWindow tasks_;
  std::map<std::string, int64_t> queues_;  // With the number of tasks that each gets.
  std::vector<NewNode> queue_nodes_;
  std::vector<std::pair<std::string, int32_t>> versions_;
  uint64_t compared_ = 0;
};

// Its plan is made by PlanRestore, which needs no scan.
class RestoreTree : public ActionKind {
 public:
  RestoreTree() : ActionKind("restore-tree", Phase::kEdits, Batching::kAll, {true, ""}) {}

  bool SelectOrphan(const Cluster& /*cluster*/, const Finding& /*orphan*/,
                    Targets& /*targets*/) const override {
    return false;
  }

  void AskForDetails(const GuardContext& /*context*/, Wanted& /*wanted*/) const override {}

  void Guard(GuardContext& /*context*/) const override {}

  absl::StatusOr<bool> IsUnderWay(TreeReader& /*tree*/, const Action& /*action*/,
                                  bool /*begun*/) const override {
    return true;
  }

  absl::StatusOr<bool> IsFinished(TreeReader& /*tree*/, const Action& /*action*/, bool /*begun*/,
                                  const GuardContext& /*context*/) const override {
    return false;
  }

  absl::Status Run(Runner& runner, Steps steps) const override {
    const Plan& plan = runner.plan();
    ZKCH_ASSIGN_OR_RETURN(const auto source, SourceOfPlan(plan, runner.control()));
    const std::lock_guard lock(source->mutex);
    ZKCH_ASSIGN_OR_RETURN(
        RestoreSelection selection,
        RestoreSelection::Make(source->survey, plan.request.targets, plan.request.scan.exclude));
    const bool resumed = runner.journal().HasBegun(steps.front().index);
    for (const Step& step : steps) runner.journal().AddBegun(step.index);
    RestoreJob job(runner, plan, *source, std::move(selection));
    return TreeRestore(job).Run(resumed);
  }

  absl::Status PlanUndo(UndoPlanner& planner, Restoration item) const override {
    return PlanRestoreUndo(planner, std::move(item));
  }

  absl::Status Undo(Runner& runner, JournalContents& journal, Restorations items) const override {
    return UndoRestore(runner, journal, items);
  }
};

}  // namespace

const ActionKind& RestoreTreeKind() {
  static const RestoreTree kind;
  return kind;
}

}  // namespace zkch
