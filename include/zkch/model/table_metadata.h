// The `metadata` node of a table or replica. See spelling.h for the parser's contract.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "zkch/model/part_name.h"
#include "zkch/model/spelling.h"

namespace zkch {

// Keys and expressions are one line of SQL each, and empty if the table has none.
struct TableMetadata {
  int version = 1;
  std::string date_column;  // Only in tables made with the old engine syntax.
  std::string sampling_expression;
  uint64_t index_granularity = 8192;
  uint64_t mode = 0;  // The kind of MergeTree: 0 plain, 1 Collapsing, 2 Summing, 5 Replacing, ...
  std::string sign_column;
  std::string primary_key;
  uint64_t data_format_version = 0;
  std::string partition_key;
  std::string sorting_key;  // Only with an explicit PRIMARY KEY; else that member is the ORDER BY.
  std::string ttl;
  std::string indices;
  std::string projections;
  uint64_t granularity_bytes = 0;
  std::string constraints;
  uint64_t merge_parameters_version = 0;
  std::string version_column;
  std::string is_deleted_column;
  std::string columns_to_sum;
  std::string graphite_hash;

  std::string not_understood;
  Spelling spelling;

  PartNameFormat part_name_format() const {
    return data_format_version == 0 ? PartNameFormat::kV0 : PartNameFormat::kV1;
  }

  bool operator==(const TableMetadata&) const = default;
};

absl::StatusOr<TableMetadata> ParseTableMetadata(std::string_view text);
std::string ToString(const TableMetadata& metadata);

}  // namespace zkch
