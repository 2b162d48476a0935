#include "report/lifecycle_words.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "zkch/model/duration.h"

namespace zkch::retention_words {

std::vector<const TableAdvice*> TablesThatAre(const Lifecycle& lifecycle, Retention status) {
  std::vector<const TableAdvice*> tables;
  for (const TableAdvice& table : lifecycle.tables) {
    if (table.status == status) tables.push_back(&table);
  }
  return tables;
}

std::string Coverage(const Lifecycle& lifecycle) {
  const QueryLogSummary& log = lifecycle.log;
  return fmt::format("The log covers {} of the window, which is {} to {} ({}).",
                     Count(static_cast<uint64_t>(log.days_covered), "day"), log.window_from,
                     log.window_to, lifecycle.timezone);
}

std::string BeforeRunning(const Lifecycle& lifecycle) {
  const QueryLogSummary& log = lifecycle.log;
  std::string text = "MODIFY TTL starts deleting at once, on every replica, and cannot be undone.";
  if (log.days_covered < log.window_days) {
    text += fmt::format(" The log covers only {} of the window's {} days.", log.days_covered,
                        log.window_days);
  }
  if (lifecycle.now - log.last > absl::Hours(48))
    text += fmt::format(" The log is {} old.", FormatAge(lifecycle.now - log.last));
  return text;
}

std::string RowCounts(const QueryLogSummary& log) {
  std::vector<std::string> counts{Count(log.reads, "read")};
  if (log.unparsed > 0) counts[0] += fmt::format(" ({} unparsed)", log.unparsed);
  const auto add = [&](uint64_t count, std::string_view one, std::string_view many) {
    if (count > 0) counts.push_back(Count(count, one, many));
  };
  add(log.not_reads, "other statement", "other statements");
  add(log.repeats, "repeat", "repeats");
  add(log.never_started, "that never started", "that never started");
  add(log.before_window, "before the window", "before the window");
  add(log.bad_rows, "bad row", "bad rows");
  return fmt::format("{}, from {} to {}: {}.", Count(log.rows, "row"), FormatUtc(log.first),
                     FormatUtc(log.last), Join(counts));
}

std::string QueryCount(const TableAdvice& table) {
  if (table.secondary_queries == 0) return std::to_string(table.queries);
  return fmt::format("{} (+{} secondary)", table.queries, table.secondary_queries);
}

std::string InDays(const std::optional<int64_t>& days) {
  return days ? fmt::format("{}d", *days) : "-";
}

std::string LongestLookback(const TableAdvice& table) {
  const auto has = [&](std::string_view kind) {
    return std::ranges::count(table.obstacles, kind, &Obstacle::kind) > 0;
  };
  if (has("unbounded-query")) return "unbounded";
  if (has("unparsed-query") || has("hidden-read")) return "unknown";
  return InDays(table.longest_lookback_days);
}

std::string Outcome(const TableAdvice& table) {
  if (table.status == Retention::kAdvised) return "set a TTL of " + InDays(table.retention_days);
  if (table.status == Retention::kKeep) return "leave its TTL";
  return table.obstacles.empty() ? "none" : "none: " + table.obstacles[0].kind;
}

std::string WhatGoes(const Expiry& expiry) {
  std::string text = "rows before " + expiry.first_kept_day;
  if (expiry.undated_partitions < expiry.all_partitions) {
    text += fmt::format(": {} of {}", expiry.partitions.size(),
                        Count(expiry.all_partitions, "partition"));
    // Hashes would tell a reader nothing.
    if (!expiry.partitions.empty() && expiry.partitions[0].size() < 32) {
      text += expiry.partitions.size() == 1
                  ? fmt::format(" ({})", expiry.partitions[0])
                  : fmt::format(" ({} to {})", expiry.partitions[0], expiry.partitions.back());
    }
    text += ", " + Count(expiry.keeper_nodes, "Keeper node");
  }
  if (expiry.undated_partitions > 0) {
    text += fmt::format("; the days of {} cannot be told from Keeper",
                        Count(expiry.undated_partitions, "partition"));
  }
  return text;
}

std::string Senders(const UnboundedQueries& group) {
  return fmt::format("{} by {}, fingerprint {}{}", Count(group.queries, "query", "queries"),
                     group.user.empty() ? "a user that the log does not name" : group.user,
                     group.fingerprint, group.set_aside ? ", set aside" : "");
}

std::string WithoutThem(const AdviceWithout& advice) {
  switch (advice.status) {
    case Retention::kAdvised:
      return fmt::format(
          "Without the unbounded queries, the advice would be a TTL of {}, which deletes {}. If "
          "they may lose those rows, give --set-aside-query FINGERPRINT or --set-aside-user USER.",
          InDays(advice.retention_days), WhatGoes(*advice.expiry));
    case Retention::kKeep:
      return "Without the unbounded queries, its TTL would be short enough already.";
    case Retention::kUnread:
      return "Without the unbounded queries, nothing would read it, and it would get no advice.";
    case Retention::kWithheld:
      break;
  }
  return fmt::format("Without the unbounded queries, it would still get no advice: {}.",
                     advice.obstacles.at(0).kind);
}

std::string Whence(const LoggedQuery& query) {
  return fmt::format("{}, line {}{}", query.file, query.line,
                     query.time ? ", " + FormatUtc(*query.time) : "");
}

}  // namespace zkch::retention_words
