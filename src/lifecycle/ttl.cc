#include "lifecycle/ttl.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "sql/outline.h"

namespace zkch::lifecycle {
namespace {

using TokenList = std::vector<Token>;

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

std::optional<CurrentTtl> ReadTtl(const KnownTable& table, const RowAge& age) {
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
    const size_t start = rule.tokens.front().offset;
    const Token& last = rule.tokens.back();
    if (rule.plain) {
      current.deletes = true;
      current.days =
          age.DaysKeptBy(ttl.substr(start, (last.Is("DELETE") ? last.offset : last.end()) - start));
    } else {
      current.other_rules.emplace_back(ttl.substr(start, last.end() - start));
    }
  }
  return current;
}

std::string ModifyTtl(const KnownTable& table, const CurrentTtl& current, const std::string& rule) {
  // First, since after a GROUP BY it would be taken for one of the keys.
  std::vector<std::string> rules{rule};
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
