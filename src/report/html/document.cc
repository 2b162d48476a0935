#include <algorithm>

#include "base/text.h"
#include "report/html/assets.h"
#include "report/html/sections.h"
#include "zkch/model/duration.h"
#include "zkch/report/usage.h"

namespace zkch {
namespace {

constexpr size_t kReasonsListed = 20;

template <typename Reason>
Html Notice(std::string_view heading, const std::vector<Reason>& reasons) {
  if (reasons.empty()) return {};
  Html list;
  for (size_t i = 0; i < std::min(reasons.size(), kReasonsListed); ++i) {
    list += Markup("<li><code>{}</code>: {}", reasons[i].path, reasons[i].reason);
  }
  if (reasons.size() > kReasonsListed)
    list += Markup("<li>and {} more", reasons.size() - kReasonsListed);
  return Markup("<aside class=warning><b>{}</b><ul>{}</ul></aside>\n", heading, list);
}

Html Headline(const Report& report) {
  Html html;
  if (!report.contradictions.empty()) return Badge(Health::kUnknown, "not checked");
  for (const Severity severity : {Severity::kCritical, Severity::kWarning, Severity::kInfo}) {
    size_t count = 0;
    for (const Finding& finding : report.findings) {
      if (finding.severity == severity) count += 1 + finding.unlisted;
    }
    if (count == 0) continue;
    html += Markup("{} ", SeverityBadge(severity, fmt::format("{} {}", count, ToString(severity))));
  }
  if (!report.complete()) html += Badge(Health::kUnknown, "incomplete");
  return html.source.empty() ? Badge(Health::kWell, "nothing found") : html;
}

Html Caveats(const Report& report) {
  Html html = Notice("Not checked: the tree contradicts the evidence.", report.contradictions);
  html += Notice("Incomplete: these could not be read, so findings may be missing.", report.gaps);
  if (report.warnings.empty()) return html;
  Html list;
  for (const std::string& warning : report.warnings) list += Markup("<li class=item>{}", warning);
  return html += Fold(Count(report.warnings.size(), "note") + " on the scan",
                      Markup("<ul>{}</ul>", list), report.warnings.size() <= 3);
}

Html UsageTable(std::string_view heading, const std::vector<UsageRow>& rows,
                const UsageRow& total) {
  if (rows.empty()) return {};
  Html html = Markup("<table class=usage><thead><tr><th>{}<th>nodes<th>bytes<tbody>\n", heading);
  for (const UsageRow& row : rows) {
    html += Markup(
        "<tr class=item><th>{}<td>{} <meter value={} max={}></meter>"
        "<td>{} <meter value={} max={}></meter></tr>\n",
        row.name, row.nodes, row.nodes, total.nodes, FormatBytes(row.bytes), row.bytes,
        total.bytes);
  }
  return html += Markup("</table>\n");
}

Html UsageSection(const absl::StatusOr<Usage>& usage) {
  if (!usage.ok()) {
    return Markup("<aside class=warning>Not measured: {}</aside>",
                  std::string(usage.status().message()));
  }
  const UsageRow& total = usage->total;
  return Markup("<p class=note><code>{}</code> holds {} with {} of paths and values.</p>\n{}{}{}{}",
                total.name, Count(total.nodes, "node"), FormatBytes(total.bytes),
                Notice("These could not be read, and are not counted.", usage->gaps),
                UsageTable("kind", usage->kinds, total),
                UsageTable("largest tables", usage->tables, total),
                UsageTable("largest subtrees", usage->subtrees, total));
}

}  // namespace

std::string RenderHtml(const Report& report, const Cluster& cluster,
                       const absl::StatusOr<Usage>& usage, const CheckOptions& check,
                       const Lifecycle* lifecycle) {
  const Servers servers(cluster, check.evidence.aliases);
  const Html others = OtherTreesSection(report, cluster, check);
  Html page = Markup(R"(<!DOCTYPE html>
<html lang=en>
<meta charset=utf-8>
<meta http-equiv=Content-Security-Policy content="default-src 'none'; base-uri 'none'; )"
                     R"(form-action 'none'; style-src 'unsafe-inline'; script-src 'sha256-{0}'">
<meta name=viewport content="width=device-width, initial-scale=1">
<title>zkch report, {1}</title>
<style>{2}</style>
<h1>zkch report {3}</h1>
<p class=note>{1} · {4}, {5}, {6} and {7}. <code>{8}</code></p>
<nav><a href=#findings>Findings</a> <a href=#tables>Tables</a> <a href=#ddl>DDL queue</a>
{10}<a href=#usage>What fills the tree</a> {9}<output></output>
<input type=search aria-label=Filter placeholder="Filter by table, host, kind or query" hidden></nav>
)",
                     kPageScriptSha256, FormatUtc(cluster.now), Html{std::string(kPageStyle)},
                     Headline(report), Count(report.tables, "table"),
                     Count(report.replicas, "replica"), Count(report.databases, "database"),
                     Count(report.tasks, "DDL task"), check.command_flags,
                     lifecycle == nullptr ? Html() : Markup("<a href=#retention>Retention</a> "),
                     others.source.empty() ? Html() : Markup("<a href=#others>Other trees</a> "));
  page += Markup("<h2 id=findings>Findings</h2>\n{}{}", Caveats(report), FindingsSection(report));
  if (report.findings.empty() && report.contradictions.empty()) {
    page += Markup("<p>Nothing is stuck or left over{}.</p>\n",
                   report.complete() ? "" : " in what could be read");
  }
  page += Markup("<h2 id=tables>Tables by host</h2>\n{}",
                 TablesSection(report, cluster, servers, check));
  page += Markup("<h2 id=ddl>DDL queue by host</h2>\n{}", TasksSection(cluster, servers));
  if (!others.source.empty()) page += Markup("<h2 id=others>Other trees</h2>\n{}", others);
  page += Markup("<h2 id=usage>What fills the tree</h2>\n{}", UsageSection(usage));
  if (lifecycle != nullptr)
    page += Markup("<h2 id=retention>Retention</h2>\n{}", LifecycleSection(*lifecycle));
  page += Markup("<script>{}</script>\n</html>\n", Html{std::string(kPageScript)});
  return std::move(page.source);
}

}  // namespace zkch
