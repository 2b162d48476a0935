// Finds the tables that a name means, and loads what a view needs of them.
#include <algorithm>

#include "base/near_names.h"
#include "base/status.h"
#include "base/text.h"
#include "cluster/streaming.h"
#include "keeper/patience.h"
#include "view/shared.h"
#include "zkch/keeper/path.h"
#include "zkch/sql/lexer.h"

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

// `db`.`table`, as it is copied from SQL, without its quotes.
std::string UnquotedName(std::string_view name) {
  const std::vector<Token> tokens = Tokenize(name);
  if (tokens.size() != 3 || !tokens[0].IsName() || !tokens[1].Is(".") || !tokens[2].IsName())
    return std::string(name);
  return Unquote(tokens[0]) + "." + Unquote(tokens[2]);
}

absl::Status RequireOneTable(const Cluster& cluster, const Selection& selection,
                             std::string_view name, const Names& paths) {
  if (paths.size() > 1) {
    return BadInput("{} fits {} tables, such as its shards. Give the path that you mean: {}", name,
                    paths.size(), Join(paths));
  }
  for (const Gap& gap : GapsOf(cluster, selection)) {
    if (Overlaps(gap, selection.tables.front()->path) || !MayHideShard(cluster, gap)) continue;
    return Error(absl::StatusCode::kUnavailable,
                 "another table called {} may be in {}: {}. If you mean {}, give that path", name,
                 gap.path, gap.reason, paths.front());
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<Gap> GapsOf(const Cluster& cluster, const Selection& selection) {
  if (selection.all) return cluster.gaps;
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
  if (selection.tables.empty()) selection.tables = TablesNamed(cluster, UnquotedName(wanted));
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

Selection SelectAllTables(const Cluster& cluster) {
  Selection selection{.all = true};
  for (const Table& table : cluster.tables) selection.tables.push_back(&table);
  return selection;
}

// Without the dot it is more likely a path whose first slash was forgotten.
bool IsTableName(std::string_view argument) {
  const std::string_view head = argument.substr(0, argument.find('/'));
  return head.find('.') != std::string_view::npos && !head.starts_with('.') &&
         !head.starts_with('{');
}

absl::StatusOr<Names> ResolveTablePaths(const Cluster& cluster, std::string_view name,
                                        Matches matches) try {
  // A table's name may hold a slash too.
  const bool whole = !TablesNamed(cluster, UnquotedName(name)).empty();
  const std::string_view head = whole ? name : name.substr(0, name.find('/'));
  ZKCH_ASSIGN_OR_RETURN(const Selection selection, SelectTables(cluster, head));
  Names paths;
  for (const Table* table : selection.tables) {
    ZKCH_ASSIGN_OR_RETURN(paths.emplace_back(),
                          NormalizePath(table->path + std::string(name.substr(head.size()))));
  }
  if (matches == Matches::kOne)
    ZKCH_RETURN_IF_ERROR(RequireOneTable(cluster, selection, head, paths));
  // Each shard has replicas of its own.
  const auto no_replica = [&](const std::string& path) { return !cluster.FindReplica(path); };
  if (!std::ranges::all_of(paths, no_replica)) std::erase_if(paths, no_replica);
  return paths;
} catch (...) {
  return CaughtException();
}

absl::Status LoadLogTail(TreeReader& tree, const Selection& selection, size_t count,
                         Cluster& cluster, const Control& control) {
  return Interruptible(control, [&]() -> absl::Status {
    Fetcher fetcher(tree, cluster, control);
    std::vector<SizedDirectory> directories;
    std::vector<std::vector<LogNode>*> logs;
    for (const Table* table : selection.tables) {
      directories.push_back(LogDirectory(*table));
      logs.push_back(
          &cluster.tables[static_cast<size_t>(table - cluster.tables.data())].log.emplace());
    }
    const auto keep = [&](size_t index, LogNode& node) {
      logs[index]->push_back(std::move(node));
      return absl::OkStatus();
    };
    ZKCH_RETURN_IF_ERROR(ForEachLogNode(fetcher, directories, keep, count));
    return fetcher.Run();
  });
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
