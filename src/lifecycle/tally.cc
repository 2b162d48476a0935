#include "lifecycle/tally.h"

#include <absl/hash/hash.h>
#include <absl/time/clock.h>

#include <algorithm>
#include <bit>

#include "base/status.h"
#include "lifecycle/analysts.h"

namespace zkch::lifecycle {
namespace {

constexpr size_t kSampleBudget = size_t{48} << 20;
constexpr size_t kMaxUnresolved = 1000;
constexpr size_t kMaxNameBytes = 300;
constexpr size_t kBadRowsShown = 20;
constexpr uint64_t kRowsPerCheckpoint = 4096;
constexpr int64_t kExactLookbacks = 400;

int32_t LookbackBin(int64_t days) {
  const auto value = static_cast<uint32_t>(std::min<int64_t>(days, 1 << 24));
  if (value <= kExactLookbacks) return static_cast<int32_t>(value);
  return static_cast<int32_t>(value | ((std::bit_floor(value) >> 5) - 1));
}

struct DayCounts {
  uint64_t rows = 0;
  uint64_t reads = 0;
  uint64_t repeats = 0;
  uint64_t not_reads = 0;
  uint64_t never_started = 0;
  uint64_t unparsed = 0;
};

class Tallier {
 public:
  Tallier(const LifecycleOptions& options, const absl::TimeZone& zone, size_t table_count,
          ReadFinder& finder, const Control& control)
      : options_(options), zone_(zone), finder_(finder), control_(control) {
    result_.tables.resize(table_count);
    summary_.first = absl::InfiniteFuture();
    summary_.last = absl::InfinitePast();
    summary_.window_days = absl::Ceil(options.window, absl::Hours(24)) / absl::Hours(24);
    const size_t samples = (table_count + 1) * (static_cast<size_t>(summary_.window_days) + 8 +
                                                kMaxUnboundedGroups / 2);
    sample_bytes_ = std::clamp<size_t>(kSampleBudget / samples, 100, 4000);
  }

  absl::Status Add(const LogRow& row, bool repeat, Reads reads) {
    ZKCH_RETURN_IF_ERROR(CountRow());
    summary_.first = std::min(summary_.first, row.time);
    absl::Time& newest = newest_by_file_.try_emplace(row.file, row.time).first->second;
    newest = std::max(newest, row.time);
    if (row.time > summary_.last) {
      summary_.last = row.time;
      window_from_ = absl::ToCivilDay(row.time - options_.window, zone_);
    }
    const absl::CivilDay day = absl::ToCivilDay(row.time, zone_);
    DayCounts& counts = days_[day];
    ++counts.rows;
    if (row.event == Event::kFailedBeforeStart) {
      ++counts.never_started;
      return absl::OkStatus();
    }
    if (row.secondary && followed_.Contains(IdKey(row.initial_id))) {
      // It reaches another table than its origin did if the definition between them is out of date.
      std::erase_if(reads.tables, [&](const auto& use) {
        return followed_.Contains(IdKey(row.initial_id, use.first));
      });
      reads.is_read = !reads.tables.empty();
      repeat |= !reads.is_read;
    }
    counts.repeats += repeat ? 1 : 0;
    if (!repeat) {
      ++(reads.is_read ? counts.reads : counts.not_reads);
      counts.unparsed += reads.unparsed ? 1 : 0;
      for (const ObjectName& name : reads.unresolved) AddUnresolved(ToString(name), day);
    }
    if (!reads.is_read) return absl::OkStatus();
    if (!row.secondary && !row.id.empty()) {
      reads.followed() ? static_cast<void>(followed_.Insert(IdKey(row.id)))
                       : followed_.Erase(IdKey(row.id));
      for (const size_t table : reads.reached) followed_.Insert(IdKey(row.id, table));
    }
    result_.lacks_database |= row.database.empty();
    result_.cut_unlisted |= reads.cut && row.tables.empty();
    AddUses(row, reads, day, repeat);
    return absl::OkStatus();
  }

  absl::Status AddBad(size_t file, uint64_t line, std::string_view text,
                      const std::string& problem) {
    if (++summary_.bad_rows <= kBadRowsShown) summary_.bad_row_samples.push_back(problem);
    // Its text is not kept: without its quoting, secrets cannot be told.
    const auto sample = std::make_shared<Sample>(Sample{file, line});
    for (const size_t index : finder_.MentionedIn(text)) {
      if (result_.tables[index].bad_rows++ == 0) result_.tables[index].bad_row = sample;
    }
    return CountRow();
  }

  LogTally Finish() && {
    summary_.window_from = absl::FormatCivilTime(window_from_);
    summary_.window_to = absl::FormatCivilTime(days_.rbegin()->first);
    std::optional<absl::CivilDay> previous;
    for (const auto& [day, counts] : days_) {
      for (absl::CivilDay gap = std::max(previous.value_or(day) + 1, window_from_);
           previous && gap < day; ++gap) {
        summary_.missing_days.push_back(absl::FormatCivilTime(gap));
      }
      previous = day;
      if (day < window_from_) {
        summary_.before_window += counts.rows;
        continue;
      }
      ++summary_.days_covered;
      summary_.reads += counts.reads;
      summary_.repeats += counts.repeats;
      summary_.not_reads += counts.not_reads;
      summary_.never_started += counts.never_started;
      summary_.unparsed += counts.unparsed;
    }
    for (const auto& [file, newest] : newest_by_file_) {
      if (absl::ToCivilDay(newest, zone_) < window_from_)
        result_.stale_files.push_back(options_.query_logs[file]);
    }
    for (TableTally& table : result_.tables) {
      FoldEarlier(table);
      for (const auto& [day, uses] : std::exchange(table.days, {})) table.window.Add(uses);
    }
    for (const auto& [name, days] : unresolved_) {
      uint64_t queries = 0;
      for (auto day = days.lower_bound(window_from_); day != days.end(); ++day)
        queries += day->second;
      if (queries > 0) result_.unresolved.push_back({name, queries});
    }
    std::ranges::stable_sort(result_.unresolved, std::greater<>(), &UnresolvedName::queries);
    return std::move(result_);
  }

 private:
  static uint64_t IdKey(std::string_view id, size_t table = SIZE_MAX) {
    return absl::Hash<std::pair<std::string_view, size_t>>()({id, table});
  }

  absl::Status CountRow() {
    if (++summary_.rows % kRowsPerCheckpoint != 0) return absl::OkStatus();
    return control_.Checkpoint("reading queries", summary_.rows);
  }

  void FoldEarlier(TableTally& table) const {
    while (!table.days.empty() && table.days.begin()->first < window_from_) {
      table.earlier.Add(table.days.begin()->second);
      table.days.erase(table.days.begin());
      std::erase_if(table.unbounded, [&](const auto& entry) {
        return entry.second.queries.rbegin()->first < window_from_;
      });
      for (auto& [key, group] : table.unbounded)
        group.queries.erase(group.queries.begin(), group.queries.lower_bound(window_from_));
    }
  }

  bool IsSetAside(const LogRow& row, const Reads& reads) const {
    return std::ranges::count(options_.set_aside_users, row.user) > 0 ||
           std::ranges::count(options_.set_aside_queries, reads.fingerprint) > 0;
  }

  // Null if the table has too many. Those that still stand in the way take the place of others.
  static UnboundedGroup* GroupOf(TableTally& table, const LogRow& row, const Reads& reads,
                                 bool set_aside) {
    const std::pair key(std::string(row.user.substr(0, kMaxNameBytes)), reads.fingerprint);
    if (table.unbounded.size() >= kMaxUnboundedGroups && !table.unbounded.contains(key)) {
      const auto other = std::ranges::find_if(
          table.unbounded, [](const auto& entry) { return entry.second.set_aside; });
      if (set_aside || other == table.unbounded.end()) return nullptr;
      table.unbounded.erase(other);
    }
    return &table.unbounded.try_emplace(key, UnboundedGroup{.set_aside = set_aside}).first->second;
  }

  void AddUnresolved(std::string name, absl::CivilDay day) {
    if (day < window_from_) return;
    name.resize(std::min(name.size(), kMaxNameBytes));
    if (unresolved_.size() >= kMaxUnresolved && !unresolved_.contains(name)) {
      result_.more_unresolved = true;
      return;
    }
    std::map<absl::CivilDay, uint64_t>& days = unresolved_[name];
    ++days[day];
    days.erase(days.begin(), days.lower_bound(window_from_));
  }

  void AddUses(const LogRow& row, const Reads& reads, absl::CivilDay day, bool repeat) {
    std::shared_ptr<const Sample> kept;
    const auto sample = [&] {
      if (!kept) {
        kept = std::make_shared<Sample>(Sample{row.file, row.line, row.time,
                                               std::string(row.sql.substr(0, sample_bytes_)),
                                               row.sql.size() > sample_bytes_});
      }
      return kept;
    };
    for (const auto& [index, use] : reads.tables) {
      TableTally& table = result_.tables[index];
      FoldEarlier(table);
      Uses& uses = day < window_from_ ? table.earlier : table.days[day];
      const bool unbounded = use.doubt == Doubt::kUnbounded;
      const bool set_aside = unbounded && IsSetAside(row, reads);
      if (UnboundedGroup* group =
              unbounded && day >= window_from_ ? GroupOf(table, row, reads, set_aside) : nullptr) {
        if (!repeat || group->queries.empty()) ++group->queries[day];
        if (!group->newest || group->newest->time < row.time) group->newest = sample();
      }
      if (set_aside) {
        if (!repeat || uses.set_aside == 0) ++uses.set_aside;
      } else if (use.doubt) {
        const auto kind = static_cast<size_t>(*use.doubt);
        if (!repeat || uses.doubts[kind] == 0) ++uses.doubts[kind];
        DoubtExample& example = table.examples[kind];
        if (!example.query || example.query->time < row.time)
          example = {sample(), use.detail.substr(0, kMaxNameBytes)};
      }
      if (!repeat && (use.lookback || use.doubt != Doubt::kUnresolved))
        ++(row.secondary ? uses.secondary : uses.queries);
      if (!use.lookback) continue;
      uses.certain |= !reads.guessed;
      if (!repeat) ++uses.lookbacks[LookbackBin(*use.lookback)];
      uses.peak = std::max(uses.peak, use.peak_lookback);
      if (*use.lookback > uses.longest) {
        uses.longest = *use.lookback;
        uses.longest_query = sample();
      }
    }
  }

  const LifecycleOptions& options_;
  const absl::TimeZone zone_;
  ReadFinder& finder_;
  const Control& control_;
  LogTally result_;
  QueryLogSummary& summary_ = result_.summary;
  size_t sample_bytes_;
  absl::CivilDay window_from_;
  std::map<absl::CivilDay, DayCounts> days_;
  std::map<std::string, std::map<absl::CivilDay, uint64_t>> unresolved_;
  std::map<size_t, absl::Time> newest_by_file_;
  // Ids of the queries that were followed to their end, alone and with each table reached.
  RecentKeys followed_{800'000};
};

}  // namespace

void Uses::Add(const Uses& other) {
  queries += other.queries;
  secondary += other.secondary;
  certain |= other.certain;
  set_aside += other.set_aside;
  for (const auto& [days, count] : other.lookbacks) lookbacks[days] += count;
  if (other.longest > longest) longest_query = other.longest_query;
  longest = std::max(longest, other.longest);
  peak = std::max(peak, other.peak);
  for (size_t i = 0; i < kDoubts; ++i) doubts[i] += other.doubts[i];
}

int64_t Uses::Percentile99() const {
  uint64_t total = 0;
  for (const auto& [days, count] : lookbacks) total += count;
  uint64_t below = 0;
  for (const auto& [days, count] : lookbacks) {
    below += count;
    if (below * 100 >= total * 99) return std::min<int64_t>(days, longest);
  }
  return longest;
}

absl::StatusOr<LogTally> TallyLogs(const LifecycleOptions& options, const absl::TimeZone& zone,
                                   absl::Time now, size_t table_count, ReadFinder& finder,
                                   const Control& control, const LogStreams& streams) {
  Tallier tallier(options, zone, table_count, finder, control);
  Analysts analysts(finder, std::bind_front(&Tallier::Add, &tallier));
  const absl::Time latest = std::max(now, absl::Now()) + absl::Hours(48);
  for (size_t file = 0; file < options.query_logs.size(); ++file) {
    ZKCH_RETURN_IF_ERROR(
        ReadQueryLog(options.query_logs[file], file, zone, latest,
                     {[&](const LogRow& row) { return analysts.Add(row); },
                      [&](uint64_t line, std::string_view text, const std::string& problem) {
                        return tallier.AddBad(file, line, text, problem);
                      }},
                     streams));
  }
  ZKCH_RETURN_IF_ERROR(analysts.Flush());
  return std::move(tallier).Finish();
}

}  // namespace zkch::lifecycle
