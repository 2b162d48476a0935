// FROM and its joins: which side a condition may narrow, and which side gets padded.
#include <algorithm>

#include "sql/ranges/analyzer.h"

namespace zkch::ranges_internal {
namespace {

struct JoinRules {
  struct Side {
    bool kept = false;  // Its rows are in the result without a match.
    bool picked =
        false;  // Some of its matching rows are chosen, so later filters cannot narrow it.
    bool blurred = false;
  };
  Side left;
  Side right;
  bool anti = false;
  bool asof = false;
};

JoinRules RulesOf(std::string_view keywords) {
  const auto has = [&](std::string_view word) {
    return keywords.find(word) != std::string_view::npos;
  };
  JoinRules rules{.anti = has("ANTI") || has("ONLY"), .asof = has("ASOF")};
  const bool one_sided = rules.anti || has("SEMI");
  const bool mirrored = has("RIGHT");
  JoinRules::Side& main = mirrored ? rules.right : rules.left;
  JoinRules::Side& other = mirrored ? rules.left : rules.right;
  main.kept = rules.anti || (!one_sided && (has("LEFT") || mirrored || has("FULL")));
  other.kept = has("FULL");
  other.picked = one_sided || rules.asof || has("ANY") || has("PASTE");
  main.picked = has("PASTE") || (has("ANY") && !has("LEFT"));
  other.blurred = rules.anti;
  if (has("NATURAL") && main.kept) main.blurred = other.blurred = true;
  return rules;
}

}  // namespace

void Analyzer::From(const SyntaxNode& select, Scope& scope) {
  const size_t first = solver_.size();
  const Nodes items = ItemsOf(select, "FROM");
  if (!items.empty()) {
    Source source = Open(items[0], scope);
    if (!setup_.coarse) scope.sources.push_back(std::move(source));
  }
  // PREWHERE comes before any join.
  scope.partial = std::any_of(items.begin(), items.end(), [](const SyntaxNode& item) {
    return item.kind == SyntaxKind::kJoin;
  });
  Filter(FindClause(select, "PREWHERE"), solver_.Since(first), scope);
  scope.partial = false;
  for (const SyntaxNode& item : items.subspan(items.empty() ? 0 : 1)) {
    if (item.kind != SyntaxKind::kJoin) {
      Visit(item.children, scope);
    } else if (setup_.coarse) {
      Open(item.children[0], scope);
      Visit(item.children.subspan(1), scope);
    } else {
      Join(item, first, scope);
    }
  }
}

void Analyzer::Join(const SyntaxNode& join, size_t first, Scope& scope) {
  const JoinRules rules = RulesOf(join.text);
  const Run left = solver_.Since(first);
  Source source = Open(join.children[0], scope);
  const Run right = solver_.Since(left.last);
  terms_.Spend(scope.aliases.size() / 8 + scope.sources.size() + scope.merged.size());
  scope.ForgetExpansions();

  const size_t earlier_merged = scope.merged.size();
  const Term* condition = Using(join, source, scope);
  scope.sources.push_back(std::move(source));
  for (const SyntaxNode& on : ItemsOf(join, "ON")) condition = Translate(on, scope);
  scope.ForgetExpansions();
  if (scope.stateful) Freeze({left.first, right.last});

  // The unmatched rows of a kept side matter, unless a later filter rejects the other's padding.
  const size_t left_side = rules.right.kept && !rules.anti ? solver_.AddSide(left) : kNone;
  const size_t right_side = rules.left.kept && !rules.anti ? solver_.AddSide(right) : kNone;
  if (!rules.left.kept || !rules.anti) solver_.AddFilter(condition, left, right_side);
  if (!rules.right.kept || !rules.anti) solver_.AddFilter(condition, right, left_side);
  if (rules.left.picked) Freeze(left);
  if (rules.right.picked) Freeze(right);

  for (Source& joined : scope.sources) {
    const bool is_right = &joined == &scope.sources.back();
    const size_t side = is_right ? right_side : left_side;
    if (side != kNone) joined.sides.push_back(side);
    joined.all_blurred = joined.all_blurred || (is_right ? rules.right : rules.left).blurred;
  }
  for (const size_t side : {left_side, right_side}) {
    if (side != kNone) solver_.StartPadding(side);
  }
  // Which of the matches are picked depends on the rows of the side too.
  if (rules.left.picked && left_side != kNone) Freeze({left_side, left_side + 1});
  if (rules.right.picked && right_side != kNone) Freeze({right_side, right_side + 1});
  for (size_t i = scope.merged.size() - earlier_merged; i < scope.merged.size(); ++i) {
    const Term*& term = scope.merged[i].term;
    term = rules.left.blurred   ? terms_.Opaque()
           : left_side == kNone ? term
                                : terms_.Padded(left_side, term);
  }
}

// Gives the condition, and puts the merged columns first among those of `scope`.
const Term* Analyzer::Using(const SyntaxNode& join, Source& right, Scope& scope) {
  const JoinRules rules = RulesOf(join.text);
  const Nodes keys = ItemsOf(join, "USING");
  std::vector<const Term*> conditions = {terms_.Opaque()};
  std::vector<Output> merged;
  merged.reserve(keys.size());
  for (const SyntaxNode& key : keys) {
    if (!IsBareName(key)) Translate(key, scope);
    const std::string_view name = key.alias.empty() ? key.text : key.alias;
    const Found a = FindColumn(name, scope);
    const Found b = FindColumn(name, right, scope);
    // An alias of this name may stand in for the left column.
    const Alias* alias = scope.FindAlias(name);
    const bool plain = IsBareName(key) && a.presence == Presence::kPresent &&
                       b.presence == Presence::kPresent &&
                       (alias == nullptr ||
                        (alias->node->kind == SyntaxKind::kName && alias->node->text == name)) &&
                       SameType(a.term->value, b.term->value);
    if (plain) {
      const bool nearest = rules.asof && &key == &keys.back();
      conditions.push_back(
          terms_.Compare(nearest ? Comparison::kAtLeast : Comparison::kEqual, a.term, b.term));
    }
    const bool from_right = join.text.find("RIGHT") != std::string_view::npos;
    const bool sure = plain && !(rules.left.kept && rules.right.kept);
    merged.push_back({name, !sure ? terms_.Opaque() : from_right ? b.term : a.term});
    // Some versions give the merged value for the qualified column too.
    if (!plain || rules.left.kept || rules.asof) right.blurred.push_back(name);
    if (!plain || rules.right.kept) {
      for (Source& source : scope.sources) source.blurred.push_back(name);
    }
    terms_.Spend(scope.sources.size());
  }
  scope.merged.insert(scope.merged.begin(), merged.begin(), merged.end());
  return terms_.And(conditions);
}

}  // namespace zkch::ranges_internal
