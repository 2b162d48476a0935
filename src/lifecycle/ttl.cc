#include "lifecycle/ttl.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "sql/outline.h"

namespace zkch::lifecycle {
namespace {

using TokenList = std::vector<Token>;

std::string ColumnInSql(const std::string& name) {
  // Bare, these would be read as a value or as the start of an expression.
  const bool special = IsOneOf(
      Lower(name), {"null", "true", "false", "inf", "infinity", "nan", "not", "case", "interval",
                    "select", "with", "from", "distinct", "all", "exists", "remove"});
  return special ? "`" + name + "`" : SqlIdentifier(name);
}

// The moment from which a row's age counts. A value that is no day must not pass for 1970, and one
// that stands for "never" must not overflow into the past, so both become a day far ahead.
std::string AgeOrigin(const KnownTable& table, bool cap) {
  const PartitionColumn& column = *table.column();
  std::string name = ColumnInSql(column.name);
  // Functions pass this wrapper on to their result, and a TTL may not have it.
  if (constexpr std::string_view kWrapper = "LowCardinality(";
      table.column_type.starts_with(kWrapper)) {
    const std::string inner = table.column_type.substr(kWrapper.size());
    name = fmt::format("CAST({}, {})", name, SqlString(inner.substr(0, inner.size() - 1)));
  }
  constexpr std::string_view kFarDay = "toDate('2100-01-01')";
  const auto guarded = [](const std::string& value, std::string_view far, bool null, bool late) {
    const std::string filled = null ? fmt::format("ifNull({}, {})", value, far) : value;
    return late ? fmt::format("least({}, {})", filled, far) : filled;
  };
  const auto from_seconds = [&](std::string_view per_second) {
    return fmt::format(
        "toDateTime(least(greatest(intDiv(ifNull({0}, 4102444800{1}), 1{1}), 0), "
        "4102444800))",
        name, per_second);
  };
  switch (column.encoding) {
    case DayEncoding::kDate:
    case DayEncoding::kDate32:
      return guarded(name, kFarDay, column.nullable, cap);
    case DayEncoding::kDateTime:
    case DayEncoding::kDateTime64:
      return guarded(name, "toDateTime(4102444800)", column.nullable, cap);
    case DayEncoding::kDashedString:
    case DayEncoding::kCompactString:
    case DayEncoding::kDayNumber:
      // A month of 99 gives 1970, not NULL.
      return guarded(fmt::format("nullIf(toDateOrNull(toString({})), toDate(0))", name), kFarDay,
                     true, true);
    case DayEncoding::kUnixSeconds:
      return from_seconds("");
    case DayEncoding::kUnixMillis:
      return from_seconds("000");
  }
  return name;
}

// Rounded down, since a rule that seems longer than it is could be lengthened by accident.
std::optional<int64_t> DaysIn(std::string_view unit, int64_t count) {
  if (unit == "second") return count / 86400;
  if (unit == "minute") return count / 1440;
  if (unit == "hour") return count / 24;
  if (unit == "day") return count;
  if (unit == "week") return count * 7;
  const int64_t months = unit == "month" ? 1 : unit == "quarter" ? 3 : unit == "year" ? 12 : 0;
  if (months == 0) return std::nullopt;
  return count * months / 12 * 365 + std::max<int64_t>(0, count * months % 12 * 30 - 2);
}

bool SameTokens(const TokenList& tokens, size_t count, std::string_view text) {
  const TokenList other = Tokenize(text);
  return other.size() == count &&
         std::equal(other.begin(), other.end(), tokens.begin(),
                    [](const Token& a, const Token& b) { return Unquote(a) == Unquote(b); });
}

// ORIGIN + toIntervalUnit(N), as ClickHouse stores it.
std::optional<int64_t> DaysOfRule(TokenList rule, const KnownTable& table) {
  const PartitionColumn& column = *table.column();
  if (!rule.empty() && rule.back().Is("DELETE")) rule.pop_back();
  if (rule.size() < 6) return std::nullopt;
  const size_t plus = rule.size() - 5;
  const std::string function = Lower(rule[plus + 1].text);
  const std::optional<uint32_t> count = ParseInt<uint32_t>(rule[plus + 3].text);
  if (!rule[plus].Is("+") || !function.starts_with("tointerval") || !count) return std::nullopt;
  const std::string name = ColumnInSql(column.name);
  std::vector<std::string> origins{name, AgeOrigin(table, false), AgeOrigin(table, true)};
  if (column.encoding == DayEncoding::kDayNumber) {
    origins.push_back(fmt::format("toDate(toString({}))", name));
    origins.push_back(fmt::format("YYYYMMDDToDate({})", name));
  } else if (column.encoding != DayEncoding::kUnixMillis) {
    origins.push_back(fmt::format("toDate({})", name));
    origins.push_back(fmt::format("toDateTime({})", name));
  }
  if (std::ranges::none_of(origins, [&](const auto& text) { return SameTokens(rule, plus, text); }))
    return std::nullopt;
  return DaysIn(std::string_view(function).substr(10), *count);
}

struct TtlRule {
  TokenList tokens;
  bool plain = true;
  bool groups = false;
  bool sets = false;
};

// A comma also separates the keys of GROUP BY, and the assignments of its SET.
std::optional<std::vector<TtlRule>> SplitRules(const TokenList& tokens) {
  std::vector<TtlRule> rules(1);
  int depth = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    TtlRule& rule = rules.back();
    depth += BracketChange(token);
    if (depth < 0 || token.kind == TokenKind::kError || token.Is(";")) return std::nullopt;
    const bool assigns = i + 2 < tokens.size() && tokens[i + 2].Is("=");
    if (depth == 0 && token.Is(",") && (!rule.groups || (rule.sets && !assigns))) {
      rules.emplace_back();
      continue;
    }
    if (depth == 0 && !rule.tokens.empty() && !rule.tokens.back().Is("+")) {
      rule.groups |= token.Is("GROUP");
      rule.sets |= rule.groups && token.Is("SET");
      rule.plain &=
          !rule.groups && !token.Is("TO") && !token.Is("RECOMPRESS") && !token.Is("WHERE");
    }
    rule.tokens.push_back(token);
  }
  const bool whole =
      std::ranges::none_of(rules, [](const TtlRule& rule) { return rule.tokens.empty(); });
  return depth == 0 && whole ? std::optional(std::move(rules)) : std::nullopt;
}

// Among the keys of a GROUP BY, a further rule cannot be told from a key.
bool MayHideRule(const TtlRule& rule) {
  const auto group =
      std::ranges::find_if(rule.tokens, [](const Token& t) { return t.Is("GROUP"); });
  return !rule.sets &&
         std::any_of(group, rule.tokens.end(), [](const Token& token) { return token.Is("+"); });
}

bool ByOnCluster(const KnownTable& table) {
  return table.shards.size() > 1 && !table.in_replicated_database && !table.cluster.empty();
}

}  // namespace

std::optional<CurrentTtl> ReadTtl(const KnownTable& table) {
  const std::string_view ttl = table.ttl;
  CurrentTtl current;
  if (Trim(ttl).empty()) return current;
  const std::optional<std::vector<TtlRule>> rules = SplitRules(Tokenize(ttl));
  if (!rules || Printable(ttl) != ttl) return std::nullopt;
  for (const TtlRule& rule : *rules) {
    if (MayHideRule(rule) || (rule.plain && current.deletes)) return std::nullopt;
    current.rolls_up |= rule.groups;
    current.conditional |=
        std::ranges::any_of(rule.tokens, [](const Token& token) { return token.Is("WHERE"); });
    if (rule.plain) {
      current.deletes = true;
      current.days = DaysOfRule(rule.tokens, table);
    } else {
      const size_t start = rule.tokens.front().offset;
      current.other_rules.emplace_back(ttl.substr(start, rule.tokens.back().end() - start));
    }
  }
  return current;
}

std::string ModifyTtl(const KnownTable& table, const CurrentTtl& current, int64_t days, bool cap) {
  // First, since after a GROUP BY it would be taken for one of the keys.
  std::vector<std::string> rules{fmt::format("{} + INTERVAL {} DAY", AgeOrigin(table, cap), days)};
  rules.insert(rules.end(), current.other_rules.begin(), current.other_rules.end());
  return fmt::format("ALTER TABLE {}.{}{} MODIFY TTL {}", SqlIdentifier(table.name.database),
                     SqlIdentifier(table.name.table),
                     ByOnCluster(table) ? " ON CLUSTER " + SqlString(table.cluster) : "",
                     Join(rules));
}

std::string WhereToRun(const KnownTable& table) {
  if (ByOnCluster(table)) return "one server of the cluster";
  if (table.shards.size() == 1 || table.in_replicated_database) return "one replica";
  return fmt::format("one replica of each of its {} shards", table.shards.size());
}

}  // namespace zkch::lifecycle
