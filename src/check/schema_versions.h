// How a replica's schema compares with its table's. The doctor and `zkch fix` share this.
#pragma once

#include "zkch/cluster/table.h"

namespace zkch {

enum class SchemaState : uint8_t {
  kSame,
  kAlterPending,  // Or it may be: whatever differs may yet catch up.
  kOnlyVersionDiffers,
  kDiffers,
};

// Needs the schemas, the replica's queue and the log's names; reads the log if it is loaded.
SchemaState CompareSchemas(const Table& table, const Replica& replica);

// Whether the replica's nodes show an ALTER that is still in its queue. A server writes the nodes
// first and its own file second. Stopped between the two, it cannot start the table again.
bool HasInterruptedAlter(const Replica& replica);

// If the table's version has gone back, as in a copied tree, parts carry versions above it, and
// ClickHouse does not merge those. Once the replicas have the table's version, this many ALTERs
// bring all back to where they were. Zero unless every replica is ahead, by a likely number.
int64_t AltersToCatchUp(const Table& table);

// Whether the log should be loaded, to tell whether an ALTER is pending.
bool SchemasNeedLog(const Table& table);

}  // namespace zkch
