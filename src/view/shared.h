// What the views have in common.
#pragma once

#include <set>

#include "zkch/view/table.h"

namespace zkch {

// Whether a gap lies at, above or below `path`.
bool TouchesGap(const Cluster& cluster, std::string_view path);

// The error for a name that is not among `known`, given what could not be read.
absl::Status NoSuch(std::string_view what, std::string_view name,
                    const std::set<std::string>& known, const std::vector<Gap>& gaps);

ReplicaState StateOf(const Cluster& cluster, const Replica& replica);
// "ch-1:9000", or nothing.
std::string HostOf(const Replica& replica);

// The lines of `columns` and `metadata` that say something, with secrets masked.
std::vector<std::string> SchemaLines(std::string_view columns, std::string_view metadata);
std::string MaskedCommands(const MutationNode& node);
// Empty if the task could not be parsed.
std::string MaskedQuery(const DdlTask& task);
// Its listed hosts, then any others that have touched it. `alive` is left unset.
std::vector<std::pair<std::string, TaskHostRow>> RunsOf(const Cluster& cluster,
                                                        const DdlTask& task);

// A detail, or an empty one if it was not loaded.
template <typename T>
const T& Loaded(const std::optional<T>& detail) {
  static const T kNothing;
  return detail ? *detail : kNothing;
}

// `rows_of` gives the rows of one table.
template <typename Row, typename RowsOf>
TableView<Row> ViewShards(const Cluster& cluster, const Selection& selection, RowsOf rows_of) {
  TableView<Row> view{cluster.now, {}, GapsOf(cluster, selection)};
  for (const Table* table : selection.tables) {
    Shard<Row> shard{table->name(), table->path, {}, rows_of(*table)};
    if (selection.all && shard.rows.empty()) continue;
    for (const Replica& replica : table->replicas) shard.replicas.push_back(replica.name);
    view.rows.push_back(std::move(shard));
  }
  return view;
}

}  // namespace zkch
