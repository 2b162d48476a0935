#include "model/sip_hash.h"
#include "zkch/model/part_header.h"

namespace zkch {

PartHash HashOfPartColumns(const std::vector<Column>& columns) {
  Columns stored;
  for (const Column& column : columns) stored.columns.push_back({column.name, column.type});
  return ClickHouseSipHash(ToString(stored));
}

}  // namespace zkch
