#include "check/column_types.h"

#include <fmt/format.h>

#include <algorithm>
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
          "uint8,bool,boolean,tinyint unsigned,int1 unsigned",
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
          "enum,enum8,enum16",
          "tuple"}) {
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

// One spelling for a type that holds no other. Empty if it is not understood.
std::string UsualSpelling(const TypeCall& call) {
  const auto with = [](std::string_view name, std::optional<int64_t> number) {
    return number ? fmt::format("{}({})", name, *number) : "";
  };
  const std::string& name = call.name;
  if (PlainTypes().contains(name)) return std::string(PlainTypes().at(name));
  if (name == "fixedstring" || name == "binary") return with("fixedstring", NumberAt(call, 0, 0));
  if (name == "datetime64") return with(name, NumberAt(call, 0, 3));
  if (name == "datetime" || name == "datetime32" || name == "timestamp") {
    const int64_t scale = NumberAt(call, 0, 0).value_or(0);
    return scale == 0 ? "datetime" : with("datetime64", scale);
  }
  if (name == "decimal" || name == "numeric" || name == "dec") {
    const std::optional<int64_t> digits = NumberAt(call, 0, 10);
    if (!digits) return "";
    const int bits = *digits <= 9 ? 32 : *digits <= 18 ? 64 : *digits <= 38 ? 128 : 256;
    return with(fmt::format("decimal{}", bits), NumberAt(call, 1, 0));
  }
  return name.starts_with("decimal") ? with(name, NumberAt(call, 0, 0)) : "";
}

bool HoldsTypes(const TypeCall& call) {
  return call.name == "nullable" || call.name == "lowcardinality" || call.name == "array" ||
         call.name == "map";
}

bool TypesDifferBelow(std::string_view a, std::string_view b, int depth) {
  if (depth > kDeepestType) return false;
  const TypeCall first = SplitType(a);
  const TypeCall second = SplitType(b);
  if (first.name == "simpleaggregatefunction" && first.arguments.size() == 2)
    return TypesDifferBelow(first.arguments[1], b, depth + 1);
  if (second.name == "simpleaggregatefunction") return TypesDifferBelow(b, a, depth + 1);
  const std::string one = HoldsTypes(first) ? first.name : UsualSpelling(first);
  const std::string other = HoldsTypes(second) ? second.name : UsualSpelling(second);
  if (one.empty() || other.empty()) return false;
  if (one != other || !HoldsTypes(first)) return one != other;
  for (size_t i = 0; i < std::min(first.arguments.size(), second.arguments.size()); ++i) {
    if (TypesDifferBelow(first.arguments[i], second.arguments[i], depth + 1)) return true;
  }
  return false;
}

}  // namespace

bool TypesSurelyDiffer(std::string_view a, std::string_view b) { return TypesDifferBelow(a, b, 0); }

}  // namespace zkch
