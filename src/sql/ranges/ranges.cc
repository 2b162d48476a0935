#include "zkch/sql/ranges.h"

#include <absl/hash/hash.h>

#include <algorithm>

#include "base/status.h"
#include "sql/ranges/analyzer.h"
#include "sql/ranges/results.h"

namespace zkch {
namespace ranges_internal {
namespace {

void Heed(const SyntaxNode& setting, Setup& setup) {
  const SyntaxNode* value = setting.children.empty() ? nullptr : setting.children.data();
  const std::string_view text = value == nullptr ? "1" : value->text;
  const bool on = text == "1" || EqualsIgnoreCase(text, "true");
  const bool off = text == "0" || EqualsIgnoreCase(text, "false");
  if (setting.text == "join_use_nulls") {
    setup.nulls_only = on;
  } else if (setting.text == "final") {
    setup.all_final = setup.all_final || !off;
  } else if (setting.text == "prefer_column_name_to_alias") {
    setup.coarse = setup.coarse || !(on || (off && !setup.prefer_columns));
    setup.prefer_columns = on;
  } else if (setting.text == "session_timezone" && !text.empty()) {
    const std::optional<Zone> zone = Zone::Named(text);
    setup.coarse = setup.coarse || !zone || !(setup.clock.zone == setup.column_zone);
    setup.clock.zone = zone.value_or(setup.clock.zone);
  }
}

// The settings of the statement and of its last SELECT hold for all of it.
void HeedSettings(const SyntaxNode& query, Setup& setup) {
  for (const SyntaxNode& clause : query.children) {
    if (clause.kind != SyntaxKind::kClause || clause.text != "SETTINGS") continue;
    if (setup.heeded.size() == 4) return;
    setup.heeded.push_back(&clause);
    for (const SyntaxNode& setting : clause.children) Heed(setting, setup);
  }
  if (query.kind != SyntaxKind::kSelect) HeedSettings(Operands(query).back(), setup);
}

// Once for each choice of units.
void WalkWithUnits(const SyntaxNode& query, const RelationLookup& lookup, std::string_view database,
                   Setup setup, Walked& walked) {
  for (size_t choices = 0; setup.in_days >> choices == 0; ++setup.in_days) {
    Analyzer analyzer(lookup, setup, query.end);
    analyzer.Analyze(query, database, walked);
    choices = analyzer.unit_choices();
  }
}

// Nothing if the walk was given up.
std::optional<Walked> Walk(const SyntaxNode& query, const RelationLookup& lookup,
                           std::string_view database, Setup setup) try {
  Walked walked;
  WalkWithUnits(query, lookup, database, setup, walked);
  if (!(setup.clock.zone == setup.column_zone) && !setup.coarse) {
    // Columns follow session_timezone in some versions and places, and not in others.
    setup.column_zone = setup.clock.zone;
    WalkWithUnits(query, lookup, database, setup, walked);
  }
  walked.clock.digest = absl::HashOf(walked.clock.digest, DigestOf(setup.clock.zone));
  return walked;
} catch (const GiveUp&) {
  return std::nullopt;
} catch (const TooDeep&) {
  return std::nullopt;
}

}  // namespace

std::optional<Walked> WalkQuery(const SyntaxNode& query, const RelationLookup& lookup,
                                const RangeOptions& options) {
  const Zone zone(options.time_zone);
  // No date is computed from a time that ClickHouse could not have.
  const absl::Time now = std::clamp(options.now, absl::UnixEpoch() - absl::Hours(48),
                                    absl::FromUnixSeconds(int64_t{1} << 33));
  Setup setup{.clock = {now, zone},
              .column_zone = zone,
              .server_zone = zone,
              .match = options.match ? &options.match : nullptr};
  HeedSettings(query, setup);
  std::optional<Walked> walked = Walk(query, lookup, options.default_database, setup);
  if (walked || setup.coarse) return walked;
  setup.coarse = true;
  return Walk(query, lookup, options.default_database, setup);
}

}  // namespace ranges_internal

absl::StatusOr<QueryRanges> FindRanges(std::string_view sql, const RelationLookup& lookup,
                                       const RangeOptions& options) try {
  ZKCH_ASSIGN_OR_RETURN(const SyntaxTree tree, ParseSelect(sql));
  std::optional<ranges_internal::Walked> walked =
      ranges_internal::WalkQuery(tree.root(), lookup, options);
  if (!walked) return ranges_internal::NestedTooDeeply();
  ranges_internal::Tidy(walked->ranges);
  return std::move(walked->ranges);
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
