#include "lifecycle/expiry.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>

#include "sql/ranges/row.h"

namespace zkch::lifecycle {
namespace {

// Where a TTL that is kept in 32 bits of seconds ends, less a little for time zones.
constexpr absl::CivilDay kLastTtlDay(2106, 2, 1);
constexpr size_t kHashDigits = 32;
// They differ by a factor of a thousand, so the ids of a live table fit only one. Days are not
// among them: tenants and serial numbers are as small.
constexpr DayEncoding kCountingUnits[] = {DayEncoding::kUnixSeconds, DayEncoding::kUnixMillis,
                                          DayEncoding::kUnixMicros, DayEncoding::kUnixNanos};

// The id of the partition of a String key: SipHash-2-4 with a zero key, of the field's type, size
// and bytes. No library has it, since ClickHouse folds the state into 128 bits in its own way.
std::string StringPartitionId(std::string_view value) {
  std::string bytes(9, '\0');
  bytes[0] = 16;
  bytes[1] = static_cast<char>(value.size());
  bytes += value;
  const size_t size = bytes.size();
  bytes.resize(size / 8 * 8 + 8);
  bytes.back() = static_cast<char>(size);
  uint64_t v[] = {0x736f6d6570736575, 0x646f72616e646f6d, 0x6c7967656e657261, 0x7465646279746573};
  const auto mix = [&](int rounds) {
    for (int i = 0; i < rounds; ++i) {
      v[0] += v[1];
      v[2] += v[3];
      v[1] = std::rotl(v[1], 13) ^ v[0];
      v[3] = std::rotl(v[3], 16) ^ v[2];
      v[0] = std::rotl(v[0], 32) + v[3];
      v[2] += v[1];
      v[1] = std::rotl(v[1], 17) ^ v[2];
      v[3] = std::rotl(v[3], 21) ^ v[0];
      v[2] = std::rotl(v[2], 32);
    }
  };
  for (size_t start = 0; start < bytes.size(); start += 8) {
    uint64_t word = 0;
    for (size_t i = 0; i < 8; ++i)
      word |= uint64_t{static_cast<uint8_t>(bytes[start + i])} << 8 * i;
    v[3] ^= word;
    mix(2);
    v[0] ^= word;
  }
  v[2] ^= 0xff;
  mix(4);
  std::string id;
  for (const uint64_t half : {v[0] ^ v[1], v[2] ^ v[3]}) {
    for (int shift = 0; shift < 64; shift += 8) id += fmt::format("{:02x}", half >> shift & 0xff);
  }
  return id;
}

// ClickHouse 18 gives each part two children.
uint64_t NodesPerPart(const Replica& replica) {
  for (const auto& [name, stat] : replica.part_stats) {
    if (stat) return 1 + static_cast<uint64_t>(stat->num_children);
  }
  return 1;
}

std::map<std::string, uint64_t> NodesByPartition(const KnownTable& table) {
  std::map<std::string, uint64_t> nodes;
  for (const Table* shard : table.shards) {
    for (const Replica& replica : shard->replicas) {
      if (!replica.parts || !shard->metadata) continue;
      const uint64_t per_part = NodesPerPart(replica);
      for (const std::string& name : *replica.parts) {
        const absl::StatusOr<PartName> part =
            ParsePartName(name, shard->metadata->part_name_format());
        if (part.ok() && !part->IsPatch()) nodes[part->partition_id] += per_part;
      }
    }
  }
  return nodes;
}

}  // namespace

const ExpiryCounter::DaysById& ExpiryCounter::HashedDays(DayEncoding encoding) {
  DaysById& days = hashed_days_[encoding];
  if (!days.empty()) return days;
  for (absl::CivilDay day(1990, 1, 1); day < today_ + 3660; ++day) {
    std::string text = absl::FormatCivilTime(day);
    if (encoding == DayEncoding::kCompactString) std::erase(text, '-');
    days[StringPartitionId(text)] = day;
  }
  return days;
}

bool ExpiryCounter::HasCompactDays(const KnownTable& table) {
  size_t compact = 0;
  for (const auto& [id, nodes] : NodesByPartition(table)) {
    if (HashedDays(DayEncoding::kDashedString).contains(id)) return false;
    compact += HashedDays(DayEncoding::kCompactString).count(id);
  }
  return compact > 0;
}

bool ExpiryCounter::NeedsEncoding(const KnownTable& table) {
  const PartitionColumn* column = table.column();
  if (column == nullptr) return WithEncoding(table, DayEncoding::kUnixSeconds).has_value();
  return column->assumed && (column->encoding != DayEncoding::kDashedString || KeyIsBare(table));
}

// Tenants and serial numbers can look like a unit too, but hardly like one that has run until now.
bool ExpiryCounter::IdsFit(const KnownTable& table, const Relation& candidate) const {
  std::optional<absl::CivilDay> newest;
  for (const auto& [id, nodes] : NodesByPartition(table)) {
    const std::optional<DayRange> days = candidate.DaysOfPartition(id, zone_);
    if (!days && id == "0") continue;
    if (!days || *days->from < absl::CivilDay(2000) || *days->from > today_ + 366 ||
        *days->to - *days->from > 366) {
      return false;
    }
    newest = std::max(newest, days->to);
  }
  return newest >= today_ - 31;
}

std::optional<Relation> ExpiryCounter::FindEncoding(const KnownTable& table) {
  if (table.column() != nullptr && table.column()->encoding == DayEncoding::kDashedString)
    return HasCompactDays(table) ? WithEncoding(table, DayEncoding::kCompactString) : std::nullopt;
  for (const DayEncoding unit : kCountingUnits) {
    std::optional<Relation> candidate = WithEncoding(table, unit);
    if (candidate && IdsFit(table, *candidate)) return candidate;
  }
  return std::nullopt;
}

std::optional<absl::CivilDay> ExpiryCounter::LastDayOf(const KnownTable& table,
                                                       const std::string& id) {
  if (const auto days = ranges_internal::OpenDaysOfPartition(*table.relation, id, zone_)) {
    const bool held = days->from >= kFirstHeldDay && days->from < kFarDay;
    return held || HasDateType(*table.column()) ? days->to : std::nullopt;
  }
  const DayEncoding encoding = table.column()->encoding;
  const bool dashed = encoding == DayEncoding::kDashedString;
  if (!KeyIsBare(table) || (!dashed && encoding != DayEncoding::kCompactString))
    return std::nullopt;
  const DaysById& days = HashedDays(encoding);
  const auto found = days.find(id);
  return found == days.end() ? std::nullopt : std::optional(found->second);
}

int64_t ExpiryCounter::DaysPerValue(const KnownTable& table) {
  std::set<absl::CivilDay> days;
  for (const auto& [id, nodes] : NodesByPartition(table)) {
    const std::optional<absl::CivilDay> day = LastDayOf(table, id);
    if (day >= kFirstHeldDay && day < kFarDay) days.insert(*day);
  }
  if (days.size() < 2) return 1;
  const auto all = [&](auto starts_period) { return std::ranges::all_of(days, starts_period); };
  const absl::CivilDay newest = *days.rbegin();
  const int64_t gap = newest - *std::next(days.rbegin());
  if (gap == 7 && all([&](absl::CivilDay day) { return (newest - day) % 7 == 0; })) return 7;
  for (const auto& [months, length] : {std::pair(12, 366), std::pair(3, 92), std::pair(1, 31)}) {
    const auto starts = [step = months](absl::CivilDay day) {
      return day.day() == 1 && (day.month() - 1) % step == 0;
    };
    if (gap <= length && all(starts)) return length;
  }
  return 1;
}

ExpiryCounter::Result ExpiryCounter::Count(const KnownTable& table, const RowAge& age,
                                           int64_t days) {
  const std::map<std::string, uint64_t> nodes = NodesByPartition(table);
  // Rows that have a time of day go one by one during their last day.
  const DayEncoding encoding = table.column()->encoding;
  const absl::CivilDay first_kept =
      absl::ToCivilDay(now_, age.zone()) - days + (age.timed() ? 0 : 1);
  const absl::CivilDay kept_whole = first_kept + (age.timed() || age.days_may_differ() ? 1 : 0);
  const bool can_overflow = encoding == DayEncoding::kDate || encoding == DayEncoding::kDateTime;

  Result result{
      {.all_partitions = nodes.size(), .first_kept_day = absl::FormatCivilTime(first_kept)}};
  result.deleted = {{kept_whole, false}, {today_, false}};
  std::vector<std::pair<absl::CivilDay, std::string>> going;
  for (const auto& [id, count] : nodes) {
    const std::optional<absl::CivilDay> last = LastDayOf(table, id);
    if (last && *last < kFarDay && (*last < first_kept || *last >= kept_whole))
      result.deleted.emplace_back(*last, *last < first_kept);
    if (!last) {
      ++result.expiry.undated_partitions;
      result.may_overflow |= can_overflow;
    } else if (*last < first_kept) {
      going.emplace_back(*last, id);
      result.expiry.keeper_nodes += count;
    } else if (can_overflow && *last + days > kLastTtlDay) {
      result.may_overflow = true;
    }
  }
  std::ranges::sort(going);
  if (!nodes.empty()) {
    const bool none_dated = result.expiry.undated_partitions == nodes.size() &&
                            nodes.begin()->first.size() != kHashDigits;
    const bool all_ancient = going.size() == nodes.size() && going.back().first < kFirstHeldDay;
    result.ids_deny_days = all_ancient || (none_dated && !HasDateType(*table.column()));
  }
  result.expiry.partitions.reserve(going.size());
  for (auto& [day, id] : going) result.expiry.partitions.push_back(std::move(id));
  return result;
}

}  // namespace zkch::lifecycle
