#include "repair/select_fixes.h"

#include <algorithm>

#include "base/status.h"
#include "check/block_counters.h"
#include "check/schema_versions.h"
#include "cluster/narrowing.h"
#include "repair/action_kind.h"
#include "repair/select_trees.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

bool NamesACounter(const std::string& path) {
  return path != "/" && BaseName(ParentPath(path)) == "block_numbers";
}

bool MayBeFixed(const CheckOptions& options, const Table& table) {
  return !table.being_dropped && !table.replicas.empty() && options.AsksAbout(table.path);
}

// A mistyped partition must not pass for one that needs nothing.
absl::Status CheckCounterIsKnown(const Cluster& cluster, const std::string& path) {
  const std::string_view table_path = ParentPath(ParentPath(path));
  const Table* table = cluster.FindTable(table_path);
  if (cluster.FindGapIn(table_path) != nullptr) return absl::OkStatus();
  if (table == nullptr) {
    return Error(absl::StatusCode::kNotFound, "there is no table at {}", table_path);
  }
  if (!table->block_numbers) return absl::OkStatus();
  const std::string partition(BaseName(path));
  if (table->block_numbers->contains(partition) || HighestBlocks(*table).contains(partition)) {
    return absl::OkStatus();
  }
  return Error(absl::StatusCode::kNotFound, "{} does not exist, and nothing names that partition",
               path);
}

}  // namespace

absl::Status CheckFixPaths(TreeReader& tree, const Request& request) {
  Names paths = request.check.paths;
  for (std::string& path : paths) {
    if (NamesACounter(path)) path = std::string(ParentPath(path));
    if (BaseName(path) == "block_numbers") path = std::string(ParentPath(path));
  }
  return CheckNarrowing(tree, paths, request.scan);
}

absl::Status LoadForFixes(TreeReader& tree, const CheckOptions& options, Cluster& cluster,
                          const Control& control) {
  std::vector<DetailRequest> requests;
  for (const Table& table : cluster.tables) {
    if (!MayBeFixed(options, table)) continue;
    DetailRequest& request = requests.emplace_back(DetailRequest{.table = table.path,
                                                                 .parts = true,
                                                                 .log_names = true,
                                                                 .mutations = true,
                                                                 .schemas = true,
                                                                 .block_numbers = true,
                                                                 .sample_long_log = true});
    for (const Replica& replica : table.replicas) request.queues.push_back(replica.name);
  }
  ZKCH_RETURN_IF_ERROR(LoadDetails(tree, requests, cluster, control));
  requests.clear();
  for (const Table& table : cluster.tables) {
    if (MayBeFixed(options, table) && (CountersNeedLog(table) || SchemasNeedLog(table))) {
      requests.push_back({.table = table.path, .log = true});
    }
  }
  ZKCH_RETURN_IF_ERROR(LoadDetails(tree, requests, cluster, control));
  if (cluster.databases.empty()) return absl::OkStatus();
  return LoadDdlDetails(tree, cluster, control);
}

absl::StatusOr<Targets> SelectFixes(const Ownership& ownership, Plan& plan) {
  const Cluster& cluster = ownership.cluster();
  const CheckOptions& options = ownership.options();
  for (const std::string& path : options.paths) {
    if (NamesACounter(path)) ZKCH_RETURN_IF_ERROR(CheckCounterIsKnown(cluster, path));
  }
  Targets targets;
  targets.picked = true;
  std::set<const Gap*> gaps;
  for (const Gap& gap : cluster.gaps) {
    if (options.AsksAbout(gap.path)) gaps.insert(&gap);
  }
  for (const Table& table : cluster.tables) {
    if (!MayBeFixed(options, table)) continue;
    // With a list missing, a part or an entry would seem absent.
    if (const Gap* gap = cluster.FindGapIn(table.path)) {
      gaps.insert(gap);
      continue;
    }
    for (const Action::Type type : AllActionTypes()) {
      KindOf(type).SelectFixes(ownership, table, targets, plan);
    }
  }
  SelectOldFileLocks(ownership, targets);
  for (const Gap* gap : gaps) plan.gaps.push_back(*gap);
  return targets;
}

}  // namespace zkch
