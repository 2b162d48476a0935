// Opens what FROM names: tables, views, forwarding tables, CTEs and subqueries.
#include <algorithm>

#include "sql/ranges/analyzer.h"

namespace zkch::ranges_internal {
namespace {

// Each doubles the number of walks.
constexpr size_t kMaxUnitChoices = 4;

}  // namespace

Source Analyzer::Open(const SyntaxNode& table, Scope& scope) {
  const size_t merging = merging_reads_.size();
  Source source = OpenOperand(table.children[0], scope);
  source.alias = table.alias;
  if (const SyntaxNode* names = FindClause(table, "COLUMNS")) {
    source.definition = nullptr;
    Rename(names->children, source.rows);
  }
  if (FindClause(table, "FINAL") != nullptr) {
    for (size_t i = merging; i < merging_reads_.size(); ++i) solver_.Exempt(merging_reads_[i]);
    merging_reads_.resize(merging);
  }
  Visit(ItemsOf(table, "SAMPLE"), scope);
  return source;
}

void Analyzer::Rename(Nodes names, Rows& rows) {
  if (!rows.ordered || names.size() != rows.columns.size()) {
    rows = {};
    return;
  }
  for (size_t i = 0; i < names.size(); ++i) rows.columns[i].name = names[i].text;
}

Source Analyzer::OpenOperand(const SyntaxNode& operand, Scope& scope) {
  const Deeper deeper(*this, 2);
  if (IsSubquery(operand)) return {.rows = Query(operand, scope)};
  if (operand.kind == SyntaxKind::kCall) return OpenFunction(operand, scope);
  if (operand.kind != SyntaxKind::kName || operand.children.size() > 1) {
    ranges_->unresolved.emplace_back(operand.kind == SyntaxKind::kPlaceholder ? "{parameter}"
                                                                              : "(name)");
    return {};
  }
  const bool bare = operand.children.empty();
  const std::string_view database = bare ? scope.database : operand.children[0].text;
  const ObjectName name{std::string(database), std::string(operand.text)};
  std::optional<Source> source = bare ? OpenNamedQuery(operand.text, scope) : std::nullopt;
  if (!source) {
    source = OpenRelation(name);
    source->database = database;
  } else if (setup_.coarse && lookup_(name) != nullptr) {
    // A CTE that is walked only once may mean the table in another of its uses.
    OpenRelation(name);
  }
  source->table = operand.text;
  return *std::move(source);
}

// As in ClickHouse, the body sees the names of the place of use, but not its own.
std::optional<Source> Analyzer::OpenNamedQuery(std::string_view name, Scope& scope) {
  for (const Scope* owner = &scope; owner != nullptr; owner = owner->parent) {
    terms_.Spend(1);
    const SyntaxNode* query = owner->FindNamedQuery(name);
    if (query == nullptr) continue;
    if (open_.contains(query)) {
      if (owner->recursive) return Source();
      continue;
    }
    if (setup_.coarse && !done_.insert(query).second) return Source();
    open_.insert(query);
    const size_t first = solver_.size();
    Source source{.rows = Query(query->children[0], scope)};
    open_.erase(query);
    if (const SyntaxNode* names = FindClause(*query, "COLUMNS"))
      Rename(names->children, source.rows);
    if (owner->recursive && query->children[0].kind == SyntaxKind::kSetOperation) {
      // A row that is dropped at the end may have led to one that is kept.
      Freeze(solver_.Since(first));
      for (Output& column : source.rows.columns) column.term = terms_.Opaque();
    }
    return source;
  }
  return std::nullopt;
}

Source Analyzer::OpenRelation(const ObjectName& name, Arguments arguments) {
  const Deeper deeper(*this, 2);
  terms_.Spend(4);
  const Relation* relation = lookup_(name);
  // A table that leads back to itself is one of the same name on other servers.
  if (relation == nullptr || open_.contains(&relation->definition())) {
    reads_.push_back({name, relation != nullptr});
    return {};
  }
  const Relation::Definition& definition = relation->definition();
  if (definition.form == Relation::Definition::Form::kTable) {
    Source source = OpenTable(definition);
    reads_.push_back({name, true, source.read});
    return source;
  }
  ranges_->passed_through.push_back(name);
  if (setup_.coarse && !done_.insert(&definition).second) return {};
  open_.insert(&definition);
  Source source;
  if (definition.form == Relation::Definition::Form::kForward) {
    source = OpenTargets(definition.targets, arguments);
  } else {
    const OpenView outer = std::exchange(view_, {definition.text, arguments});
    source.rows = Query(definition.tree->root(), nullptr, definition.database);
    view_ = outer;
  }
  open_.erase(&definition);
  return source;
}

Source Analyzer::OpenTable(const Relation::Definition& table) {
  Source source{.definition = &table, .rows = {.ordered = true}};
  if (!table.partition || setup_.coarse) return source;
  source.read = AddRead(table);
  if (source.read == kNone) return source;
  if (table.source) source.source_read = AddRead(table.source->definition());
  if (source.source_read != kNone) {
    // As if the table were joined with the column that its key is computed from.
    const Term* computed =
        KeyOf({.definition = &table.source->definition(), .read = source.source_read})[0];
    const Term* stored = FindOwnColumn(table.partition->name, source).term;
    solver_.AddFilter(terms_.Compare(Comparison::kEqual, stored, computed),
                      {source.read, source.read + 1});
  }
  for (size_t read = source.read; table.merges_across_days && read < solver_.size(); ++read)
    merging_reads_.push_back(read);
  return source;
}

// kNone if the read has to stay unbounded.
size_t Analyzer::AddRead(const Relation::Definition& table) {
  Axis axis = table.axis;
  if (table.partition->time_zone.empty()) {
    axis.zone = setup_.column_zone;
    axis.day_zone = setup_.server_zone;
  }
  if (!table.partition->days_or_seconds) return solver_.AddRead(axis);
  if (unit_choices_ == kMaxUnitChoices) return kNone;
  // toDate takes a small number for days, and a large one for seconds.
  const bool in_days = (setup_.in_days >> unit_choices_++ & 1) != 0;
  return in_days ? solver_.AddRead(axis.InDays(), {.to = kLastDay32})
                 : solver_.AddRead(axis, {.from = kLastDay16 + 1});
}

// Columns go by name, and their order is the forwarding table's own.
Source Analyzer::OpenTargets(absl::Span<const ObjectName> names_of_targets, Arguments arguments) {
  std::vector<std::pair<Source, Run>> targets;
  targets.reserve(names_of_targets.size());
  for (const ObjectName& name : names_of_targets) {
    const size_t first = solver_.size();
    Source target = OpenRelation(name, arguments);
    target.rows.ordered = target.rows.single = false;
    if (names_of_targets.size() == 1) return target;
    targets.emplace_back(std::move(target), solver_.Since(first));
  }
  Source merged{.rows = {.complete = !targets.empty() && !setup_.coarse}};
  std::set<std::string_view> names;
  for (const auto& [target, run] : targets) {
    if (!merged.rows.complete || (target.definition == nullptr && !target.rows.complete)) return {};
    for (const Output& column : target.rows.columns) names.insert(column.name);
    if (target.definition == nullptr) continue;
    for (const auto& column : target.definition->columns) names.insert(column.name);
  }
  merged.rows.columns.reserve(names.size());
  for (const std::string_view name : names) {
    std::vector<const Term*> branches;
    branches.reserve(targets.size());
    for (const auto& [target, run] : targets) {
      branches.push_back(terms_.Branch(run.first, run.last, FindOwnColumn(name, target).term));
    }
    merged.rows.columns.push_back({name, terms_.Choice(branches)});
  }
  return merged;
}

}  // namespace zkch::ranges_internal
