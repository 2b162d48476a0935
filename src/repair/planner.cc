#include "zkch/repair/planner.h"

#include <algorithm>

#include "base/status.h"
#include "cluster/narrowing.h"
#include "keeper/patience.h"
#include "repair/planning.h"
#include "repair/restore_plan.h"
#include "repair/select_fixes.h"
#include "zkch/check/orphans.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

// Rejects options that this repair would ignore: the user may think that they narrow it.
absl::Status CheckNothingIsIgnored(const Request& request) {
  const Repair repair = request.repair;
  const bool sweeps =
      repair == Repair::kClean || repair == Repair::kDropHost || repair == Repair::kFix;
  const bool drops = repair == Repair::kDropReplica || repair == Repair::kDropTable;
  if (!request.hosts.empty() && repair != Repair::kDropHost && repair != Repair::kMarkFinished) {
    return BadInput("{} takes no hosts; those that are gone belong in the evidence",
                    ToString(repair));
  }
  if (!request.check.paths.empty() && !sweeps)
    return BadInput("{} takes targets, not paths", ToString(repair));
  if (!request.queue.empty() && (sweeps || drops || IsEdit(repair)))
    return BadInput("{} takes no queue", ToString(repair));
  if (!request.value.empty() && repair != Repair::kSet && repair != Repair::kCreate)
    return BadInput("{} takes no value", ToString(repair));
  if (!request.source.path.empty()) return BadInput("{} takes no source", ToString(repair));
  if (request.recursive && repair != Repair::kCreate && repair != Repair::kRemove)
    return BadInput("{} is never recursive", ToString(repair));
  const auto fix_ignores = [](const Waiver& waiver) { return waiver.risk != Risk::kOwnerAlive; };
  if (repair == Repair::kFix && std::ranges::any_of(request.waivers, fix_ignores))
    return BadInput("fix takes no waivers but owner-alive, for the locks of an S3Queue");
  return absl::OkStatus();
}

absl::Status CheckParts(const Request& request) {
  const Selector& select = request.select;
  const bool named = !request.targets.empty();
  if (named && !select.empty()) return BadInput("give either names or selectors, not both");
  switch (request.repair) {
    case Repair::kClean:
    case Repair::kDropHost:
      if (named || !select.empty()) return BadInput("this repair takes paths, not targets");
      if (request.hosts.empty() == (request.repair == Repair::kClean)) return absl::OkStatus();
      return BadInput("drop-host needs a host, and clean takes none");
    case Repair::kFix:
      return named || !select.empty() ? BadInput("fix takes paths, not targets") : absl::OkStatus();
    case Repair::kDropReplica:
    case Repair::kDropTable:
      return named ? absl::OkStatus() : BadInput("no path is given");
    case Repair::kSet:
    case Repair::kCreate:
    case Repair::kRemove:
      if (request.value.size() > Request::kMaxValueBytes) {
        return BadInput("the value has {} bytes, and the limit is {}", request.value.size(),
                        Request::kMaxValueBytes);
      }
      if (request.targets.size() == 1) return absl::OkStatus();
      return BadInput("{} takes one path", ToString(request.repair));
    case Repair::kRemoveTasks:
    case Repair::kMarkFinished:
      if (!select.types.empty())
        return BadInput("--type picks queue entries, and needs {}",
                        FlagOr("--replica", "remove-queue-entries"));
      if (request.repair == Repair::kMarkFinished) {
        return request.hosts.empty() ? BadInput("no host is given to mark") : absl::OkStatus();
      }
      if (named || !select.empty()) return absl::OkStatus();
      return BadInput(
          "name a task, or pick some with --finished, --abandoned, --tombstones or --older-than");
    case Repair::kRemoveQueueEntries:
      if (request.queue.empty()) return BadInput("no replica is given");
      if (select.picks_tasks()) {
        return BadInput(
            "--finished, --abandoned and --tombstones pick DDL tasks, not queue entries");
      }
      if (named || !select.empty()) return absl::OkStatus();
      return BadInput("name an entry, or pick some with --type or --older-than");
    case Repair::kRestore:
      break;  // PlanRestore checks its own.
  }
  return BadInput("the repair is not known");
}

absl::Status NormalizeWithinScan(const ScanOptions& scan, std::string& path) {
  ZKCH_ASSIGN_OR_RETURN(path, NormalizePath(path));
  if (!IsAtOrUnder(path, scan.root)) return BadInput("{} is outside --root {}", path, scan.root);
  for (const std::string& excluded : scan.exclude) {
    if (IsAtOrUnder(path, excluded))
      return BadInput("{} is excluded by --exclude {}", path, excluded);
  }
  return absl::OkStatus();
}

// The top-level node above the first action, unless the plan removes it.
absl::StatusOr<EnsembleIdentity> Identify(TreeReader& tree, const Plan& plan) {
  const std::string& inside = plan.actions.empty() ? plan.request.scan.root : plan.actions[0].path;
  std::string path = inside.substr(0, inside.find('/', 1));
  if (std::ranges::count(plan.actions, path, &Action::path) > 0) path = "/";
  ZKCH_ASSIGN_OR_RETURN(std::optional<Node> node, tree.Find(path));
  // A dump of a subtree does not know the nodes above its root.
  while (node && node->stat.czxid == 0 && path != "/" && path.size() < ParentPath(inside).size()) {
    path = inside.substr(0, inside.find('/', path.size() + 1));
    ZKCH_ASSIGN_OR_RETURN(node, tree.Find(path));
  }
  const NodeStat stat = node.value_or(Node()).stat;
  return EnsembleIdentity{tree.chroot(), path, stat.czxid, stat.ctime_ms};
}

}  // namespace

absl::StatusOr<Request> CheckRequest(Request request) {
  ZKCH_RETURN_IF_ERROR(CheckParts(request));
  ZKCH_RETURN_IF_ERROR(CheckNothingIsIgnored(request));
  const bool by_path = request.repair == Repair::kDropReplica ||
                       request.repair == Repair::kDropTable || IsEdit(request.repair);
  for (std::string& target : request.targets) {
    if (by_path || target.find('/') != std::string::npos) {
      ZKCH_RETURN_IF_ERROR(NormalizeWithinScan(request.scan, target));
    }
  }
  if (!request.queue.empty())
    ZKCH_RETURN_IF_ERROR(NormalizeWithinScan(request.scan, request.queue));
  for (std::string& path : request.check.paths) {
    ZKCH_ASSIGN_OR_RETURN(path, NormalizePath(path));
  }
  return request;
}

absl::StatusOr<Plan> MakePlan(TreeReader& tree, const Request& request, const Control& control) {
  return Interruptible(control, [&]() -> absl::StatusOr<Plan> {
    if (request.repair == Repair::kRestore) return PlanRestore(tree, request, control);
    ZKCH_ASSIGN_OR_RETURN(const Request checked, CheckRequest(request));
    if (!checked.queue.empty()) ZKCH_RETURN_IF_ERROR(tree.ReadOne(checked.queue).status());
    ZKCH_RETURN_IF_ERROR(checked.repair == Repair::kFix
                             ? CheckFixPaths(tree, checked)
                             : CheckNarrowing(tree, checked.check.paths, checked.scan));
    ZKCH_ASSIGN_OR_RETURN(const std::unique_ptr<Planning> planning,
                          Planning::Begin(tree, checked, control));
    // Only here: an inventory that goes stale later stops clearing, but must not strand a run.
    ZKCH_RETURN_IF_ERROR(CheckInventories(planning->cluster(), checked.check));
    Plan plan = planning->EmptyPlan();
    if (checked.targets.empty() && checked.queue.empty()) {
      ZKCH_RETURN_IF_ERROR(RequireClickHouse(planning->cluster(), checked.scan));
    }
    ZKCH_ASSIGN_OR_RETURN(const Targets targets, planning->Select(plan));
    ZKCH_RETURN_IF_ERROR(planning->Guard(targets, plan));
    ZKCH_ASSIGN_OR_RETURN(plan.ensemble, Identify(tree, plan));
    return plan;
  });
}

}  // namespace zkch
