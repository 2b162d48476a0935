// Finds the partition column in a table's key, and the days of its partitions.
#include <algorithm>
#include <cmath>

#include "base/status.h"
#include "sql/ranges/analyzer.h"
#include "sql/ranges/row.h"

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

// False if `node` reads other tables or the clock, which no key does.
bool CollectColumns(const SyntaxNode& node, const Definition& table, std::vector<size_t>& columns) {
  if (IsSubquery(node)) return false;
  if (node.kind == SyntaxKind::kCall) {
    const Function* function = FindFunction(node.text);
    if (function != nullptr && (function->role == Role::kJoinGet || function->reads_clock))
      return false;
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
  table.axis = {encoding,         UnixScale(encoding).value_or(type.sample.scale),
                type.sample.zone, type.sample.zone,
                type.nullable,    assumed};
}

enum class Fit : uint8_t { kNone, kBare, kDated };

// Whether dividing by this cuts the column into hours, days or years, in no finer unit than its
// own.
bool CutsIntoPeriods(const Value& divisor, const Axis& axis) {
  const double seconds = divisor.AsDouble() / static_cast<double>(Pow10(axis.scale));
  const auto hours = [](double length) { return std::fmod(length, 3600) == 0; };
  return seconds > 0 && seconds <= 366 * kDaySeconds && hours(seconds) && !hours(seconds / 1000);
}

// Whether the key makes the sample's own date of it, or else uses it whole, by its first digits or
// in whole periods.
Fit FitOf(const Definition& table) {
  const auto judge = [&](Analyzer& analyzer) {
    Fit fit = Fit::kNone;
    for (const Term* term : analyzer.KeyOf(table)) {
      bool dated = false;
      bool bare = table.axis.spells_days();
      bool periods = false;
      for (; term->kind == TermKind::kApply; term = term->items[0]) {
        const Step& step = *term->step;
        dated = dated || (term->value.is_temporal() && YmdOf(term->value.Day()).year == 2024);
        bare = bare &&
               ((step.op == Op::kSubstring && step.n == 1) ||
                (step.op == Op::kIntDiv && (step.operand.n == 100 || step.operand.n == 10000)));
        periods = (step.op == Op::kIntDiv || step.op == Op::kDivide) && !table.axis.counts_days() &&
                  CutsIntoPeriods(step.operand, table.axis);
      }
      if (term->kind != TermKind::kColumn) continue;
      fit = std::max(fit, dated ? Fit::kDated : bare || periods ? Fit::kBare : Fit::kNone);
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
      if (type.max <= std::numeric_limits<uint8_t>::max()) return {};
      if (type.max <= kLastDay16) return {DayEncoding::kUnixDays};
      if (type.max <= std::numeric_limits<uint32_t>::max())
        return {DayEncoding::kDayNumber, DayEncoding::kUnixSeconds, DayEncoding::kUnixDays};
      return {DayEncoding::kDayNumber,  DayEncoding::kUnixSeconds, DayEncoding::kUnixMillis,
              DayEncoding::kUnixMicros, DayEncoding::kUnixNanos,   DayEncoding::kUnixDays};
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
    bool days_too = false;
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
      if (!stated && fit == Fit::kNone) continue;
      if (encoding == DayEncoding::kUnixDays && best && best->column == &column &&
          best->encoding == DayEncoding::kUnixSeconds && !best->assumed) {
        best->days_too = true;
      }
      const int rank = type.sample.is_temporal()    ? 3
                       : fit == Fit::kDated         ? 2
                       : SoundsLikeDay(column.name) ? 1
                                                    : 0;
      const bool assumed = !stated && (fit != Fit::kDated || type.sample.kind == Kind::kString);
      if (!best || rank > best->rank) best = {rank, &column, encoding, assumed};
    }
  }
  table.partition.reset();
  if (!best) return;
  SetPartition(table, *best->column, best->encoding, best->assumed);
  table.partition->days_or_seconds = best->days_too;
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

// The table as if it were partitioned by the expression of its MATERIALIZED partition column, if
// that is a date made from one other column.
std::optional<Relation> SourceOf(TableSchema schema, const PartitionColumn& partition) {
  const ColumnSchema column =
      *std::ranges::find(schema.columns, partition.name, &ColumnSchema::name);
  if (column.materialized.empty()) return std::nullopt;
  schema.partition_key = "CAST((" + column.materialized + "\n), " + SqlString(column.type) + ")";
  schema.encoding.reset();
  for (ColumnSchema& other : schema.columns) other.materialized.clear();
  Relation source = Relation::Table(schema);
  const PartitionColumn* from = source.partition_column();
  if (from == nullptr || from->name == partition.name || from->nullable || from->assumed)
    return std::nullopt;
  // An engine that merges rows may add up the integers that are not in its sorting key.
  const bool integer = source.definition().axis.Sample().kind == Kind::kInt;
  if (integer && !schema.sorting_key.empty() && !SortsByDay(schema.sorting_key, from->name))
    return std::nullopt;
  const SampleRow row(source, absl::UTCTimeZone(), absl::CivilSecond(2024, 3, 15));
  if (!row.Evaluate(source.definition().tree->root()).known()) return std::nullopt;
  return source;
}

std::shared_ptr<Definition> ForwardTo(std::vector<ObjectName> targets, bool distributed) {
  auto forward = std::make_shared<Definition>();
  forward->form = Definition::Form::kForward;
  forward->targets = std::move(targets);
  forward->distributed = distributed;
  return forward;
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
  return solver_.Days(0);
}

std::optional<DayRange> OpenDaysOfPartition(const Relation& table, std::string_view id,
                                            const absl::TimeZone& server_zone) {
  if (table.partition_column() == nullptr) return std::nullopt;
  const auto find = [&](Analyzer& analyzer) {
    return analyzer.DaysOfPartition(table.definition(), id);
  };
  return WithAnalyzer(Zone(server_zone), find).value_or(std::nullopt);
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
  if (table->partition) table->source = ranges_internal::SourceOf(schema, *table->partition);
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
  return Relation(ranges_internal::ForwardTo(std::move(targets), true));
}

Relation Relation::LocalForward(std::vector<ObjectName> targets) {
  return Relation(ranges_internal::ForwardTo(std::move(targets), false));
}

const PartitionColumn* Relation::partition_column() const {
  return definition_->partition ? &*definition_->partition : nullptr;
}

std::optional<DayRange> Relation::DaysOfPartition(std::string_view id,
                                                  const absl::TimeZone& server_zone) const {
  const std::optional<DayRange> days = ranges_internal::OpenDaysOfPartition(*this, id, server_zone);
  return days && days->from && days->to ? days : std::nullopt;
}

}  // namespace zkch
