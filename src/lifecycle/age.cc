#include "lifecycle/age.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "sql/outline.h"
#include "sql/ranges/row.h"

namespace zkch::lifecycle {
namespace {

using ranges_internal::SampleRow;

constexpr absl::CivilDay kSampledDay(2024, 3, 15);
// Counting from the start of a month, or in months, makes ages differ by up to this.
constexpr int64_t kWidestAgeSpread = 35;

std::string ColumnInSql(const std::string& name) {
  // Bare, these would be read as a value or as the start of an expression.
  const bool special = IsOneOf(
      Lower(name), {"null", "true", "false", "inf", "infinity", "nan", "not", "case", "interval",
                    "select", "with", "from", "distinct", "all", "exists", "remove"});
  return special ? "`" + name + "`" : SqlIdentifier(name);
}

int64_t DayNumber(absl::CivilDay day) { return day - absl::CivilDay(1970); }

std::string DateInSql(absl::CivilDay day, bool timed) {
  return timed ? fmt::format("toDateTime({})", DayNumber(day) * ranges_internal::kDaySeconds)
               : fmt::format("toDate('{}')", absl::FormatCivilTime(day));
}

// The innermost call that gives a date or a time which differs between the two rows.
const SyntaxNode* FirstDateIn(const SyntaxNode& node, const SampleRow& a, const SampleRow& b) {
  for (const SyntaxNode& child : node.children) {
    if (const SyntaxNode* found = FirstDateIn(child, a, b)) return found;
  }
  const std::optional<absl::Time> time = a.TimeOf(node);
  return time && time != b.TimeOf(node) ? &node : nullptr;
}

// The least and the greatest age at which rows expire.
class AgeSpan {
 public:
  AgeSpan(const Relation& table, const absl::TimeZone& zone, const SyntaxNode& rule, bool in_days)
      : table_(table), zone_(zone), rule_(rule), in_days_(in_days) {}

  // Early in the day, but after the hours in which clocks change.
  bool Add(absl::CivilDay first, int count, int step) {
    for (int64_t i = 0; i < count; ++i) {
      const SampleRow row(table_, zone_, absl::CivilHour(first + i * step) + 4, in_days_);
      const std::optional<absl::Time> due = row.TimeOf(rule_);
      if (!due) return false;
      const int64_t days = (*due - row.time() + absl::Hours(5)) / absl::Hours(24);
      least = std::min(least, days);
      greatest = std::max(greatest, days);
    }
    return least >= 0 && greatest - least <= kWidestAgeSpread;
  }

  int64_t least = INT64_MAX;
  int64_t greatest = INT64_MIN;

 private:
  const Relation& table_;
  const absl::TimeZone& zone_;
  const SyntaxNode& rule_;
  bool in_days_;
};

}  // namespace

bool HasDateType(const PartitionColumn& column) {
  return column.encoding == DayEncoding::kDate || column.encoding == DayEncoding::kDate32 ||
         column.encoding == DayEncoding::kDateTime || column.encoding == DayEncoding::kDateTime64;
}

RowAge::RowAge(const KnownTable& table, const absl::TimeZone& server_zone)
    : table_(table),
      column_(*table.column()),
      server_zone_(server_zone),
      timed_(ranges_internal::HasTimeOfDay(column_.encoding)) {
  const bool text = column_.encoding == DayEncoding::kDashedString ||
                    column_.encoding == DayEncoding::kCompactString;
  // Only the ids of a bare key show that no time of day follows the day in a String.
  days_may_differ_ = zone() != server_zone_ || (text && !KeyIsBare(table));
  if (!HasDateType(column_)) FindDateInKey();
}

absl::TimeZone RowAge::zone() const {
  return column_.time_zone.empty() ? server_zone_ : table_.relation->definition().axis.zone.zone();
}

void RowAge::FindDateInKey() {
  const Relation& relation = *table_.relation;
  const SampleRow early(relation, server_zone_, kSampledDay);
  const SampleRow late(relation, server_zone_, absl::CivilSecond(kSampledDay + 1) - 1);
  const SyntaxNode* date = FirstDateIn(relation.definition().tree->root(), early,
                                       SampleRow(relation, server_zone_, kSampledDay + 800));
  if (date == nullptr) return;
  const std::string text = relation.definition().text.substr(date->begin, date->end - date->begin);
  const absl::CivilDay first = absl::ToCivilDay(*early.TimeOf(*date), server_zone_);
  const absl::CivilDay last =
      absl::ToCivilDay(late.TimeOf(*date).value_or(absl::UnixEpoch()), server_zone_);
  // Another time zone moves it by a day. More is a rounding or a shift, which no age should have.
  if (Printable(text) != text || first < kSampledDay - 1 || last > kSampledDay + 1) return;
  date_in_key_ = text;
  timed_ = early.Evaluate(*date).is_time();
  days_may_differ_ |= first != kSampledDay || last != kSampledDay;
}

// The moment from which a row's age counts. A value that is no day must not pass for 1970, and one
// that stands for "never" must not overflow into the past, so both become a day far ahead.
std::string RowAge::Origin(bool cap) const {
  const std::string far = DateInSql(kFarDay, timed_);
  const auto held = [&](const std::string& value, const std::string& from, const std::string& to,
                        const std::string& then, const std::string& otherwise) {
    return fmt::format("CAST(if({} BETWEEN {} AND {}, {}, {}), '{}')", value, from, to, then,
                       otherwise, timed_ ? "DateTime" : "Date");
  };
  if (!date_in_key_.empty())
    return held(date_in_key_, DateInSql(kFirstHeldDay, timed_), far, date_in_key_, far);

  std::string name = ColumnInSql(column_.name);
  const std::optional<uint8_t> scale = ranges_internal::UnixScale(column_.encoding);
  if (scale || column_.encoding == DayEncoding::kUnixDays) {
    const std::string zeros(scale.value_or(0), '0');
    const auto number = [&](absl::CivilDay day) {
      return std::to_string(DayNumber(day) * (scale ? ranges_internal::kDaySeconds : 1));
    };
    return held(name, number(kFirstHeldDay) + zeros, number(kFarDay) + zeros,
                zeros.empty() ? name : fmt::format("intDiv({}, 1{})", name, zeros),
                number(kFarDay));
  }
  // Functions pass this wrapper on to their result, and a TTL may not have it.
  if (constexpr std::string_view kWrapper = "LowCardinality(";
      table_.column_type.starts_with(kWrapper)) {
    const std::string inner = table_.column_type.substr(kWrapper.size());
    name = fmt::format("CAST({}, {})", name, SqlString(inner.substr(0, inner.size() - 1)));
  }
  const bool spelled = !HasDateType(column_);
  // A month of 99 gives 1970, not NULL.
  if (spelled) name = fmt::format("nullIf(toDateOrNull(toString({})), toDate(0))", name);
  if (spelled || column_.nullable) name = fmt::format("ifNull({}, {})", name, far);
  return spelled || cap ? fmt::format("least({}, {})", name, far) : name;
}

int64_t RowAge::DaysPerValue() const {
  const std::optional<Relation>& source = table_.relation->definition().source;
  int64_t longest = 1;
  int64_t run = 0;
  ranges_internal::Value last;
  for (absl::CivilDay day(2024); source && day < absl::CivilDay(2026); ++day) {
    const ranges_internal::Value value = SampleRow(*source, server_zone_, absl::CivilHour(day) + 12)
                                             .Evaluate(source->definition().tree->root());
    run = Order(value, last) == 0 ? run + 1 : 1;
    longest = std::max(longest, run);
    last = value;
  }
  return longest;
}

std::string RowAge::Rule(int64_t days, bool cap) const {
  return fmt::format("{} + INTERVAL {} DAY", Origin(cap), days);
}

std::optional<int64_t> RowAge::DaysKeptBy(std::string_view rule) const {
  const absl::StatusOr<SyntaxTree> tree = ParseExpression(rule);
  if (!tree.ok()) return std::nullopt;
  const Relation& own = *table_.relation;
  const Relation source = own.definition().source.value_or(own);
  // It may count from either column, and was written for one of the units.
  for (const Relation* table : {&own, &source}) {
    for (const bool in_days : {false, true}) {
      AgeSpan ages(*table, server_zone_, tree->root(), in_days);
      if (!ages.Add(absl::CivilDay(2015, 1, 1), 22, 401) || !ages.Add(kSampledDay, 62, 1)) continue;
      // The shortest of several months may be in any part of a leap year's cycle.
      if (ages.least == ages.greatest || ages.Add(kSampledDay, 1461, 1)) return ages.least;
    }
  }
  return std::nullopt;
}

std::optional<absl::CivilDay> RowAge::FindMismatch(
    std::string_view rule, absl::Time now,
    const std::vector<std::pair<absl::CivilDay, bool>>& deleted) const {
  const absl::StatusOr<SyntaxTree> tree = ParseExpression(rule);
  for (const auto& [day, expected] : deleted) {
    for (const bool in_days : {false, column_.days_or_seconds}) {
      const SampleRow row(*table_.relation, server_zone_, absl::CivilHour(day) + 12, in_days);
      const std::optional<absl::Time> due = tree.ok() ? row.TimeOf(tree->root()) : std::nullopt;
      if (!due || (*due <= now) != expected) return day;
    }
  }
  return std::nullopt;
}

}  // namespace zkch::lifecycle
