// What a replica records about the contents of a part. See spelling.h for the parsers' contract.
#pragma once

#include <absl/status/statusor.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "zkch/model/columns.h"
#include "zkch/model/spelling.h"

namespace zkch {

// A 128-bit hash, in stored byte order.
using PartHash = std::array<uint8_t, 16>;

// A summary of the checksums of a part's files.
struct PartTotals {
  uint64_t compressed_files = 0;
  uint64_t uncompressed_files = 0;
  PartHash hash_of_all_files{};
  PartHash hash_of_uncompressed_files{};
  PartHash uncompressed_hash_of_compressed_files{};

  bool operator==(const PartTotals&) const = default;
};

// The value of `parts/<part>`. In the older layout that node is empty and has two children
// instead, `columns` and `checksums`.
struct PartHeader {
  int version = 1;
  PartHash columns_hash{};
  PartTotals totals;

  std::string not_understood;
  Spelling spelling;

  bool operator==(const PartHeader&) const = default;
};

absl::StatusOr<PartHeader> ParsePartHeader(std::string_view text);
std::string ToString(const PartHeader& header);

// The `columns_hash` of a part that stores these columns. Only their names and types count.
PartHash HashOfPartColumns(const std::vector<Column>& columns);

// The value of `parts/<part>/checksums`. Versions below 5 list every file; that list is left in
// `not_understood`.
struct PartChecksums {
  int version = 5;
  PartTotals totals;

  std::string not_understood;
  Spelling spelling;

  bool operator==(const PartChecksums&) const = default;
};

absl::StatusOr<PartChecksums> ParsePartChecksums(std::string_view text);
std::string ToString(const PartChecksums& checksums);

}  // namespace zkch
