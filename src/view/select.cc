// Finds the tables that a name means, and loads what a view needs of them.
#include <algorithm>

#include "base/near_names.h"
#include "base/status.h"
#include "keeper/patience.h"
#include "view/shared.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

bool MayHideShard(const Cluster& cluster, const Gap& gap) {
  for (std::string_view path = gap.path; path.size() > 1; path = ParentPath(path)) {
    if (const Table* table = cluster.FindTable(path)) return table->name().empty();
    if (cluster.FindQueue(path) != nullptr || cluster.FindDatabase(path) != nullptr) return false;
  }
  return true;
}

bool Overlaps(const Gap& gap, std::string_view path) {
  return IsAtOrUnder(gap.path, path) || IsAtOrUnder(path, gap.path);
}

DetailRequest RequestFor(TableAspect aspect, const Table& table) {
  using enum TableAspect;
  DetailRequest request{.table = table.path,
                        .parts = aspect == kParts || aspect == kLineage,
                        .log = aspect == kLog || aspect == kLineage,
                        .log_names = aspect == kReplicas,
                        .mutations = aspect == kMutations || aspect == kLineage};
  if (request.parts || aspect == kQueue) {
    for (const Replica& replica : table.replicas) request.queues.push_back(replica.name);
  }
  return request;
}

bool HasUnfinishedMutation(const Table& table) {
  const std::vector<MutationNode>& mutations = Loaded(table.mutations);
  return !mutations.empty() && std::ranges::any_of(table.replicas, [&](const Replica& replica) {
    return Loaded(replica.mutation_pointer) < mutations.back().name;
  });
}

}  // namespace

std::vector<Gap> GapsOf(const Cluster& cluster, const Selection& selection) {
  std::vector<Gap> gaps;
  std::ranges::copy_if(cluster.gaps, std::back_inserter(gaps), [&](const Gap& gap) {
    return (!selection.by_path && MayHideShard(cluster, gap)) ||
           std::ranges::any_of(selection.tables,
                               [&](const Table* table) { return Overlaps(gap, table->path); });
  });
  return gaps;
}

bool TouchesGap(const Cluster& cluster, std::string_view path) {
  if (cluster.FindGapIn(path) != nullptr) return true;
  while (path.size() > 1) {
    path = ParentPath(path);
    if (std::ranges::binary_search(cluster.gaps, path, std::less<>(), &Gap::path)) return true;
  }
  return false;
}

absl::Status NoSuch(std::string_view what, std::string_view name,
                    const std::set<std::string>& known, const std::vector<Gap>& gaps) {
  if (gaps.empty()) {
    return Error(absl::StatusCode::kNotFound, "there is no {} '{}'. {}", what, name,
                 SuggestNames(name, known));
  }
  return Error(absl::StatusCode::kUnavailable, "no {} '{}' was found, but it may be in {}: {}",
               what, name, gaps.front().path, gaps.front().reason);
}

absl::StatusOr<Selection> SelectTables(const Cluster& cluster, std::string_view name) try {
  const bool by_path = name.starts_with('/');
  ZKCH_ASSIGN_OR_RETURN(const std::string wanted,
                        by_path ? NormalizePath(name) : absl::StatusOr<std::string>(name));
  Selection selection{TablesNamed(cluster, wanted), by_path};
  if (!selection.tables.empty()) return selection;

  std::set<std::string> known;
  for (const Table& table : cluster.tables) {
    known.insert(by_path || table.name().empty() ? table.path : table.name());
  }
  const Table absent{.path = wanted};
  if (by_path) selection.tables = {&absent};
  return NoSuch("replicated table", wanted, known, GapsOf(cluster, selection));
} catch (...) {
  return CaughtException();
}

absl::Status LoadFor(TableAspect aspect, TreeReader& tree, const Selection& selection,
                     Cluster& cluster, const Control& control) {
  return Interruptible(control, [&]() -> absl::Status {
    std::vector<DetailRequest> requests;
    requests.reserve(selection.tables.size());
    for (const Table* table : selection.tables) requests.push_back(RequestFor(aspect, *table));
    ZKCH_RETURN_IF_ERROR(LoadDetails(tree, requests, cluster, control));
    if (aspect != TableAspect::kMutations) return absl::OkStatus();

    requests.clear();
    for (const Table* table : selection.tables) {
      if (HasUnfinishedMutation(*table))
        requests.push_back(RequestFor(TableAspect::kParts, *table));
    }
    return LoadDetails(tree, requests, cluster, control);
  });
}

}  // namespace zkch
