// Removes the nodes that coordinated a BACKUP or RESTORE ... ON CLUSTER whose servers have died.
// `stage` goes first, so that a host that comes back fails before it reads half of the rest.
#include "check/leftovers.h"
#include "check/tree_owners.h"
#include "repair/actions/whole_tree.h"

namespace zkch {
namespace {

class RemoveBackup : public WholeTreeRemoval {
 public:
  RemoveBackup()
      : WholeTreeRemoval("remove-backup", Action::Type::kRemoveBackup,
                         {.layout = BackupLayout, .what = "the backup's nodes", .users = "stage"}) {
  }

  bool SelectOrphan(const Cluster& /*cluster*/, const Finding& orphan,
                    Targets& targets) const override {
    if (orphan.kind != kAbandonedBackup) return false;
    targets.Add(type(), orphan.path);
    return true;
  }

  void Guard(GuardContext& context) const override {
    const PathSet& paths = context.targets.Of(type());
    if (paths.empty() || context.BlockOnHiddenLife()) return;
    const TreeOwners owners(context.ownership);
    for (const std::string& path : paths) {
      const Backup* backup = context.cluster.FindBackup(path);
      if (BlockOnGap(context.cluster, path, context.plan) || backup == nullptr) continue;
      const BackupVerdict verdict = owners.VerdictOn(*backup);
      if (verdict.verdict != Verdict::kOrphan) continue;
      std::optional<Action> action = GuardContents(context, path, backup->stat);
      if (!action) continue;
      action->summary = fmt::format("Remove the nodes that coordinated a {}. They hold no data.",
                                    backup->restore ? "RESTORE" : "BACKUP");
      action->details = {verdict.reason};
      context.plan.actions.push_back(*std::move(action));
    }
  }
};

}  // namespace

const ActionKind& RemoveBackupKind() {
  static const RemoveBackup kind;
  return kind;
}

}  // namespace zkch
