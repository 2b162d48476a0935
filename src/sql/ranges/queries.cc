// Follows a SELECT clause by clause, in the order that rows pass them.
#include <absl/hash/hash.h>

#include <algorithm>

#include "sql/ranges/analyzer.h"
#include "zkch/sql/lexer.h"

namespace zkch::ranges_internal {
namespace {

// Terms and lookups that a query may cost before only its tables are looked for.
constexpr size_t kBaseBudget = 200'000;
constexpr size_t kMaxBudget = 3'000'000;

bool HasAny(const SyntaxNode& select, std::initializer_list<std::string_view> clauses) {
  return std::any_of(clauses.begin(), clauses.end(),
                     [&](std::string_view name) { return FindClause(select, name) != nullptr; });
}

// LIMIT 0. With two numbers, the tree does not say which of them is the offset.
bool ReturnsNoRow(const SyntaxNode& select) {
  const auto zero = [](const SyntaxNode& n) {
    return n.kind == SyntaxKind::kNumber && n.text == "0";
  };
  return std::ranges::any_of(select.children, [&](const SyntaxNode& clause) {
    return (clause.text == "LIMIT" || clause.text == "TOP" || clause.text == "FETCH") &&
           std::ranges::all_of(clause.children, zero);
  });
}

}  // namespace

Analyzer::Analyzer(const RelationLookup& lookup, const Setup& setup, size_t query_bytes)
    : lookup_(lookup),
      setup_(setup),
      terms_(setup.coarse ? kNone : std::min(kBaseBudget + 2 * query_bytes, kMaxBudget)),
      all_final_(setup.all_final),
      nulls_only_(setup.nulls_only) {}

void Analyzer::Analyze(const SyntaxNode& query, std::string_view database, Walked& walked) {
  QueryRanges& ranges = walked.ranges;
  ranges_ = &ranges;
  const size_t budget = terms_.budget();
  Query(query, nullptr, database, false);
  if (all_final_) {
    for (const size_t read : merging_reads_) solver_.Exempt(read);
  }
  solver_.Describe(walked.clock);
  if (!setup_.coarse) solver_.Solve(nulls_only_);
  walked.clock.hourly |= terms_.hourly();
  walked.work += budget - terms_.budget() + solver_.work();
  ranges.tables.reserve(ranges.tables.size() + reads_.size());
  for (Read& read : reads_) {
    walked.clock.digest = absl::HashOf(walked.clock.digest, read.number, nulls_only_);
    ranges.tables.push_back({std::move(read.name),
                             read.number == kNone ? DayRange() : solver_.Days(read.number),
                             read.known});
  }
}

Rows Analyzer::Query(const SyntaxNode& query, Scope* parent, std::string_view database,
                     bool wanted) {
  const Deeper deeper(*this, 2);
  terms_.Spend(4);
  for (const SyntaxNode& clause : query.children) {
    if (clause.kind == SyntaxKind::kClause && clause.text == "SETTINGS") CheckSettings(clause);
  }
  if (query.kind == SyntaxKind::kInsert)
    return Query(query.children.back(), parent, database, false);
  if (query.kind == SyntaxKind::kSetOperation) return SetOperation(query, parent, database, wanted);
  Scope scope(parent, database);
  scope.Declare(query, false);
  return Select(query, scope, wanted);
}

Rows Analyzer::SetOperation(const SyntaxNode& query, Scope* parent, std::string_view database,
                            bool wanted) {
  // The WITH of the first SELECT holds for all.
  const SyntaxNode* leader = &query;
  while (leader->kind != SyntaxKind::kSelect) leader = leader->children.data();
  Scope shared(parent, database);
  shared.Declare(*leader, true);

  const bool compares = query.text == "EXCEPT" || query.text == "INTERSECT";
  std::vector<std::pair<Rows, Run>> branches;
  bool aligned = true;
  for (const SyntaxNode& operand : Operands(query)) {
    const size_t first = solver_.size();
    Rows rows = Query(operand, branches.empty() ? parent : &shared, database, wanted || compares);
    aligned = aligned && rows.ordered &&
              (branches.empty() || rows.columns.size() == branches[0].first.columns.size());
    branches.emplace_back(std::move(rows), solver_.Since(first));
  }
  Rows rows = branches[0].first;
  rows.single = false;
  for (size_t i = 0; i < rows.columns.size(); ++i) {
    std::vector<const Term*> choices;
    choices.reserve(branches.size());
    for (size_t b = 0; aligned && b < branches.size(); ++b) {
      const auto& [branch, run] = branches[b];
      choices.push_back(terms_.Branch(run.first, run.last, branch.columns[i].term));
    }
    const Term* choice = aligned ? terms_.Choice(choices) : terms_.Opaque();
    // A later row matters only if the first branch can have its like; for INTERSECT also
    // conversely.
    for (size_t b = 1; compares && !choice->opaque() && b < branches.size(); ++b) {
      const Term* alike =
          terms_.Compare(Comparison::kMember, choices[0]->items[0], choices[b]->items[0]);
      solver_.AddFilter(alike, branches[b].second);
      if (query.text == "INTERSECT") solver_.AddFilter(alike, branches[0].second);
    }
    rows.columns[i].term = choice;
  }
  return rows;
}

Rows Analyzer::Select(const SyntaxNode& select, Scope& scope, bool wanted) {
  const size_t first = solver_.size();
  const size_t earlier_totals = totals_;
  From(select, scope);
  const Run run = solver_.Since(first);
  scope.correlatable = true;
  Filter(FindClause(select, "WHERE"), run, scope);
  scope.correlatable = false;

  // Other aggregation needs no care: a filter sees only the keys, and drops whole groups.
  const auto add_totals = [&] {
    Freeze(run);
    scope.blind = true;
    scope.ForgetExpansions();
  };
  if (HasAny(select, {"ROLLUP", "CUBE", "GROUPING SETS"})) add_totals();
  Filter(FindClause(select, "HAVING"), run, scope);
  if (HasAny(select, {"TOTALS"})) {
    add_totals();
    ++totals_;
  }

  Rows rows = Outputs(ItemsOf(select, "SELECT"), scope, wanted);
  for (const SyntaxNode& clause : select.children) {
    constexpr auto kWalked = std::to_array<std::string_view>(
        {"SELECT", "FROM", "PREWHERE", "WHERE", "HAVING", "QUALIFY", "SETTINGS", "INTO"});
    if (std::find(kWalked.begin(), kWalked.end(), clause.text) == kWalked.end())
      Visit(clause.children, scope);
  }
  AfterGrouping(select, run, scope, rows);
  const Nodes from = ItemsOf(select, "FROM");
  rows.single =
      (from.empty() || (from.size() == 1 && !setup_.coarse && scope.sources[0].rows.single)) &&
      std::all_of(select.children.begin(), select.children.end(), [](const SyntaxNode& clause) {
        return clause.text == "SELECT" || clause.text == "WITH" || clause.text == "FROM";
      });
  // Subqueries in its expressions are out of the reach of outer filters.
  Freeze(solver_.Since(run.last));
  // Totals are returned past any LIMIT, even those of a subquery.
  if (totals_ == earlier_totals && !counts_past_limit_ && ReturnsNoRow(select))
    solver_.Drop(solver_.Since(first));
  return rows;
}

void Analyzer::Filter(const SyntaxNode* clause, Run run, Scope& scope) {
  if (clause == nullptr) return;
  const Term* condition = Translate(clause->children[0], scope);
  if (scope.stateful) Freeze(run);
  if (!condition->opaque() || condition->clock) solver_.AddFilter(condition, run);
}

// Windows and LIMIT BY work on groups of rows, which later filters may drop only as wholes.
void Analyzer::AfterGrouping(const SyntaxNode& select, Run run, Scope& scope, Rows& rows) {
  const auto keep_only = [&](TermList keys) {
    for (Output& column : rows.columns) column.term = terms_.KeepOnly(column.term, keys);
  };
  const Nodes qualify = ItemsOf(select, "QUALIFY");
  const Term* condition = qualify.empty() ? terms_.Opaque() : Translate(qualify[0], scope);
  if (setup_.coarse) return;
  if (scope.stateful) Freeze(run);
  if (!scope.windows.empty()) {
    const std::vector<const Term*> keys = WindowKeys(select, scope);
    condition = terms_.KeepOnly(condition, keys);
    keep_only(keys);
  }
  if (!condition->opaque()) solver_.AddFilter(condition, run);
  for (const SyntaxNode& clause : select.children) {
    if (clause.text == "DISTINCT ON") keep_only(TranslateAll(clause.children, scope));
    if (clause.text == "LIMIT BY") keep_only(TranslateAll(clause.children.subspan(1), scope));
  }
  const Nodes order = ItemsOf(select, "ORDER BY");
  const bool fills = std::any_of(order.begin(), order.end(), [](const SyntaxNode& item) {
    return item.kind == SyntaxKind::kClause && item.text == "WITH FILL";
  });
  if (fills || HasAny(select, {"LIMIT", "OFFSET", "FETCH", "TOP"})) Freeze(run);
  if (fills) {
    for (Output& column : rows.columns) column.term = terms_.OpaqueLike(column.term->value);
  }
}

// The keys that every window is partitioned by.
std::vector<const Term*> Analyzer::WindowKeys(const SyntaxNode& select, Scope& scope) {
  const Nodes named = ItemsOf(select, "WINDOW");
  std::optional<std::vector<const Term*>> common;
  for (const SyntaxNode* window : std::exchange(scope.windows, {})) {
    for (size_t hops = 0; hops < named.size() && !Operands(*window).empty(); ++hops) {
      terms_.Spend(named.size());
      const auto* base =
          std::find_if(named.begin(), named.end(), [&](const SyntaxNode& definition) {
            return definition.text == window->children[0].text;
          });
      if (base == named.end() || FindClause(*window, "PARTITION BY") != nullptr) break;
      window = base;
    }
    const std::vector<const Term*> keys = TranslateAll(ItemsOf(*window, "PARTITION BY"), scope);
    if (!common) common = keys;
    terms_.Spend(keys.size() * common->size());
    std::erase_if(*common, [&](const Term* key) {
      return std::none_of(keys.begin(), keys.end(),
                          [&](const Term* other) { return SameTerm(key, other); });
    });
  }
  return *common;
}

void Analyzer::CheckSettings(const SyntaxNode& clause) {
  const bool heeded = std::count(setup_.heeded.begin(), setup_.heeded.end(), &clause) > 0;
  for (const SyntaxNode& setting : clause.children) {
    const auto is = [&](std::initializer_list<std::string_view> names) {
      return std::find(names.begin(), names.end(), setting.text) != names.end();
    };
    if (is({"additional_table_filters", "additional_result_filter"})) {
      // They only drop rows, but their text may read other tables.
      std::vector<const SyntaxNode*> parts = {&setting};
      while (!parts.empty()) {
        const SyntaxNode* part = parts.back();
        parts.pop_back();
        for (const SyntaxNode& child : part->children) parts.push_back(&child);
        const std::vector<Token> tokens =
            Tokenize(part->kind == SyntaxKind::kString ? part->text : "");
        for (size_t i = 0; i + 1 < tokens.size(); ++i) {
          const size_t operand = i + (tokens[i + 1].Is("(") && i + 2 < tokens.size() ? 2 : 1);
          if (tokens[i].Is("SELECT") || tokens[i].Is("joinGet") ||
              (tokens[i].Is("IN") && tokens[operand].IsName())) {
            ranges_->unresolved.emplace_back(setting.text);
          }
        }
      }
    }
    if (is({"exact_rows_before_limit"})) counts_past_limit_ = true;
    if (!heeded && is({"final"})) all_final_ = true;
    if (!heeded && is({"join_use_nulls"})) nulls_only_ = false;
    const bool changes_meaning =
        is({"totals_mode", "join_default_strictness", "any_join_distinct_right_table_keys",
            "enable_global_with_statement",
            "analyzer_compatibility_join_using_top_level_identifier",
            "asterisk_include_alias_columns", "asterisk_include_materialized_columns",
            "dialect"}) ||
        (!heeded && is({"prefer_column_name_to_alias", "session_timezone", "limit", "offset"}));
    if (changes_meaning && !setup_.coarse) throw GiveUp();
  }
}

}  // namespace zkch::ranges_internal
