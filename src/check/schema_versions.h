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

// Whether the log should be loaded, to tell whether an ALTER is pending.
bool SchemasNeedLog(const Table& table);

}  // namespace zkch
