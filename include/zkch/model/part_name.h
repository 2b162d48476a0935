// Names of data parts, and how the block ranges they stand for relate.
#pragma once

#include <absl/status/statusor.h>

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace zkch {

// A name does not reveal its format; the table's metadata does.
enum class PartNameFormat {
  kV0,  // 20180301_20180331_0_6_1, in tables made with the old engine syntax.
  kV1,  // 201803_0_6_1
};

struct PartName {
  // The level of a name that stands for everything in a block range rather than for a part.
  static constexpr uint32_t kDropRangeLevel = 999999999;

  std::string partition_id;
  int64_t min_block = 0;
  int64_t max_block = 0;
  uint32_t level = 0;
  int64_t mutation = 0;

  // These only affect how the name is written. Comparisons ignore them.
  PartNameFormat format = PartNameFormat::kV1;
  uint32_t min_date = 0;  // YYYYMMDD, in kV0.
  uint32_t max_date = 0;
  bool legacy_drop_level = false;  // kDropRangeLevel is written as 4294967295.

  // Whether this part makes `other` obsolete. A part contains itself.
  bool Contains(const PartName& other) const;
  // Whether the two share a block, which they also do if one contains the other.
  bool Intersects(const PartName& other) const;
  bool IsDropRange() const { return level == kDropRangeLevel; }
  // Patch parts hold lightweight updates, in partitions of their own.
  bool IsPatch() const { return partition_id.starts_with("patch-"); }
  // The part needs every mutation whose block number is above this.
  int64_t DataVersion() const { return mutation != 0 ? mutation : min_block; }

  // ClickHouse's order: patches last, then partition, blocks, level and mutation.
  std::weak_ordering operator<=>(const PartName& other) const;
  bool operator==(const PartName& other) const;
};

// InvalidArgument for anything a server would not write, such as a padded number.
absl::StatusOr<PartName> ParsePartName(std::string_view text, PartNameFormat format);
std::string ToString(const PartName& part);

}  // namespace zkch
