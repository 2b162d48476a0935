#include "zkch/model/part_name.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <tuple>

#include "base/status.h"
#include "base/text.h"

namespace zkch {
namespace {

constexpr uint32_t kLegacyDropRangeLevel = 4294967295;

// Refuses "007" and "-0", so that a part has exactly one name.
template <typename Int>
std::optional<Int> ParseUnpadded(std::string_view text) {
  if ((text.size() > 1 && text[0] == '0') || text.starts_with("-0")) return std::nullopt;
  return ParseInt<Int>(text);
}

absl::Status ReadPartDates(std::string_view first, std::string_view last, PartName& part) {
  const auto min_date = ParseUnpadded<uint32_t>(first);
  const auto max_date = ParseUnpadded<uint32_t>(last);
  if (!min_date || !max_date || first.size() != 8 || last.size() != 8) {
    return BadInput("bad part name: it does not start with two YYYYMMDD dates");
  }
  if (*min_date / 100 != *max_date / 100) {
    return BadInput("bad part name: its dates are in different months");
  }
  part.partition_id = first.substr(0, 6);
  part.min_date = *min_date;
  part.max_date = *max_date;
  return absl::OkStatus();
}

bool IsPartitionId(std::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(),
                                      [](char c) { return absl::ascii_isalnum(c) || c == '-'; });
}

}  // namespace

bool PartName::Contains(const PartName& other) const {
  const bool same_blocks = min_block == other.min_block && max_block == other.max_block;
  return partition_id == other.partition_id && min_block <= other.min_block &&
         max_block >= other.max_block && level >= other.level && mutation >= other.mutation &&
         (same_blocks || level > other.level || IsDropRange());
}

bool PartName::Intersects(const PartName& other) const {
  return partition_id == other.partition_id && min_block <= other.max_block &&
         other.min_block <= max_block;
}

std::weak_ordering PartName::operator<=>(const PartName& other) const {
  const auto key = [](const PartName& part) {
    return std::tuple(part.IsPatch(), std::string_view(part.partition_id), part.min_block,
                      part.max_block, part.level, part.mutation);
  };
  return key(*this) <=> key(other);
}

bool PartName::operator==(const PartName& other) const { return std::is_eq(*this <=> other); }

absl::StatusOr<PartName> ParsePartName(std::string_view text, PartNameFormat format) try {
  const std::vector<std::string_view> pieces = Split(text, '_');
  const size_t first = format == PartNameFormat::kV0 ? 2 : 1;
  if (pieces.size() != first + 3 && pieces.size() != first + 4) {
    return BadInput("bad part name: expected {}_MIN_MAX_LEVEL[_MUTATION]",
                    format == PartNameFormat::kV0 ? "DATE_DATE" : "PARTITION");
  }
  PartName part{.format = format};
  if (format == PartNameFormat::kV0) {
    ZKCH_RETURN_IF_ERROR(ReadPartDates(pieces[0], pieces[1], part));
  } else {
    if (!IsPartitionId(pieces[0])) {
      return BadInput("bad part name: the partition id must be letters, digits and dashes");
    }
    part.partition_id = pieces[0];
  }

  const auto min_block = ParseUnpadded<int64_t>(pieces[first]);
  const auto max_block = ParseUnpadded<int64_t>(pieces[first + 1]);
  const auto level = ParseUnpadded<uint32_t>(pieces[first + 2]);
  if (!min_block || !max_block) return BadInput("bad part name: a block is not a 64-bit number");
  if (*min_block > *max_block) return BadInput("bad part name: the first block is after the last");
  if (!level) return BadInput("bad part name: the level is not a 32-bit number");
  part.min_block = *min_block;
  part.max_block = *max_block;
  part.legacy_drop_level = *level == kLegacyDropRangeLevel;
  part.level = part.legacy_drop_level ? PartName::kDropRangeLevel : *level;

  if (pieces.size() == first + 4) {
    part.mutation = ParseUnpadded<uint32_t>(pieces.back()).value_or(0);
    if (part.mutation == 0) {
      return BadInput("bad part name: the mutation is not a positive 32-bit number");
    }
  }
  return part;
} catch (...) {
  return CaughtException();
}

std::string ToString(const PartName& part) {
  std::string out = part.format == PartNameFormat::kV0
                        ? fmt::format("{}_{}", part.min_date, part.max_date)
                        : part.partition_id;
  out += fmt::format(
      "_{}_{}_{}", part.min_block, part.max_block,
      part.legacy_drop_level && part.IsDropRange() ? kLegacyDropRangeLevel : part.level);
  if (part.mutation != 0) out += fmt::format("_{}", part.mutation);
  return out;
}

}  // namespace zkch
