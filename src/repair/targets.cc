#include "repair/targets.h"

#include "zkch/keeper/path.h"

namespace zkch {

const PathSet& Targets::Of(Action::Type type) const {
  static const PathSet none;
  const auto found = paths.find(type);
  return found == paths.end() ? none : found->second;
}

void Targets::AddTask(const DdlTask& task) {
  Add(task.tombstone() ? Action::Type::kRemoveTombstone : Action::Type::kRemoveTask, task.path);
}

void Targets::AddWhole(const Table& table) {
  if (table.replicas.empty()) Add(Action::Type::kDropTable, table.path);
  for (const Replica& replica : table.replicas) Add(Action::Type::kDropReplica, replica.path);
}

void Targets::AddWhole(const Database& database) {
  if (database.replicas.empty()) Add(Action::Type::kDropDatabase, database.path);
  for (const DatabaseReplica& replica : database.replicas) {
    Add(Action::Type::kDropDatabaseReplica, replica.path);
  }
}

bool Targets::Keeps(const std::string& replica) const {
  return !Of(Action::Type::kDropReplica).contains(replica) &&
         !Of(Action::Type::kDropDatabaseReplica).contains(replica) && !under_way.contains(replica);
}

bool IsEdit(Repair repair) {
  return repair == Repair::kSet || repair == Repair::kCreate || repair == Repair::kRemove;
}

bool BlockOnGap(const Cluster& cluster, std::string_view path, Plan& plan) {
  const Gap* gap = cluster.FindGapIn(path);
  // An unreadable `metadata` keeps its parent from being recognised, and all below from being seen.
  for (std::string_view above = path; gap == nullptr && above != "/";) {
    above = ParentPath(above);
    for (const std::string& candidate : {std::string(above), ChildPath(above, "metadata")}) {
      const Gap* found = cluster.FindGapIn(candidate);
      if (found != nullptr && found->path == candidate && found->may_hide_life) gap = found;
    }
  }
  if (gap != nullptr) plan.blockers.push_back(*gap);
  return gap != nullptr;
}

}  // namespace zkch
