// Finds the partition column in a table's key, and the days of its partitions.
#include <algorithm>

#include "base/status.h"
#include "sql/ranges/analyzer.h"

namespace zkch {
namespace ranges_internal {
namespace {

using Definition = Relation::Definition;

// Enough for any key that holds a day.
constexpr size_t kMaxKeyColumns = 16;

// Runs `use` on an analyzer that knows no tables. Nothing if the key is too odd to follow.
template <typename Use>
auto WithAnalyzer(const Zone& zone, Use use)
    -> std::optional<decltype(use(std::declval<Analyzer&>()))> {
  const RelationLookup lookup = [](const ObjectName&) { return nullptr; };
  const Setup setup{.clock = {.zone = zone}, .column_zone = zone, .server_zone = zone};
  try {
    Analyzer analyzer(lookup, setup, 0);
    return use(analyzer);
  } catch (const GiveUp&) {
    return std::nullopt;
  } catch (const TooDeep&) {
    return std::nullopt;
  }
}

// False if `node` reads other tables, which no key does.
bool CollectColumns(const SyntaxNode& node, const Definition& table, std::vector<size_t>& columns) {
  if (IsSubquery(node)) return false;
  if (node.kind == SyntaxKind::kCall) {
    const Function* function = FindFunction(node.text);
    if (function != nullptr && function->role == Role::kJoinGet) return false;
    const bool in =
        function != nullptr && (function->role == Role::kIn || function->role == Role::kNotIn);
    if (in && !node.children.empty() && node.children.back().text != "tuple" &&
        node.children.back().kind >= SyntaxKind::kName)
      return false;
  }
  if (const auto found = table.by_name.find(node.text);
      IsBareName(node) && found != table.by_name.end()) {
    const auto index = static_cast<size_t>(found->second - table.columns.data());
    if (columns.size() < kMaxKeyColumns && std::count(columns.begin(), columns.end(), index) == 0) {
      columns.push_back(index);
    }
  }
  return std::all_of(node.children.begin(), node.children.end(), [&](const SyntaxNode& child) {
    return CollectColumns(child, table, columns);
  });
}

void SetPartition(Definition& table, const ColumnSchema& column, DayEncoding encoding,
                  bool assumed) {
  const Type type = ParseType(column.type, {});
  table.partition = {column.name, encoding, std::string(type.zone_name), type.nullable, assumed};
  table.axis = {
      encoding,         encoding == DayEncoding::kUnixMillis ? uint8_t{3} : type.sample.scale,
      type.sample.zone, type.sample.zone,
      type.nullable,    assumed};
}

enum class Fit : uint8_t { kNone, kBare, kDated };

// Whether the key makes the sample's own date of it, or else uses it whole or by its first digits.
Fit FitOf(const Definition& table) {
  const auto judge = [&](Analyzer& analyzer) {
    Fit fit = Fit::kNone;
    for (const Term* term : analyzer.KeyOf(table)) {
      bool dated = false;
      bool bare = true;
      for (; term->kind == TermKind::kApply; term = term->items[0]) {
        const Step& step = *term->step;
        dated = dated || (term->value.is_temporal() && YmdOf(term->value.Day()).year == 2024);
        bare = bare &&
               ((step.op == Op::kSubstring && step.n == 1) ||
                (step.op == Op::kIntDiv && (step.operand.n == 100 || step.operand.n == 10000)));
      }
      if (term->kind != TermKind::kColumn) continue;
      fit = std::max(fit, dated ? Fit::kDated : bare ? Fit::kBare : Fit::kNone);
    }
    return fit;
  };
  return WithAnalyzer({}, judge).value_or(Fit::kNone);
}

std::vector<DayEncoding> EncodingsOf(const Type& type) {
  switch (type.sample.kind) {
    case Kind::kDate:
      return {DayEncoding::kDate};
    case Kind::kDate32:
      return {DayEncoding::kDate32};
    case Kind::kTime:
      return {DayEncoding::kDateTime};
    case Kind::kTime64:
      return {DayEncoding::kDateTime64};
    case Kind::kString:
      if (type.width == 8) return {DayEncoding::kCompactString};
      return {DayEncoding::kDashedString, DayEncoding::kCompactString};
    case Kind::kInt:
      if (type.max <= kLastDay16) return {};
      return {DayEncoding::kDayNumber, DayEncoding::kUnixSeconds, DayEncoding::kUnixMillis};
    default:
      return {};
  }
}

bool SoundsLikeDay(std::string_view column) {
  const std::string name = Lower(column);
  return name == "dt" || name == "ds" || name == "pt" || name.find("date") != std::string::npos ||
         name.find("day") != std::string::npos || name.find("time") != std::string::npos;
}

// A column of dates wins, then one that the key turns into dates, then one that may hold days.
void ChoosePartition(const TableSchema& schema, const std::vector<size_t>& columns,
                     Definition& table) {
  struct Candidate {
    int rank;
    const ColumnSchema* column;
    DayEncoding encoding;
    bool assumed;
  };
  std::optional<Candidate> best;
  for (const size_t index : columns) {
    const ColumnSchema& column = schema.columns[index];
    const Type type = ParseType(column.type, {});
    for (const DayEncoding encoding : EncodingsOf(type)) {
      const bool stated = schema.encoding == encoding;
      if (schema.encoding && !stated && !type.sample.is_temporal()) continue;
      SetPartition(table, column, encoding, false);
      const Fit fit = type.sample.is_temporal() ? Fit::kDated : FitOf(table);
      const bool unix_time = !table.axis.counts_days();
      if (!stated && (fit == Fit::kNone || (fit == Fit::kBare && unix_time))) continue;
      const int rank = type.sample.is_temporal()    ? 3
                       : fit == Fit::kDated         ? 2
                       : SoundsLikeDay(column.name) ? 1
                                                    : 0;
      const bool assumed = !stated && (fit != Fit::kDated || type.sample.kind == Kind::kString);
      if (!best || rank > best->rank) best = {rank, &column, encoding, assumed};
    }
  }
  table.partition.reset();
  if (best) SetPartition(table, *best->column, best->encoding, best->assumed);
}

// Whether rows with one sorting key are of one day.
bool SortsByDay(std::string_view sorting_key, std::string_view column) {
  const std::string tuple = "tuple(" + std::string(sorting_key) + "\n)";
  const absl::StatusOr<SyntaxTree> tree = ParseExpression(tuple);
  if (!tree.ok()) return false;
  Nodes elements = tree->root().children;
  if (elements.size() == 1 && elements[0].text == "tuple") elements = elements[0].children;
  return std::any_of(elements.begin(), elements.end(), [&](const SyntaxNode& element) {
    const bool day =
        element.children.size() == 1 && (element.text == "toDate" || element.text == "toYYYYMMDD");
    const SyntaxNode& name = day ? element.children[0] : element;
    return IsBareName(name) && name.text == column;
  });
}

}  // namespace

std::vector<const Term*> Analyzer::KeyOf(const Relation::Definition& table) {
  return KeyOf(OpenTable(table));
}

std::optional<DayRange> Analyzer::DaysOfPartition(const Relation::Definition& table,
                                                  std::string_view id) {
  const std::vector<const Term*> key = KeyOf(table);
  const std::vector<std::string_view> pieces = Split(id, '-');
  if (pieces.size() != key.size()) return std::nullopt;
  for (size_t i = 0; i < key.size(); ++i) {
    const std::optional<int64_t> number = ParseInt(pieces[i]);
    // A hash may happen to have only digits.
    if (!number || pieces[i].size() > 19) return std::nullopt;
    Value value = key[i]->value;
    if (value.kind == Kind::kString) return std::nullopt;
    if (value.kind != Kind::kInt && value.kind != Kind::kTime && !value.is_date()) continue;
    // A Date is written as yyyymmdd, and a Date32 as its number.
    value.n = *number;
    if (value.is_date() && pieces[i].size() == 8) value = ParseAs(pieces[i], value);
    if (value.kind == Kind::kDate && pieces[i].size() != 8 && !table.axis.nullable)
      return std::nullopt;
    solver_.AddFilter(terms_.Compare(Comparison::kEqual, key[i], terms_.Constant(value)), {0, 1});
  }
  solver_.Solve(false);
  const DayRange days = solver_.Days(0);
  return days.from && days.to ? std::optional(days) : std::nullopt;
}

}  // namespace ranges_internal

Relation Relation::Table(const TableSchema& schema) {
  const auto table = std::make_shared<Definition>();
  table->columns.reserve(schema.columns.size());
  for (const ColumnSchema& column : schema.columns) {
    const ranges_internal::Type type = ranges_internal::ParseType(column.type, {});
    const Definition::Column& added = table->columns.emplace_back(
        Definition::Column{column.name, type.sample, !type.zone_name.empty(), column.computed});
    table->by_name.emplace(added.name, &added);
  }
  // Keeper's metadata leaves out the brackets of a tuple.
  table->text = "(" + schema.partition_key + "\n)";
  absl::StatusOr<SyntaxTree> key = ParseExpression(table->text);
  std::vector<size_t> columns;
  if (key.ok() && ranges_internal::CollectColumns(key->root(), *table, columns)) {
    table->tree = *std::move(key);
    ranges_internal::ChoosePartition(schema, columns, *table);
  }
  table->merges_across_days =
      table->partition && !schema.sorting_key.empty() &&
      !ranges_internal::SortsByDay(schema.sorting_key, table->partition->name);
  return Relation(table);
}

absl::StatusOr<Relation> Relation::View(std::string select, std::string database) try {
  const auto view = std::make_shared<Definition>();
  view->form = Definition::Form::kView;
  view->text = std::move(select);
  view->database = std::move(database);
  ZKCH_ASSIGN_OR_RETURN(view->tree, ParseSelect(view->text));
  return Relation(view);
} catch (...) {
  return CaughtException();
}

Relation Relation::Forward(std::vector<ObjectName> targets) {
  const auto forward = std::make_shared<Definition>();
  forward->form = Definition::Form::kForward;
  forward->targets = std::move(targets);
  return Relation(forward);
}

const PartitionColumn* Relation::partition_column() const {
  return definition_->partition ? &*definition_->partition : nullptr;
}

std::optional<DayRange> Relation::DaysOfPartition(std::string_view id,
                                                  const absl::TimeZone& server_zone) const {
  if (!definition_->partition) return std::nullopt;
  const auto find = [&](ranges_internal::Analyzer& analyzer) {
    return analyzer.DaysOfPartition(*definition_, id);
  };
  return ranges_internal::WithAnalyzer(ranges_internal::Zone(server_zone), find)
      .value_or(std::nullopt);
}

}  // namespace zkch
