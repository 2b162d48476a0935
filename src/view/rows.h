// The rows of one table's views, one at a time.
#pragma once

#include <functional>

#include "zkch/view/table.h"

namespace zkch {

// Its first error ends the loop, which returns it.
template <typename Row>
using RowVisitor = std::function<absl::Status(const Row&)>;

absl::Status ForEachReplicaRow(const Cluster& cluster, const Table& table,
                               const RowVisitor<ReplicaRow>& visit);
absl::Status ForEachQueueRow(const Table& table, const RowVisitor<EntryRow>& visit);
absl::Status ForEachLogRow(const Table& table, const RowVisitor<EntryRow>& visit);
// Each wait names at most `max_parts`, and counts the rest.
absl::Status ForEachMutationRow(const Cluster& cluster, const Table& table, size_t max_parts,
                                const RowVisitor<MutationRow>& visit);
absl::Status ForEachPartRow(const Cluster& cluster, const Table& table,
                            const RowVisitor<PartRow>& visit);
// None if the table knows nothing of `part`.
absl::Status ForEachLineageRow(const Table& table, std::string_view part,
                               const RowVisitor<LineageRow>& visit);
// Fails as SelectTables does if no selected table knows `part`.
absl::Status RequireKnownPart(const Cluster& cluster, const Selection& selection,
                              std::string_view part);

// The table's shard, without rows.
template <typename Row>
Shard<Row> ShardOf(const Table& table) {
  Shard<Row> shard{table.name(), table.path};
  for (const Replica& replica : table.replicas) shard.replicas.push_back(replica.name);
  return shard;
}

}  // namespace zkch
