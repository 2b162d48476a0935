#include "sql/ranges/row.h"

#include <algorithm>

#include "sql/ranges/functions.h"
#include "sql/ranges/scope.h"

namespace zkch::ranges_internal {
namespace {

constexpr size_t kMaxSampleArguments = 8;

// The functions that choose one of their arguments, whose types may differ. Nothing for any other.
std::optional<Value> Chosen(std::string_view function, const std::vector<Value>& values) {
  const auto is = [&](std::string_view name, size_t count) {
    return values.size() == count && EqualsIgnoreCase(function, name);
  };
  if (is("ifNull", 2) || is("coalesce", 2)) return values[values[0].kind == Kind::kNull ? 1 : 0];
  if (is("if", 3)) return values[0].kind == Kind::kInt ? values[values[0].n != 0 ? 1 : 2] : Value();
  if (is("least", 2) || is("greatest", 2)) {
    const std::optional<int> order = Order(values[0], values[1]);
    return order ? values[(*order < 0) == is("least", 2) ? 0 : 1] : Value();
  }
  if (is("CAST", 2) && values[0].kind == Kind::kString &&
      ParseType(values[1].text(), {}).sample.kind == Kind::kString) {
    return values[0];
  }
  return std::nullopt;
}

}  // namespace

SampleRow::SampleRow(const Relation& table, const absl::TimeZone& server_zone,
                     absl::CivilSecond time, bool in_days)
    : zone_(server_zone), column_(table.partition_column()->name) {
  const PartitionColumn& column = *table.partition_column();
  Axis axis = table.definition().axis;
  if (in_days && column.days_or_seconds) axis = axis.InDays();
  if (column.time_zone.empty()) axis.zone = zone_;
  if (axis.counts_days()) time = absl::CivilDay(time);
  time_ = absl::FromCivil(time, axis.zone.zone());
  value_ = axis.At(axis.counts_days() ? absl::CivilDay(time) - absl::CivilDay(1970)
                                      : axis.PointsIn(absl::ToUnixSeconds(time_)));
}

Value SampleRow::Evaluate(const SyntaxNode& expression) const {
  if (expression.kind == SyntaxKind::kNumber) return ParseNumber(expression.text);
  if (expression.kind == SyntaxKind::kString) return Value::Text(expression.text);
  if (expression.kind == SyntaxKind::kCall) return EvaluateCall(expression);
  return IsBareName(expression) && expression.text == column_ ? value_ : Value();
}

Value SampleRow::EvaluateCall(const SyntaxNode& call) const {
  const Function* function = FindFunction(call.text);
  if (function == nullptr || function->reads_clock) return {};
  if (call.children.size() > kMaxSampleArguments) return {};
  Terms terms(kNone);
  std::vector<Value> values;
  std::vector<const Term*> arguments;
  for (const SyntaxNode& child : call.children) {
    // The one tuple that is understood is that of several intervals.
    const bool tuple = child.kind == SyntaxKind::kCall && child.text == "tuple";
    std::vector<const Term*> items;
    for (const SyntaxNode& item : tuple ? child.children : Nodes(&child, 1))
      items.push_back(terms.Constant(Evaluate(item)));
    arguments.push_back(tuple ? terms.Tuple(items) : items[0]);
    values.push_back(arguments.back()->value);
  }
  if (const std::optional<Value> chosen = Chosen(call.text, values)) return *chosen;
  const Term* result = CallFunction(call.text, *function, arguments, {.zone = zone_}, terms);
  return result->constant() ? result->value : Value();
}

std::optional<absl::Time> SampleRow::TimeOf(const SyntaxNode& expression) const {
  const Value value = Evaluate(expression);
  if (!value.is_temporal()) return std::nullopt;
  return absl::FromUnixSeconds(value.is_date() ? zone_.StartOfDay(value.n) : value.Seconds());
}

}  // namespace zkch::ranges_internal
