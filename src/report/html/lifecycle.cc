// Retention advice: what it rests on, then each table.
#include <algorithm>

#include "base/text.h"
#include "report/html/sections.h"
#include "report/lifecycle_words.h"

namespace zkch {
namespace retention_words {
namespace {

constexpr size_t kMostReadOnPage = 20;
constexpr size_t kQueryBytesOnPage = 1000;

Html QueryHtml(const LoggedQuery& query) {
  return Markup("<pre>{}</pre><small>{}</small>", Excerpt(query.sql, kQueryBytesOnPage),
                Whence(query));
}

// Advice is to delete, so it does not get the mark of health.
Health HealthOfAdvice(Retention status) {
  if (status == Retention::kKeep) return Health::kWell;
  return status == Retention::kAdvised ? Health::kWarning : Health::kUnknown;
}

Html AdviceArticle(const TableAdvice& table) {
  Html html = Markup("<article class=item><b>{}</b>", table.name);
  if (table.status == Retention::kUnread) {
    html += Markup("<p>{}.", Count(table.parts, "part"));
  } else {
    html += Markup(" {}<p>Queries: {}. Longest look-back: {}; p99: {}.",
                   Badge(HealthOfAdvice(table.status), Outcome(table)), QueryCount(table),
                   LongestLookback(table), InDays(table.p99_lookback_days));
  }
  html += Markup(" TTL now: <code>{}</code></p>",
                 table.current_ttl.empty() ? "none" : table.current_ttl);
  if (table.status == Retention::kAdvised) html += QueryHtml(*table.longest_query);
  if (table.expiry) html += Markup("<p>Would go: {}.</p>", WhatGoes(*table.expiry));
  for (const Obstacle& obstacle : table.obstacles) {
    const bool listed = obstacle.kind == "unbounded-query" && !table.unbounded.empty();
    html += Markup("<p>{}</p>{}", obstacle.reason,
                   obstacle.query && !listed ? QueryHtml(*obstacle.query) : Html());
  }
  for (const UnboundedQueries& group : table.unbounded)
    html += Markup("<p>Unbounded: {}.</p>{}", Senders(group), QueryHtml(group.newest));
  if (table.without_unbounded) html += Markup("<p>{}</p>", WithoutThem(*table.without_unbounded));
  for (const std::string& note : table.notes) html += Markup("<p class=error>{}</p>", note);
  if (table.status == Retention::kAdvised)
    html += Markup("<h4>Run on {}</h4><pre class=paste>{};</pre>", table.run_on, table.statement);
  return html += Markup("</article>\n");
}

Html AdviceFold(const Lifecycle& lifecycle, Retention status, std::string_view heading,
                std::string_view note = {}) {
  const std::vector<const TableAdvice*> tables = TablesThatAre(lifecycle, status);
  if (tables.empty()) return {};
  Html html = note.empty() ? Html() : Markup("<p class=note>{}</p>", note);
  for (const TableAdvice* table : tables) html += AdviceArticle(*table);
  return Fold(fmt::format("{}: {}", heading, Count(tables.size(), "table")), html,
              status == Retention::kAdvised && tables.size() <= kMostReadOnPage);
}

Html MostReadHtml(const Lifecycle& lifecycle) {
  Html rows;
  for (size_t i = 0; i < std::min(lifecycle.tables.size(), kMostReadOnPage); ++i) {
    const TableAdvice& table = lifecycle.tables[i];
    if (table.queries + table.secondary_queries == 0) break;
    rows += Markup("<tr class=item><th>{}<td>{}<td>{}<td>{}<td>{}</tr>\n", table.name,
                   QueryCount(table), LongestLookback(table), InDays(table.p99_lookback_days),
                   Outcome(table));
  }
  if (rows.source.empty()) return {};
  return Markup(
      "<table class=usage><thead><tr><th>most read<th>queries<th>longest look-back<th>p99"
      "<th>advice<tbody>\n{}</table>\n",
      rows);
}

}  // namespace
}  // namespace retention_words

Html LifecycleSection(const Lifecycle& lifecycle) {
  namespace words = retention_words;
  Html caveats;
  for (const std::string& caveat : lifecycle.caveats) caveats += Markup("<li>{}", caveat);
  for (const std::string& problem : lifecycle.log.bad_row_samples)
    caveats += Markup("<li>Bad row: {}", problem);
  Html html = Markup("<p class=note>{} {}</p>\n<aside class=warning><ul>{}</ul></aside>\n{}",
                     words::Coverage(lifecycle), words::RowCounts(lifecycle.log), caveats,
                     words::MostReadHtml(lifecycle));
  html +=
      words::AdviceFold(lifecycle, Retention::kAdvised, "Advice", words::BeforeRunning(lifecycle));
  html += words::AdviceFold(lifecycle, Retention::kKeep, "TTL short enough already");
  html += words::AdviceFold(lifecycle, Retention::kWithheld, "No advice");
  html += words::AdviceFold(lifecycle, Retention::kUnread, "Never seen to be read",
                            words::kAboutUnread);
  if (lifecycle.unresolved.empty()) return html;
  Html names;
  for (const auto& [name, queries] : lifecycle.unresolved)
    names += Markup("<li class=item><code>{}</code>: {}", name, Count(queries, "query", "queries"));
  return html += Fold("Read, and not resolved: " + Count(lifecycle.unresolved.size(), "name"),
                      Markup("<p class=note>{}</p><ul>{}</ul>", words::kAboutUnresolved, names));
}

}  // namespace zkch
