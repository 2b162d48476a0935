// Conditions, numbers and strings, and the table of all functions.
#include "sql/ranges/functions.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "sql/ranges/call.h"

namespace zkch::ranges_internal {
namespace {

const Term* MakeCompare(const Call& call) {
  return call.terms.Compare(static_cast<Comparison>(call.function.n), call[0], call[1]);
}

const Term* MakeBetween(const Call& call) {
  return call.terms.And({call.terms.Compare(Comparison::kAtLeast, call[0], call[1]),
                         call.terms.Compare(Comparison::kAtMost, call[0], call[2])});
}

const Term* MakeAnd(const Call& call) { return call.terms.And(call.arguments); }
const Term* MakeOr(const Call& call) { return call.terms.Or(call.arguments); }
const Term* MakeNot(const Call& call) { return call.terms.Not(call[0]); }
const Term* MakeIsNull(const Call& call) { return call.terms.IsNull(call[0]); }
const Term* MakeTuple(const Call& call) { return call.terms.Tuple(call.arguments); }
const Term* MakeIdentity(const Call& call) { return call[0]; }
const Term* MakeSameType(const Call& call) { return call.terms.OpaqueLike(call[0]->value); }
const Term* MakeCount(const Call& call) { return call.terms.OpaqueLike(Value::Int(1)); }

template <const Term* (*kMake)(const Call&)>
const Term* MakeNegated(const Call& call) {
  return call.terms.Not(kMake(call));
}

const Term* MakeXor(const Call& call) {
  Terms& terms = call.terms;
  if (call.size() != 2) return call.Opaque();
  return terms.Or(
      {terms.And({call[0], terms.Not(call[1])}), terms.And({terms.Not(call[0]), call[1]})});
}

// Elements of an array share a type, so one may change what another means.
const Term* MakeArray(const Call& call) {
  const auto differs = [&](const Term* item) {
    return item->kind != TermKind::kTuple && item->value.kind != Kind::kNull &&
           !SameType(item->value, call[0]->value);
  };
  return std::any_of(call.arguments.begin(), call.arguments.end(), differs) ? call.Opaque()
                                                                            : MakeTuple(call);
}

// One of the constants, whichever table the row is from.
const Term* MakeArrayJoin(const Call& call) {
  const TermList items = call[0]->items;
  if (call[0]->kind != TermKind::kTuple || items.empty() ||
      !std::ranges::all_of(items, &Term::constant)) {
    return call.Opaque();
  }
  std::vector<const Term*> branches;
  branches.reserve(items.size());
  for (const Term* item : items) branches.push_back(call.terms.Branch(0, 0, item));
  return call.terms.Choice(branches);
}

const Term* MakeHas(const Call& call) {
  const bool same = call[0]->kind == TermKind::kTuple && !call[0]->items.empty() &&
                    SameType(call[0]->items[0]->value, call[1]->value);
  return same ? call.terms.In(call[1], call[0]) : call.Opaque();
}

// n: the number of arguments before the first pair.
const Term* MakeCase(const Call& call) {
  const auto first = static_cast<size_t>(call.function.n);
  if (call.size() < first + 3 || (call.size() - first) % 2 == 0) return call.Opaque();
  const Term* rest = call.arguments.back();
  for (size_t i = call.size() - 1; i > first; i -= 2) {
    const Term* when =
        first == 0 ? call[i - 2] : call.terms.In(call[0], call.terms.Tuple({call[i - 2]}));
    rest = call.terms.If(when, call[i - 1], rest);
  }
  return rest;
}

const Term* MakeCoalesce(const Call& call) {
  for (const Term* other : call.arguments) {
    if (!SameType(other->value, call[0]->value)) return call.Opaque();
  }
  if (call[0]->condition() && call.size() == 2) {
    Terms& terms = call.terms;
    return terms.If(call[0], terms.Constant(Value::Int(1)),
                    terms.If(terms.Not(call[0]), terms.Constant(Value::Int(0)), call[1]));
  }
  return call.Apply({.op = Op::kNotNull}, call[0]);
}

const Term* MakeNullIf(const Call& call) {
  return call.terms.If(call.terms.Compare(Comparison::kEqual, call[0], call[1]),
                       call.terms.Constant({.kind = Kind::kNull}), call[0]);
}

// n: the sign of a comparison that the first of two values wins. Versions differ on NULL.
const Term* MakeExtreme(const Call& call) {
  if (call.size() != 2 || !SameType(call[0]->value, call[1]->value)) return call.Opaque();
  Terms& terms = call.terms;
  const Comparison wins = call.function.n > 0 ? Comparison::kAtLeast : Comparison::kAtMost;
  const Term* first = terms.Compare(wins, call[0], call[1]);
  return terms.If(first, call[0],
                  terms.If(terms.Not(first), call[1], terms.OpaqueLike(call[0]->value)));
}

const Term* MakeArithmetic(const Call& call) {
  const Op op = call.function.op;
  const bool swap = op == Op::kMultiply && !call[1]->constant();
  const Term* operand = call[swap ? 0 : 1];
  if (call.size() != 2 || !operand->constant()) return call.Opaque();
  return call.Apply({.op = op, .operand = operand->value}, call[swap ? 1 : 0]);
}

const Term* MakeNegate(const Call& call) {
  return call.Apply({.op = Op::kMultiply, .operand = Value::Int(-1)}, call[0]);
}

const Term* MakeAbs(const Call& call) {
  const Term* zero = call.terms.Constant(Value::Int(0));
  return call.terms.If(call.terms.Compare(Comparison::kLess, call[0], zero), MakeNegate(call),
                       call[0]);
}

// n: the bits, negative if signed.
const Term* MakeInt(const Call& call) {
  const int64_t bits = call.function.n < 0 ? -call.function.n - 1 : call.function.n;
  const int64_t max = bits >= 63 ? std::numeric_limits<int64_t>::max() : (int64_t{1} << bits) - 1;
  return call.Apply({.op = Op::kToInt, .n = call.function.n < 0 ? -max : 0, .m = max}, call[0], 1);
}

const Term* Substring(const Call& call, int64_t from, int64_t size) {
  if (from < 1 || size < 0) return call.Opaque();
  return call.Apply({.op = Op::kSubstring, .n = from, .m = size}, call[0]);
}

const Term* MakeSubstring(const Call& call) {
  return Substring(call, call.Int(1).value_or(0), call.size() == 2 ? 64 : call.Int(2).value_or(-1));
}

const Term* MakeLeft(const Call& call) { return Substring(call, 1, call.Int(1).value_or(-1)); }

const Term* HasPrefix(const Call& call, std::string_view prefix) {
  return call.terms.Compare(Comparison::kEqual,
                            Substring(call, 1, static_cast<int64_t>(prefix.size())),
                            call.terms.Constant(Value::Text(prefix)));
}

const Term* MakeStartsWith(const Call& call) {
  return call.Text(1) ? HasPrefix(call, *call.Text(1)) : call.Opaque();
}

// Only the digits and separators that start a pattern are used, so letter case does not matter.
const Term* MakeLike(const Call& call) {
  const std::string_view pattern = call.Text(1).value_or("");
  const std::string_view prefix = pattern.substr(0, pattern.find_first_not_of("0123456789-: "));
  if (prefix.empty() || call.size() != 2) return call.Opaque();
  if (prefix == pattern) return call.terms.Compare(Comparison::kEqual, call[0], call[1]);
  const Term* starts = HasPrefix(call, prefix);
  return pattern.substr(prefix.size()) == "%" ? starts : call.terms.And({starts, call.Opaque()});
}

const Term* MakeMatch(const Call& call) {
  const std::string_view pattern = call.Text(1).value_or("");
  if (!pattern.starts_with('^') || pattern.find('|') != std::string_view::npos)
    return call.Opaque();
  size_t end = std::min(pattern.find_first_not_of("0123456789-", 1), pattern.size());
  if (end == pattern.size()) return HasPrefix(call, pattern.substr(1));
  // A quantifier can make the last character optional.
  if (std::string_view("?*{").find(pattern[end]) != std::string_view::npos) --end;
  return end > 1 ? call.terms.And({HasPrefix(call, pattern.substr(1, end - 1)), call.Opaque()})
                 : call.Opaque();
}

const Term* MakeConcat(const Call& call) {
  const auto text = [&](size_t i) { return call.Apply({.op = Op::kToText}, call[i]); };
  const Term* whole = text(0);
  for (size_t i = 1; i < call.size() && !whole->opaque(); ++i) {
    const Term* next = text(i);
    const Term* fixed = next->constant() ? next : whole;
    if (!fixed->constant() || fixed->value.kind != Kind::kString) return call.Opaque();
    whole = call.Apply({.op = fixed == next ? Op::kAppend : Op::kPrepend, .operand = fixed->value},
                       fixed == next ? whole : next);
  }
  return whole;
}

const Term* MakeReplace(const Call& call) {
  if (call.Text(1).value_or("").size() != 1 || !call.Text(2)) return call.Opaque();
  return call.Apply({.op = Op::kReplace, .text = *call.Text(1), .operand = call[2]->value},
                    call[0]);
}

// Names are in lower case.
class FunctionTable {
 public:
  FunctionTable() {
    AddConditions();
    AddConversions();
    AddCalendar();
    AddOthers();
  }

  const Function* Find(std::string_view name) const {
    const auto found = functions_.find(name);
    return found == functions_.end() ? nullptr : &found->second;
  }

 private:
  struct ShorterFirst {
    using is_transparent = void;
    bool operator()(std::string_view a, std::string_view b) const {
      return a.size() != b.size() ? a.size() < b.size() : a < b;
    }
  };

  void Add(std::string_view names, const Function& function) {
    for (const std::string_view name : Split(names, ' ')) functions_[Lower(name)] = function;
  }
  // With the variants that give a default or NULL for bad input, which is never followed.
  void AddLenient(std::string_view names, const Function& function) {
    for (const std::string_view name : Split(names, ' ')) {
      for (const char* suffix : {"", "OrNull", "OrZero"}) Add(std::string(name) + suffix, function);
    }
  }
  void AddStep(std::string_view names, Op op, int64_t n = 0, Unit unit = Unit::kDay) {
    Add(names, {MakeStep, op, unit, n});
  }
  void AddCompare(std::string_view names, Comparison comparison) {
    Add(names, {.make = MakeCompare, .n = static_cast<int64_t>(comparison)});
  }

  void AddConditions() {
    AddCompare("less", Comparison::kLess);
    AddCompare("lessOrEquals", Comparison::kAtMost);
    AddCompare("equals", Comparison::kEqual);
    AddCompare("notEquals", Comparison::kUnequal);
    AddCompare("greaterOrEquals", Comparison::kAtLeast);
    AddCompare("greater", Comparison::kGreater);
    AddCompare("isNotDistinctFrom", Comparison::kSame);
    Add("isDistinctFrom",
        {.make = MakeNegated<MakeCompare>, .n = static_cast<int64_t>(Comparison::kSame)});
    Add("between", {MakeBetween});
    Add("and", {MakeAnd});
    Add("or", {MakeOr});
    Add("xor", {MakeXor});
    Add("not", {MakeNot});
    Add("isNull", {MakeIsNull});
    Add("isNotNull", {MakeNegated<MakeIsNull>});
    Add("if multiIf", {MakeCase});
    Add("caseWithExpression", {.make = MakeCase, .n = 1});
    Add("has", {MakeHas});
    Add("like ilike", {MakeLike});
    Add("notLike notILike", {MakeNegated<MakeLike>});
    Add("match", {MakeMatch});
    Add("startsWith", {MakeStartsWith});
    Add("in globalIn nullIn globalNullIn", {.role = Role::kIn});
    Add("notIn globalNotIn notNullIn globalNotNullIn", {.role = Role::kNotIn});
  }

  void AddConversions() {
    Add("CAST _CAST accurateCast", {MakeCast});
    Add("accurateCastOrNull accurateCastOrDefault", {MakeCheckedCast});
    AddLenient("toDate", {MakeStep, Op::kToDate});
    AddLenient("toDate32", {MakeStep, Op::kToDate32});
    AddLenient("toDateTime toDateTime32", {.make = MakeTime, .n = -1});
    AddLenient("toDateTime64", {.make = MakeTime, .n = 3});
    AddLenient("parseDateTimeBestEffort parseDateTime32BestEffort parseDateTimeBestEffortUS",
               {.make = MakeBestEffort, .n = -1});
    AddLenient("parseDateTime64BestEffort", {.make = MakeBestEffort, .n = 3});
    for (const int64_t bits : {8, 16, 32, 64}) {
      AddLenient("toUInt" + std::to_string(bits), {.make = MakeInt, .n = bits});
      AddLenient("toInt" + std::to_string(bits), {.make = MakeInt, .n = -bits});
    }
    AddStep("DATE", Op::kToDate);
    AddStep("timestamp", Op::kToTime64, 6);
    AddStep("toTimeZone", Op::kInZone);
    AddStep("toFloat64", Op::kToFloat);
    AddStep("toString", Op::kToText);
    AddStep("toUnixTimestamp", Op::kToUnix);
    AddStep("YYYYMMDDToDate", Op::kFromDayNumber);
    AddStep("YYYYMMDDToDate32", Op::kFromDayNumber, 1);
    for (const auto& [name, scale] : {std::pair("Milli", 3), {"Micro", 6}, {"Nano", 9}}) {
      AddStep(std::string("toUnixTimestamp64") + name, Op::kToUnix, scale);
      AddStep(std::string("fromUnixTimestamp64") + name, Op::kFromTicks, scale);
    }
    Add("fromUnixTimestamp FROM_UNIXTIME", {MakeFromUnix});
    Add("formatDateTime DATE_FORMAT", {MakeFormat});
    AddLenient("parseDateTime", {MakeParse});
    Add("makeDate", {MakeDate});
    Add("makeDate32", {.make = MakeDate, .n = 1});
  }

  void AddCalendar() {
    Add("now current_timestamp", {.make = MakeNow, .n = -1, .reads_clock = true});
    Add("UTCTimestamp UTC_timestamp", {.make = MakeUtcNow, .n = -1, .reads_clock = true});
    Add("now64", {.make = MakeNow, .n = 3, .reads_clock = true});
    Add("today curdate current_date", {.make = MakeToday, .reads_clock = true});
    Add("yesterday", {.make = MakeToday, .n = -1, .reads_clock = true});
    for (size_t i = 0; i < select_internal::kUnitNames.size(); ++i) {
      const auto unit = static_cast<Unit>(i);
      const std::string word(select_internal::NamesOf(unit).word());
      Add("toInterval" + word, {.make = MakeInterval, .unit = unit});
      Add("add" + word + "s", {.make = MakeShift, .unit = unit, .n = 1});
      Add("subtract" + word + "s", {.make = MakeShift, .unit = unit, .n = -1});
      if (unit > Unit::kSecond) AddStep("toStartOf" + word, Op::kStartOf, 1, unit);
      if (unit >= Unit::kDay) AddStep("toRelative" + word + "Num", Op::kRelative, 0, unit);
    }
    AddStep("toStartOfFiveMinutes toStartOfFiveMinute", Op::kStartOf, 5, Unit::kMinute);
    AddStep("toStartOfTenMinutes", Op::kStartOf, 10, Unit::kMinute);
    AddStep("toStartOfFifteenMinutes", Op::kStartOf, 15, Unit::kMinute);
    AddStep("timeSlot", Op::kStartOf, 30, Unit::kMinute);
    AddStep("toMonday", Op::kStartOfWeek, 1);
    Add("toStartOfWeek", {MakeWeekEdge, Op::kStartOfWeek});
    Add("toLastDayOfWeek", {MakeWeekEdge, Op::kEndOfWeek});
    AddStep("toLastDayOfMonth LAST_DAY", Op::kEndOfMonth);
    AddStep("toYear YEAR", Op::kDigits, 4);
    AddStep("toYYYYMM", Op::kDigits, 6);
    AddStep("toYYYYMMDD", Op::kDigits, 8);
    AddStep("toYYYYMMDDhhmmss", Op::kDigits, 14);
    AddStep("toHour HOUR", Op::kField, 0, Unit::kHour);
    Add("toQuarter QUARTER", {MakeField, Op::kField, Unit::kQuarter});
    Add("toMonth MONTH", {MakeField, Op::kField, Unit::kMonth});
    Add("toDayOfMonth DAY DAYOFMONTH", {MakeField, Op::kField, Unit::kDay});
    Add("toDayOfYear DAYOFYEAR", {MakeField, Op::kDayOfYear});
    Add("toDayOfWeek DAYOFWEEK", {MakeDayOfWeek});
    Add("toYearWeek YEARWEEK", {MakeYearWeek});
    Add("toISOYear", {MakeIsoPart, Op::kIntDiv});
    Add("toISOWeek", {MakeIsoPart, Op::kModulo});
    AddStep("toStartOfISOYear", Op::kStartOfIsoYear);
    Add("toStartOfSecond", {MakeStartOfSecond});
    Add("dateTrunc date_trunc", {MakeTruncate});
    Add("toStartOfInterval", {MakeStartOfInterval});
    Add("dateAdd date_add timestampAdd timestamp_add addDate", {.make = MakeDateAdd, .n = 1});
    Add("dateSub date_sub timestampSub timestamp_sub subDate", {.make = MakeDateAdd, .n = -1});
    Add("dateDiff date_diff timestampDiff timestamp_diff", {MakeDateDiff});
    Add("age", {MakeAge});
  }

  void AddOthers() {
    Add("plus", {.make = MakeSum, .n = 1});
    Add("minus", {.make = MakeSum, .n = -1});
    Add("multiply", {MakeArithmetic, Op::kMultiply});
    Add("divide", {MakeArithmetic, Op::kDivide});
    Add("intDiv", {MakeArithmetic, Op::kIntDiv});
    Add("modulo mod", {MakeArithmetic, Op::kModulo});
    Add("abs", {MakeAbs});
    Add("nullIf", {MakeNullIf});
    Add("negate", {MakeNegate});
    AddStep("floor", Op::kFloor);
    Add("greatest", {.make = MakeExtreme, .n = 1});
    Add("least", {.make = MakeExtreme, .n = -1});
    Add("substring substr mid", {MakeSubstring});
    Add("left", {MakeLeft});
    Add("concat", {MakeConcat});
    Add("replaceAll replace", {MakeReplace});
    Add("tuple", {MakeTuple});
    Add("array", {MakeArray});
    Add("arrayJoin", {MakeArrayJoin});
    Add("identity materialize toNullable toLowCardinality", {MakeIdentity});
    Add("assumeNotNull ifNull coalesce", {MakeCoalesce});
    Add("min max any anyLast argMin argMax", {MakeSameType});
    Add("count countIf uniq uniqExact", {MakeCount});
    Add("neighbor runningDifference runningDifferenceStartingWithFirstValue runningAccumulate "
        "runningConcurrency rowNumberInAllBlocks rowNumberInBlock blockNumber blockSize "
        "blockSerializedSize lowCardinalityIndices lowCardinalityKeys generateSerialID",
        {.role = Role::kStateful});
    Add("joinGet joinGetOrNull", {.role = Role::kJoinGet});
    Add("currentDatabase DATABASE current_database", {.role = Role::kCurrentDatabase});
  }

  std::map<std::string, Function, ShorterFirst> functions_;
};

}  // namespace

const Function* FindFunction(std::string_view name) {
  static const FunctionTable table;
  std::array<char, 48> lower{};
  if (name.size() > lower.size()) return nullptr;
  std::transform(name.begin(), name.end(), lower.begin(), absl::ascii_tolower);
  return table.Find({lower.data(), name.size()});
}

const Term* CallFunction(std::string_view name, const Function& function, TermList arguments,
                         const Clock& clock, Terms& terms) {
  if (function.make == nullptr) return terms.Opaque();
  return terms.Derive(name, arguments, function.reads_clock, [&] {
    return function.make({function, arguments, clock, terms});
  });
}

}  // namespace zkch::ranges_internal
