// What the views have in common.
#pragma once

#include <set>

#include "view/rows.h"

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

// `for_each_row` takes a table and a RowVisitor.
template <typename Row, typename ForEachRow>
TableView<Row> ViewShards(const Cluster& cluster, const Selection& selection,
                          ForEachRow for_each_row) {
  TableView<Row> view{cluster.now, {}, GapsOf(cluster, selection)};
  for (const Table* table : selection.tables) {
    Shard<Row> shard = ShardOf<Row>(*table);
    for_each_row(*table, [&](const Row& row) {
      shard.rows.push_back(row);
      return absl::OkStatus();
    }).IgnoreError();
    if (!selection.all || !shard.rows.empty()) view.rows.push_back(std::move(shard));
  }
  return view;
}

}  // namespace zkch
