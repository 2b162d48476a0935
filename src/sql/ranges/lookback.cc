#include "sql/ranges/lookback.h"

#include <absl/hash/hash.h>

#include <algorithm>

#include "base/status.h"
#include "sql/ranges/analyzer.h"
#include "sql/ranges/results.h"

namespace zkch::ranges_internal {
namespace {

using Reach = LookbackFinder::Reach;

struct Years {
  int before;  // The start of the year in which the query ran.
  int after;
};

// Six years hold a leap year, and one of 53 weeks. Some are in the past, where a date that the
// query writes out cannot hide a bound that moves.
constexpr Years kCalendarYears{.before = 2, .after = 4};
constexpr Years kNoYears{.before = 0, .after = 0};
// Enough for the clocks to change both ways.
constexpr Years kSeasons{.before = 1, .after = 1};
// A first day that is still the same this much later does not come from the clock.
constexpr int kYearsUntilFixed = 31;
// In evaluated steps; some ten seconds. A query that needs more counts as unbounded.
constexpr size_t kMaxSweepWork = 300'000'000;
constexpr size_t kMaxRememberedReads = 200'000;

// Analyses one query at many times.
class Sweep {
 public:
  Sweep(const SyntaxNode& query, const RelationLookup& lookup, const RangeOptions& options,
        const Walked& logged)
      : query_(query),
        lookup_(lookup),
        options_(options),
        hourly_(logged.clock.hourly),
        reaches_(logged.ranges.tables.size()),
        fixed_(reaches_.size()) {}

  std::vector<Reach> Over(absl::CivilYear year, Years years) && {
    const std::vector<DayRange> far = At(absl::CivilDay(year + kYearsUntilFixed));
    for (size_t i = 0; i < far.size(); ++i) fixed_[i] = far[i].from;
    // By then a bound that moves has passed any date that the query writes out.
    Measure(absl::CivilDay(year + kYearsUntilFixed - 1));
    const absl::CivilDay end(year + years.after);
    std::vector<DayRange> last;
    for (absl::CivilDay day(year - years.before); day < end && work_ < kMaxSweepWork; ++day)
      last = Measure(day);
    // A period that has begun is followed to its end.
    const absl::CivilDay limit(year + kYearsUntilFixed);
    for (absl::CivilDay day = end; day < limit && work_ < kMaxSweepWork && AnyMoves(last); ++day) {
      const std::vector<DayRange> next = Measure(day);
      for (size_t i = 0; i < last.size(); ++i) {
        if (next[i].from != last[i].from) last[i].from.reset();
      }
    }
    for (Reach& reach : reaches_) reach.unbounded |= work_ >= kMaxSweepWork;
    return std::move(reaches_);
  }

 private:
  bool AnyMoves(const std::vector<DayRange>& days) const {
    for (size_t i = 0; i < days.size(); ++i) {
      if (days[i].from && days[i].from != fixed_[i]) return true;
    }
    return false;
  }

  std::vector<DayRange> At(absl::CivilHour hour) {
    options_.now = absl::FromCivil(hour, options_.time_zone);
    const std::optional<Walked> walked = WalkQuery(query_, lookup_, options_);
    std::vector<DayRange> days(reaches_.size());
    if (!walked || walked->ranges.tables.size() != days.size()) return days;
    work_ += walked->work;
    for (size_t i = 0; i < days.size(); ++i) days[i] = walked->ranges.tables[i].days;
    return days;
  }

  // A bound that rises with the clock is furthest back as the day begins. Returns those ranges.
  std::vector<DayRange> Measure(absl::CivilDay day) {
    const absl::CivilHour midnight(day);
    std::vector<DayRange> days = At(midnight);
    const auto open = [](const DayRange& range) { return !range.empty && !range.from; };
    if (!hourly_ && options_.time_zone != absl::UTCTimeZone() && std::ranges::any_of(days, open)) {
      // Where the clocks change at midnight, a time that they skip is not understood.
      const std::vector<DayRange> later = At(midnight + 3);
      for (size_t i = 0; i < days.size(); ++i) {
        if (open(days[i])) days[i] = later[i];
      }
    }
    Add(day, days);
    for (int hour = 1; hourly_ && hour < 24; ++hour) Add(day, At(midnight + hour));
    return days;
  }

  void Add(absl::CivilDay day, const std::vector<DayRange>& days) {
    for (size_t i = 0; i < days.size(); ++i) {
      Reach& reach = reaches_[i];
      if (days[i].empty) continue;
      if (!days[i].from) {
        reach.unbounded = true;
      } else if (days[i].from == fixed_[i]) {
        reach.fixed_day = fixed_[i];
      } else {
        reach.days = std::max(reach.days.value_or(0), day - *days[i].from);
      }
    }
  }

  const SyntaxNode& query_;
  const RelationLookup& lookup_;
  RangeOptions options_;
  const bool hourly_;
  std::vector<Reach> reaches_;
  std::vector<std::optional<absl::CivilDay>> fixed_;
  size_t work_ = 0;
};

}  // namespace

std::vector<Reach> LookbackFinder::Remembered(uint64_t key,
                                              const std::function<std::vector<Reach>()>& compute) {
  std::unique_lock lock(mutex_);
  if (const auto found = reaches_.find(key); found != reaches_.end()) return found->second;
  lock.unlock();
  std::vector<Reach> reaches = compute();
  lock.lock();
  remembered_reads_ += 1 + reaches.size();
  if (remembered_reads_ > kMaxRememberedReads) {
    reaches_.clear();
    remembered_reads_ = 0;
  }
  return reaches_[key] = std::move(reaches);
}

absl::StatusOr<Lookbacks> LookbackFinder::Find(std::string_view sql, const RelationLookup& lookup,
                                               const RangeOptions& options) {
  ZKCH_ASSIGN_OR_RETURN(const SyntaxTree tree, ParseSelect(sql));
  std::optional<Walked> walked = WalkQuery(tree.root(), lookup, options);
  if (!walked) return NestedTooDeeply();
  const absl::CivilDay today = absl::ToCivilDay(options.now, options.time_zone);
  const std::vector<TableRead>& reads = walked->ranges.tables;
  const ClockUse& clock = walked->clock;
  std::vector<Reach> reaches;
  if (clock.used) {
    const Years if_even = exact_ ? kSeasons : kNoYears;
    reaches = Remembered(absl::HashOf(clock.digest, clock.uneven, reads.size(), today.year()), [&] {
      return Sweep(tree.root(), lookup, options, *walked)
          .Over(absl::CivilYear(today), clock.uneven ? kCalendarYears : if_even);
    });
  }
  Lookbacks result;
  for (size_t i = 0; i < reaches.size(); ++i) {
    const auto& [days, fixed_day, unbounded] = reaches[i];
    if (!days && !fixed_day && !unbounded) continue;
    Peak& peak = result.peaks[reads[i].name];
    peak.days = std::max({peak.days, days.value_or(0), today - fixed_day.value_or(today)});
    peak.unbounded |= unbounded;
  }
  Tidy(walked->ranges);
  result.ranges = std::move(walked->ranges);
  return result;
}

}  // namespace zkch::ranges_internal
