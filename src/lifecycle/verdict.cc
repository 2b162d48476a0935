#include "lifecycle/verdict.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "lifecycle/ttl.h"
#include "sql/ranges/axis.h"
#include "zkch/sql/secrets.h"

namespace zkch::lifecycle {
namespace {

// Beyond this, the day that stands for "never" in a TTL expression would overflow.
constexpr int64_t kLongestRetention = int64_t{6} * 365;
constexpr int64_t kLongestPlainRetention = int64_t{30} * 365;

LoggedQuery Shown(const Sample& sample, const LifecycleOptions& options) {
  return {options.query_logs[sample.file], sample.line, sample.time,
          MaskSecrets(sample.text) + (sample.shortened ? "..." : "")};
}

Obstacle FromDoubt(Doubt doubt, uint64_t count, const std::string& detail,
                   const KnownTable& table) {
  const std::string queries = Count(count, "query", "queries");
  switch (doubt) {
    case Doubt::kUnbounded:
      return {
          "unbounded-query",
          fmt::format("No lower bound on {} was found in {}.{}", table.column()->name, queries,
                      table.column()->days_or_seconds
                          ? " Its key takes both days and seconds, so a bound has to hold for both."
                          : "")};
    case Doubt::kUnparsed:
      return {"unparsed-query", fmt::format("What {} read of it is not known. {} {}.", queries,
                                            count == 1 ? "The query" : "The newest", detail)};
    case Doubt::kHidden:
      return {"hidden-read", fmt::format("The log lists it for {} that may reach it through a view "
                                         "that is not known. Give an --inventory.",
                                         queries)};
    case Doubt::kUnresolved:
      break;
  }
  return {"unresolved-name",
          fmt::format("{} is not known, is named like a front for it, and was read by {}. Give an "
                      "--inventory.",
                      detail, queries)};
}

void AddLogObstacles(const KnownTable& table, const TableTally& tally,
                     const LifecycleOptions& options, TableAdvice& advice) {
  for (size_t i = 0; i < kDoubts; ++i) {
    const auto doubt = static_cast<Doubt>(i);
    if (tally.window.doubts[i] == 0) continue;
    if (doubt == Doubt::kUnbounded && table.column() == nullptr) continue;
    const DoubtExample& example = tally.examples[i];
    advice.obstacles.push_back(FromDoubt(doubt, tally.window.doubts[i], example.detail, table));
    advice.obstacles.back().query = Shown(*example.query, options);
  }
  if (tally.bad_rows > 0) {
    advice.obstacles.push_back(
        {"bad-row",
         fmt::format("It may be read in {} of the log.", Count(tally.bad_rows, "bad row")),
         Shown(*tally.bad_row, options)});
  }
}

void AddUnbounded(const TableTally& tally, const LifecycleOptions& options, TableAdvice& advice) {
  for (const auto& [key, group] : tally.unbounded) {
    uint64_t queries = 0;
    for (const auto& [day, count] : group.queries) queries += count;
    advice.unbounded.push_back(
        {key.first, key.second, queries, Shown(*group.newest, options), group.set_aside});
  }
  std::ranges::stable_sort(advice.unbounded, std::greater<>(), &UnboundedQueries::queries);
  advice.set_aside_queries = tally.window.set_aside;
  if (advice.set_aside_queries == 0) return;
  advice.notes.push_back(
      fmt::format("You set aside {} without a lower bound. A TTL takes rows from such queries.",
                  Count(advice.set_aside_queries, "query", "queries")));
}

int64_t RetentionFor(int64_t lookback, const RowAge& age, const LifecycleOptions& options) {
  const absl::Duration day = absl::Hours(24);
  const int64_t least_margin = age.days_may_differ() ? 2 : 1;
  return lookback + (options.margin ? std::max(least_margin, absl::Ceil(*options.margin, day) / day)
                                    : std::max<int64_t>(7, (lookback + 3) / 4));
}

// The log that was given shows these, though the window that was asked for leaves them out.
void NoteEarlierReads(const Uses& earlier, TableAdvice& advice) {
  const uint64_t open = std::accumulate(earlier.doubts.begin(), earlier.doubts.end(), uint64_t{0});
  const int64_t longest = std::max(earlier.longest, earlier.peak);
  std::string what;
  if (advice.status == Retention::kUnread && earlier.queries + earlier.secondary > 0) {
    what = "it was read by " + Count(earlier.queries + earlier.secondary, "query", "queries");
  } else if (advice.retention_days && open > 0) {
    what = Count(open, "query", "queries") + " could read all of it";
  } else if (advice.retention_days && longest >= *advice.retention_days) {
    what = fmt::format("a query looked back {} days, which this retention would break", longest);
  }
  if (!what.empty())
    advice.notes.push_back(fmt::format("Before the window, {}. Try a longer --window.", what));
}

}  // namespace

TableAdvice Weigh(const KnownTable& table, const TableTally& tally, const LifecycleOptions& options,
                  const absl::TimeZone& zone) {
  const Uses& uses = tally.window;
  TableAdvice advice{
      .name = table.name.table.empty() ? table.shards[0]->path : ToString(table.name),
      .partition_key = table.partition_key,
      .current_ttl = MaskSecrets(table.ttl),
      .status = Retention::kWithheld,
      .queries = uses.queries,
      .secondary_queries = uses.secondary,
      .obstacles = table.obstacles};
  for (const Table* shard : table.shards) {
    advice.paths.push_back(shard->path);
    for (const Replica& replica : shard->replicas)
      advice.parts += static_cast<uint64_t>(replica.part_count());
  }
  if (uses.longest >= 0) {
    advice.longest_lookback_days = uses.longest;
    advice.p99_lookback_days = uses.Percentile99();
    advice.longest_query = Shown(*uses.longest_query, options);
  }
  AddLogObstacles(table, tally, options, advice);
  if (table.column() != nullptr) AddUnbounded(tally, options, advice);
  const bool unread = uses.queries + uses.secondary <= advice.set_aside_queries &&
                      uses.longest < 0 &&
                      std::ranges::all_of(advice.obstacles, [](const Obstacle& obstacle) {
                        return obstacle.kind == "unresolved-name";
                      });
  if (unread) {
    advice.status = Retention::kUnread;
  } else if (table.relation && table.column() == nullptr) {
    advice.obstacles.push_back({"no-date-key", table.partition_key.empty()
                                                   ? "It is not partitioned."
                                                   : "Its partition key holds no day."});
  } else if (advice.obstacles.empty() && !uses.certain) {
    advice.obstacles.push_back(
        {"ambiguous-name",
         "Its only reads came through a name without a database, which fits several tables.",
         advice.longest_query});
  } else if (advice.obstacles.empty()) {
    advice.retention_days =
        RetentionFor(std::max(uses.longest, uses.peak), RowAge(table, zone), options);
    if (uses.peak > uses.longest) {
      advice.notes.push_back(fmt::format(
          "A query counts by the clock, and at other times looks back up to {} days.", uses.peak));
    }
  }
  NoteEarlierReads(tally.earlier, advice);
  return advice;
}

TableAdvice WeighWithoutUnbounded(const KnownTable& table, TableTally tally,
                                  const LifecycleOptions& options, const absl::TimeZone& zone) {
  tally.window.set_aside +=
      std::exchange(tally.window.doubts[static_cast<size_t>(Doubt::kUnbounded)], 0);
  return Weigh(table, tally, options, zone);
}

void Conclude(const KnownTable& table, const Cluster& cluster, ExpiryCounter& counter,
              TableAdvice& advice) {
  const PartitionColumn& column = *table.column();
  const auto withhold = [&](std::string kind, std::string reason) {
    advice.obstacles.push_back({std::move(kind), std::move(reason)});
  };
  const auto retract = [&](std::string kind, std::string reason) {
    withhold(std::move(kind), std::move(reason));
    advice.retention_days.reset();
  };
  const std::string unknown_unit = fmt::format(
      "The ids of its partitions do not confirm the unit in which {} counts time.", column.name);
  for (const Table* shard : table.shards) {
    if (const Gap* gap = cluster.FindGapIn(shard->path))
      return retract("incomplete-scan", fmt::format("{} could not be read.", gap->path));
    if (shard->active_replicas() == 0)
      advice.notes.push_back(fmt::format("{} has no active replica.", shard->path));
  }
  if (column.assumed && ranges_internal::UnixScale(column.encoding))
    return retract("unknown-unit", unknown_unit);
  const RowAge age(table, counter.zone());
  if (const int64_t period = std::max(age.DaysPerValue(), counter.DaysPerValue(table));
      period > 1) {
    *advice.retention_days += period - 1;
    advice.notes.push_back(fmt::format(
        "{} holds the first day of a period, so a new row can be {} days old by it. Those days "
        "are added.",
        column.name, period - 1));
  }
  const int64_t days = *advice.retention_days;
  const std::optional<CurrentTtl> current = ReadTtl(table, age);
  if (current && current->days && *current->days <= days) {
    advice.status = Retention::kKeep;
    if (*current->days <= advice.longest_lookback_days)
      advice.notes.emplace_back("A query asks for days that its TTL has already removed.");
    return;
  }
  auto [expiry, may_overflow, ids_deny_days, deleted] = counter.Count(table, age, days);
  if (column.assumed && expiry.undated_partitions > 0) {
    if (KeyIsBare(table) && expiry.undated_partitions == expiry.all_partitions)
      return retract("no-date-key", fmt::format("No value of {} is a day.", column.name));
    advice.notes.push_back(fmt::format(
        "{} is taken to hold days. Rows where it holds anything else are kept.", column.name));
  }
  if (ids_deny_days) return retract("unknown-unit", unknown_unit);
  if (expiry.all_partitions > 0 && expiry.partitions.size() == expiry.all_partitions)
    advice.notes.emplace_back("Every partition would go, and leave the table empty.");
  advice.expiry = std::move(expiry);
  if (table.old_syntax) {
    return withhold("old-syntax",
                    "A table made with the old MergeTree syntax takes no TTL. Its partitions can "
                    "only be dropped one by one.");
  }
  if (!current || (current->deletes && !current->days) || advice.current_ttl != table.ttl) {
    return withhold("existing-ttl",
                    fmt::format("Its TTL is not a plain age of {}, so replacing it could keep some "
                                "rows longer than it does now.",
                                column.name));
  }
  if (days > (may_overflow || column.nullable || !HasDateType(column) ? kLongestRetention
                                                                      : kLongestPlainRetention)) {
    return withhold("far-future",
                    fmt::format("Adding {} days to the latest values of {} could overflow, and "
                                "expire those rows at once.",
                                days, column.name));
  }
  const std::string rule = age.Rule(days, may_overflow);
  if (const std::optional<absl::CivilDay> day = age.FindMismatch(rule, cluster.now, deleted)) {
    advice.expiry.reset();
    return retract(
        "statement-differs",
        fmt::format("Computed for the rows of {}, the TTL that zkch would write does not "
                    "certainly do what the advice would say.",
                    absl::FormatCivilTime(*day)));
  }
  if (current->rolls_up)
    advice.notes.emplace_back("This also deletes the rows that its GROUP BY rule has rolled up.");
  if (current->conditional)
    advice.notes.emplace_back(
        "This also deletes the rows that its WHERE rule spares, or keeps longer.");
  advice.status = Retention::kAdvised;
  advice.statement = ModifyTtl(table, *current, rule);
  advice.run_on = WhereToRun(table);
}

}  // namespace zkch::lifecycle
