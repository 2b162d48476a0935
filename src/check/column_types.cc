#include "check/column_types.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "base/text.h"
#include "check/schema_text.h"

namespace zkch {
namespace {

constexpr int kDeepestType = 16;

// A type's name in lower case, and its arguments as written.
struct TypeCall {
  std::string name;
  std::vector<std::string> arguments;
};

// The name may go on after the brackets: INT(11) UNSIGNED.
TypeCall SplitType(std::string_view text) {
  TypeCall call;
  std::vector<std::string> words;
  int depth = 0;
  size_t start = 0;
  for (const Token& token : Tokenize(text)) {
    if (depth == 0 && token.Is("(")) {
      start = token.end();
    } else if (depth == 0 && !token.Is("SIGNED")) {
      words.push_back(Lower(token.text));
    } else if (depth == 1 && token.Is(")")) {
      call.arguments = TopLevelItems(Trim(text.substr(start, token.offset - start)));
      std::erase(call.arguments, "");
    }
    depth += NestingChange(token);
  }
  call.name = Join(words, " ");
  return call;
}

// The types whose arguments do not count, by each of their names.
const std::map<std::string_view, std::string_view>& PlainTypes() {
  static const auto kTypes = [] {
    std::map<std::string_view, std::string_view> types;
    for (const std::string_view row :
         {"int8,tinyint,byte,int1",
          "int16,smallint",
          "int32,int,integer,mediumint",
          "int64,bigint",
          "int128",
          "int256",
          "uint8,tinyint unsigned,int1 unsigned",
          "uint16,smallint unsigned,year",
          "uint32,int unsigned,integer unsigned,mediumint unsigned",
          "uint64,bigint unsigned",
          "uint128",
          "uint256",
          "float32,float,real,single",
          "float64,double,double precision",
          "string,text,varchar,char,blob,longtext,mediumtext,tinytext,nvarchar,character varying",
          "date",
          "date32",
          "uuid",
          "bool,boolean",
          "ipv4,inet4",
          "ipv6,inet6",
          "aggregatefunction"}) {
      const std::vector<std::string_view> names = Split(row, ',');
      for (const std::string_view name : names) types[name] = names.front();
    }
    return types;
  }();
  return kTypes;
}

// `fallback` if the argument is left out. Nothing if it is not a number.
std::optional<int64_t> NumberAt(const TypeCall& call, size_t index, int64_t fallback) {
  return index < call.arguments.size() ? ParseInt(call.arguments[index]) : fallback;
}

std::string TimeSpelling(const TypeCall& call) {
  int64_t scale = call.name == "datetime64" ? 3 : 0;
  std::string zone;
  const std::string arguments = Join(call.arguments);
  for (const Token& token : Tokenize(arguments)) {
    if (token.kind == TokenKind::kNumber) scale = ParseInt(token.text).value_or(scale);
    if (token.kind == TokenKind::kString) zone = Unquote(token);
  }
  const bool whole_seconds = scale == 0 && call.name != "datetime64";
  return fmt::format("datetime{}({}, {})", whole_seconds ? 32 : 64, scale, zone);
}

std::string DecimalSpelling(const TypeCall& call) {
  const std::map<std::string_view, int64_t> digits_of{
      {"decimal32", 9}, {"decimal64", 18}, {"decimal128", 38}, {"decimal256", 76}};
  const bool sized = digits_of.contains(call.name);
  const std::optional<int64_t> digits = sized ? digits_of.at(call.name) : NumberAt(call, 0, 10);
  const std::optional<int64_t> scale = NumberAt(call, sized ? 0 : 1, 0);
  return digits && scale ? fmt::format("decimal({}, {})", *digits, *scale) : "";
}

// A value that is left out is one more than the one before it.
std::string EnumSpelling(const TypeCall& call) {
  std::map<int64_t, std::string> names;
  int64_t value = 0;
  for (const std::string& item : call.arguments) {
    const std::vector<Token> tokens = Tokenize(item);
    if (tokens.empty() || Unquote(tokens[0]) == "[HIDDEN]") return "";
    const std::optional<int16_t> given =
        tokens.size() > 2 ? ParseInt<int16_t>(item.substr(tokens[2].offset)) : std::nullopt;
    if (tokens.size() > 1 && !given) return "";
    value = given ? *given : value + 1;
    names[value] = Unquote(tokens[0]);
  }
  std::string spelling = "enum";
  for (const auto& [number, name] : names)
    spelling += fmt::format(" {}={}", SqlString(name), number);
  return spelling;
}

bool HoldsTypes(const TypeCall& call) {
  return call.name == "nullable" || call.name == "lowcardinality" || call.name == "array" ||
         call.name == "map" || call.name == "tuple" || call.name == "simpleaggregatefunction";
}

// One spelling for the type, without the types that it holds. Empty if it is not understood.
std::string UsualSpelling(const TypeCall& call) {
  const std::string& name = call.name;
  if (HoldsTypes(call)) return fmt::format("{} of {}", name, call.arguments.size());
  if (PlainTypes().contains(name)) return std::string(PlainTypes().at(name));
  if (name.starts_with("datetime") || name == "timestamp") return TimeSpelling(call);
  if (name.starts_with("decimal") || name == "numeric" || name == "dec")
    return DecimalSpelling(call);
  if (name.starts_with("enum")) return EnumSpelling(call);
  const std::optional<int64_t> length = NumberAt(call, 0, 0);
  const bool fixed = (name == "fixedstring" || name == "binary") && length;
  return fixed ? fmt::format("fixedstring({})", *length) : "";
}

// An element of a tuple may have a name before its type.
std::pair<std::string, std::string_view> SplitElement(std::string_view element) {
  const std::vector<Token> tokens = Tokenize(element);
  if (tokens.size() < 2 || !tokens[1].IsName()) return {"", element};
  return {Unquote(tokens[0]), element.substr(tokens[1].offset)};
}

bool TypesDifferBelow(std::string_view a, std::string_view b, int depth) {
  if (depth > kDeepestType) return false;
  const TypeCall first = SplitType(a);
  const TypeCall second = SplitType(b);
  const std::string one = UsualSpelling(first);
  const std::string other = UsualSpelling(second);
  if (one.empty() || other.empty()) return false;
  if (one != other || !HoldsTypes(first)) return one != other;
  for (size_t i = 0; i < first.arguments.size(); ++i) {
    auto ours = std::pair<std::string, std::string_view>("", first.arguments[i]);
    auto theirs = std::pair<std::string, std::string_view>("", second.arguments[i]);
    if (first.name == "tuple") {
      ours = SplitElement(ours.second);
      theirs = SplitElement(theirs.second);
    }
    if (ours.first != theirs.first || TypesDifferBelow(ours.second, theirs.second, depth + 1))
      return true;
  }
  return false;
}

std::string Unwrapped(std::string_view type, std::string_view wrapper) {
  const TypeCall call = SplitType(type);
  return call.name == wrapper && call.arguments.size() == 1 ? call.arguments[0] : std::string(type);
}

bool HoldsNulls(std::string_view type) {
  return SplitType(Unwrapped(type, "lowcardinality")).name == "nullable";
}

// What a type of numbers holds exactly.
struct NumberRange {
  bool negative;
  double whole_bits;
  int64_t scale = 0;
};

std::optional<NumberRange> RangeOfNumbers(const TypeCall& call) {
  const std::string_view name = call.name;
  if (name == "decimal") {
    const std::optional<int64_t> digits = NumberAt(call, 0, 10);
    const std::optional<int64_t> scale = NumberAt(call, 1, 0);
    if (!digits || !scale) return std::nullopt;
    return NumberRange{true, static_cast<double>(*digits - *scale) * std::log2(10), *scale};
  }
  const bool negative = name.starts_with("int");
  if (!negative && !name.starts_with("uint")) return std::nullopt;
  const std::optional<int16_t> bits = ParseInt<int16_t>(name.substr(negative ? 3 : 4));
  if (!bits) return std::nullopt;
  return NumberRange{negative, static_cast<double>(negative ? *bits - 1 : *bits)};
}

bool ValuesFit(const TypeCall& from, const TypeCall& to) {
  if (to.name == "string" || (from.name == to.name && from.arguments == to.arguments)) return true;
  if (from.name == "float32") return to.name == "float64";
  if (from.name == "date") return to.name == "date32" || to.name.starts_with("datetime");
  if (from.name == "datetime") return to.name.starts_with("datetime");
  if (from.name == "datetime64")
    return to.name == from.name && NumberAt(from, 0, 3) <= NumberAt(to, 0, 3);
  const std::optional<NumberRange> narrow = RangeOfNumbers(from);
  std::optional<NumberRange> wide = RangeOfNumbers(to);
  if (to.name == "float32") wide = {true, std::numeric_limits<float>::digits};
  if (to.name == "float64") wide = {true, std::numeric_limits<double>::digits};
  return narrow && wide && (wide->negative || !narrow->negative) &&
         narrow->whole_bits <= wide->whole_bits && narrow->scale <= wide->scale;
}

bool FitsBelow(std::string_view from, std::string_view to, int depth) {
  if (depth > kDeepestType || (HoldsNulls(from) && !HoldsNulls(to))) return false;
  const TypeCall first = SplitType(Unwrapped(Unwrapped(from, "lowcardinality"), "nullable"));
  const TypeCall second = SplitType(Unwrapped(Unwrapped(to, "lowcardinality"), "nullable"));
  if (first.name != second.name || (first.name != "array" && first.name != "map"))
    return ValuesFit(first, second);
  return std::ranges::equal(
      first.arguments, second.arguments,
      [&](const std::string& a, const std::string& b) { return FitsBelow(a, b, depth + 1); });
}

}  // namespace

bool AlwaysFits(std::string_view from, std::string_view to) { return FitsBelow(from, to, 0); }

std::string WithNullsOf(std::string_view other, std::string_view type) {
  if (!HoldsNulls(other) || HoldsNulls(type)) return std::string(type);
  const std::string inner = Unwrapped(type, "lowcardinality");
  return inner == type ? fmt::format("Nullable({})", inner)
                       : fmt::format("LowCardinality(Nullable({}))", inner);
}

bool TypesSurelyDiffer(std::string_view a, std::string_view b) { return TypesDifferBelow(a, b, 0); }

}  // namespace zkch
