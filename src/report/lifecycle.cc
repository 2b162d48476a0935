#include "zkch/report/lifecycle.h"

#include "base/json.h"
#include "check/reasons_json.h"
#include "report/grid.h"
#include "report/lifecycle_words.h"

namespace zkch {
namespace retention_words {
namespace {

constexpr size_t kRowsUnfolded = 20;
constexpr size_t kGroupsUnfolded = 5;
constexpr size_t kQueryBytesUnfolded = 300;

class LifecycleText {
 public:
  LifecycleText(const Lifecycle& lifecycle, bool verbose)
      : lifecycle_(lifecycle), limit_(verbose ? SIZE_MAX : kRowsUnfolded), verbose_(verbose) {}

  std::string Render() {
    lines_.Add(0, "{}", Coverage(lifecycle_));
    lines_.Add(0, "{}", RowCounts(lifecycle_.log));
    MostRead();
    Details("Advice. " + BeforeRunning(lifecycle_), Retention::kAdvised);
    Details("Their TTL is already no longer than the advice would be:", Retention::kKeep);
    Details("No advice:", Retention::kWithheld);
    Unread();
    Unresolved();
    BadRows();
    lines_.AddReasons("Incomplete: these could not be read.", lifecycle_.gaps, limit_);
    Heading(lifecycle_.tables.empty() ? "Keeper holds no replicated table." : "Bear in mind:");
    for (const std::string& caveat : lifecycle_.caveats) lines_.Add(2, "- {}", caveat);
    return lines_.Take();
  }

 private:
  void Heading(std::string_view text) {
    lines_.Break();
    lines_.Add(0, "{}", text);
  }

  void Folded(size_t count) {
    if (count > limit_) lines_.Add(2, "... and {} more (--verbose lists them)", count - limit_);
  }

  void MostRead() {
    Grid grid({"TABLE",
               {"QUERIES", Grid::kRight},
               {"LONGEST", Grid::kRight},
               {"P99", Grid::kRight},
               "ADVICE"});
    size_t count = 0;
    for (const TableAdvice& table : lifecycle_.tables) {
      if (table.queries + table.secondary_queries == 0 || count++ >= limit_) continue;
      grid.Add({table.name, QueryCount(table), LongestLookback(table),
                InDays(table.p99_lookback_days), Outcome(table)});
    }
    if (count == 0) return;
    Heading("Most read, and how far back:");
    grid.WriteTo(lines_, 2);
    Folded(count);
  }

  void Query(size_t indent, const LoggedQuery& query) {
    std::string sql;
    for (const char c : Trim(query.sql)) {
      const bool space = c == ' ' || c == '\n' || c == '\t' || c == '\r';
      if (!space || !sql.ends_with(' ')) sql += space ? ' ' : c;
    }
    if (!verbose_ && sql.size() > kQueryBytesUnfolded) {
      size_t end = kQueryBytesUnfolded;
      while (end > 0 && (sql[end] & 0xc0) == 0x80) --end;
      sql.replace(end, std::string::npos, "...");
    }
    if (!sql.empty()) lines_.Add(indent, "{}", sql);
    lines_.Add(indent, "({})", Whence(query));
  }

  void Unbounded(const TableAdvice& table, bool set_aside) {
    const size_t limit = verbose_ ? SIZE_MAX : kGroupsUnfolded;
    size_t count = 0;
    for (const UnboundedQueries& group : table.unbounded) {
      if (group.set_aside != set_aside || count++ >= limit) continue;
      lines_.Add(6, "{}:", Senders(group));
      Query(8, group.newest);
    }
    if (count > limit) lines_.Add(6, "... and {} more (--verbose lists them)", count - limit);
  }

  void Detail(const TableAdvice& table) {
    const bool advised = table.status == Retention::kAdvised;
    lines_.Add(
        2, "{}{}", table.name,
        advised ? fmt::format(": delete what is older than {} days", *table.retention_days) : "");
    if (table.retention_days) {
      lines_.Add(4, "Looks back    {} at most, {} at p99, in {}",
                 InDays(table.longest_lookback_days), InDays(table.p99_lookback_days),
                 Count(table.queries + table.secondary_queries, "query", "queries"));
      if (advised || verbose_) Query(18, *table.longest_query);
    }
    if (table.retention_days || !table.current_ttl.empty())
      lines_.Add(4, "TTL now       {}", table.current_ttl.empty() ? "none" : table.current_ttl);
    if (table.expiry) lines_.Add(4, "Would go      {}", WhatGoes(*table.expiry));
    for (const Obstacle& obstacle : table.obstacles) {
      lines_.Add(4, "{}", obstacle.reason);
      if (obstacle.kind == "unbounded-query" && !table.unbounded.empty()) {
        Unbounded(table, false);
      } else if (obstacle.query) {
        Query(6, *obstacle.query);
      }
    }
    if (table.without_unbounded) lines_.Add(4, "{}", WithoutThem(*table.without_unbounded));
    if (table.set_aside_queries > 0) lines_.Add(4, "Set aside");
    Unbounded(table, true);
    for (const std::string& note : table.notes) lines_.Add(4, "Note          {}", note);
    if (!advised) return;
    lines_.Add(4, "Run on {}:", table.run_on);
    lines_.Add(6, "{};", table.statement);
  }

  void Details(std::string_view heading, Retention status) {
    const std::vector<const TableAdvice*> tables = TablesThatAre(lifecycle_, status);
    if (tables.empty()) return;
    Heading(heading);
    for (size_t i = 0; i < std::min(tables.size(), limit_); ++i) {
      if (i > 0) lines_.Break();
      Detail(*tables[i]);
    }
    Folded(tables.size());
  }

  void Unread() {
    std::vector<const TableAdvice*> tables = TablesThatAre(lifecycle_, Retention::kUnread);
    if (tables.empty()) return;
    std::ranges::stable_sort(tables, std::greater<>(), &TableAdvice::parts);
    Heading(fmt::format("Never seen to be read. {}", kAboutUnread));
    Grid grid({"TABLE", {"PARTS", Grid::kRight}, "TTL NOW"});
    for (size_t i = 0; i < std::min(tables.size(), limit_); ++i) {
      grid.Add({tables[i]->name, std::to_string(tables[i]->parts), tables[i]->current_ttl});
      for (const Obstacle& obstacle : tables[i]->obstacles) grid.Note(obstacle.reason);
      for (const std::string& note : tables[i]->notes) grid.Note(note);
    }
    grid.WriteTo(lines_, 2);
    Folded(tables.size());
  }

  void Unresolved() {
    const std::vector<UnresolvedName>& names = lifecycle_.unresolved;
    if (names.empty()) return;
    Heading("Names that were read and could not be resolved:");
    Grid grid({"NAME", {"QUERIES", Grid::kRight}});
    for (size_t i = 0; i < std::min(names.size(), limit_); ++i)
      grid.Add({names[i].name, std::to_string(names[i].queries)});
    grid.WriteTo(lines_, 2);
    Folded(names.size());
    lines_.Add(2, "{}", kAboutUnresolved);
  }

  void BadRows() {
    const QueryLogSummary& log = lifecycle_.log;
    if (log.bad_rows == 0) return;
    Heading(fmt::format("Incomplete: the log has {}.", Count(log.bad_rows, "bad row")));
    for (const std::string& problem : log.bad_row_samples) lines_.Add(2, "{}", problem);
    if (log.bad_rows > log.bad_row_samples.size())
      lines_.Add(2, "... and {} more", log.bad_rows - log.bad_row_samples.size());
  }

  const Lifecycle& lifecycle_;
  const size_t limit_;
  const bool verbose_;
  Lines lines_;
};

json::value JsonOf(int64_t number) { return number; }
json::value JsonOf(absl::Time time) {
  return json::string(absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", time, absl::UTCTimeZone()));
}
json::value JsonOf(const std::string& text) {
  return text.empty() ? json::value() : json::value(text);
}
json::value JsonOf(const Expiry& expiry) {
  return json::object{{"partitions", JsonStrings(expiry.partitions)},
                      {"all_partitions", expiry.all_partitions},
                      {"undated_partitions", expiry.undated_partitions},
                      {"keeper_nodes", expiry.keeper_nodes},
                      {"first_kept_day", expiry.first_kept_day}};
}
json::value JsonOf(const LoggedQuery& query) {
  return json::object{{"file", query.file},
                      {"line", query.line},
                      {"time", query.time ? JsonOf(*query.time) : json::value()},
                      {"sql", JsonOf(query.sql)}};
}
template <typename T>
json::value JsonOf(const std::optional<T>& value) {
  return value ? JsonOf(*value) : json::value();
}

json::value JsonOf(const std::vector<Obstacle>& obstacles) {
  json::array items;
  for (const Obstacle& obstacle : obstacles) {
    items.push_back(json::object{
        {"kind", obstacle.kind}, {"reason", obstacle.reason}, {"query", JsonOf(obstacle.query)}});
  }
  return items;
}

json::value JsonOf(const TableAdvice& table) {
  json::array unbounded;
  for (const UnboundedQueries& group : table.unbounded) {
    unbounded.push_back(json::object{{"user", JsonOf(group.user)},
                                     {"fingerprint", group.fingerprint},
                                     {"queries", group.queries},
                                     {"newest", JsonOf(group.newest)},
                                     {"set_aside", group.set_aside}});
  }
  json::value without;
  if (const std::optional<AdviceWithout>& advice = table.without_unbounded) {
    without = json::object{{"status", ToString(advice->status)},
                           {"retention_days", JsonOf(advice->retention_days)},
                           {"expiry", JsonOf(advice->expiry)},
                           {"obstacles", JsonOf(advice->obstacles)}};
  }
  return json::object{{"name", table.name},
                      {"paths", JsonStrings(table.paths)},
                      {"partition_key", JsonOf(table.partition_key)},
                      {"current_ttl", JsonOf(table.current_ttl)},
                      {"parts", table.parts},
                      {"status", ToString(table.status)},
                      {"queries", table.queries},
                      {"secondary_queries", table.secondary_queries},
                      {"longest_lookback_days", JsonOf(table.longest_lookback_days)},
                      {"p99_lookback_days", JsonOf(table.p99_lookback_days)},
                      {"longest_query", JsonOf(table.longest_query)},
                      {"retention_days", JsonOf(table.retention_days)},
                      {"expiry", JsonOf(table.expiry)},
                      {"statement", JsonOf(table.statement)},
                      {"run_on", JsonOf(table.run_on)},
                      {"obstacles", JsonOf(table.obstacles)},
                      {"notes", JsonStrings(table.notes)},
                      {"unbounded", unbounded},
                      {"set_aside_queries", table.set_aside_queries},
                      {"without_unbounded", without}};
}

json::value JsonOf(const QueryLogSummary& log) {
  return json::object{{"rows", log.rows},
                      {"reads", log.reads},
                      {"before_window", log.before_window},
                      {"repeats", log.repeats},
                      {"not_reads", log.not_reads},
                      {"never_started", log.never_started},
                      {"bad_rows", log.bad_rows},
                      {"bad_row_samples", JsonStrings(log.bad_row_samples)},
                      {"unparsed", log.unparsed},
                      {"first", JsonOf(log.first)},
                      {"last", JsonOf(log.last)},
                      {"window_from", log.window_from},
                      {"window_to", log.window_to},
                      {"window_days", log.window_days},
                      {"days_covered", log.days_covered},
                      {"missing_days", JsonStrings(log.missing_days)}};
}

std::string LifecycleJson(const Lifecycle& lifecycle) {
  json::array tables;
  json::array unresolved;
  for (const TableAdvice& table : lifecycle.tables) tables.push_back(JsonOf(table));
  for (const auto& [name, queries] : lifecycle.unresolved)
    unresolved.push_back(json::object{{"name", name}, {"queries", queries}});
  return PrettyJson(json::object{{"schema", 1},
                                 {"complete", lifecycle.complete()},
                                 {"now", JsonOf(lifecycle.now)},
                                 {"timezone", lifecycle.timezone},
                                 {"log", JsonOf(lifecycle.log)},
                                 {"tables", tables},
                                 {"unresolved", unresolved},
                                 {"caveats", JsonStrings(lifecycle.caveats)},
                                 {"gaps", EncodeGaps(lifecycle.gaps)},
                                 {"set_aside_users", JsonStrings(lifecycle.set_aside_users)},
                                 {"set_aside_queries", JsonStrings(lifecycle.set_aside_queries)}});
}

}  // namespace
}  // namespace retention_words

std::string RenderLifecycle(const Lifecycle& lifecycle, Format format, bool verbose) {
  return format == Format::kJson ? retention_words::LifecycleJson(lifecycle)
                                 : retention_words::LifecycleText(lifecycle, verbose).Render();
}

}  // namespace zkch
