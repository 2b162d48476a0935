#include "sql/ranges/scope.h"

#include <algorithm>

namespace zkch::ranges_internal {

const SyntaxNode* FindClause(const SyntaxNode& node, std::string_view name) {
  for (size_t i = node.children.size(); i-- > 0;) {
    const SyntaxNode& child = node.children[i];
    if (child.kind != SyntaxKind::kClause) break;
    if (child.text == name) return &child;
  }
  return nullptr;
}

Nodes ItemsOf(const SyntaxNode& node, std::string_view clause) {
  const SyntaxNode* found = FindClause(node, clause);
  return found == nullptr ? Nodes() : found->children;
}

Nodes Operands(const SyntaxNode& node) {
  Nodes operands = node.children;
  while (!operands.empty() && operands.back().kind == SyntaxKind::kClause)
    operands.remove_suffix(1);
  return operands;
}

void Scope::Collect(const SyntaxNode& node, bool in_with, bool opaque) {
  if (node.kind == SyntaxKind::kNamedQuery) return named_queries.push_back(&node);
  if (!node.alias.empty() && node.kind != SyntaxKind::kTable) {
    aliases.push_back({node.alias, &node, in_with, opaque});
    has_functions = has_functions || node.kind == SyntaxKind::kLambda;
  }
  if (IsSubquery(node)) return;
  const bool clause = node.kind == SyntaxKind::kClause;
  const bool unnests = clause && node.text == "ARRAY JOIN";
  const bool replaces = clause && node.text == "REPLACE";
  recursive = recursive || (clause && node.text == "RECURSIVE");
  for (const SyntaxNode& child : node.children) {
    if (unnests) unnested.push_back(child.alias.empty() ? child.text : child.alias);
    if (replaces) replaced.push_back(child.alias);
    if (unnests || replaces) {
      for (const SyntaxNode& inner : IsSubquery(child) ? Nodes() : child.children) {
        Collect(inner, in_with, true);
      }
    } else {
      Collect(child, in_with, opaque || node.kind == SyntaxKind::kLambda);
    }
  }
}

void Scope::Declare(const SyntaxNode& select, bool with_only) {
  for (const SyntaxNode& clause : select.children) {
    const bool with = clause.text == "WITH";
    if (with || !with_only) Collect(clause, with, false);
  }
  std::sort(aliases.begin(), aliases.end(), [](const Alias& a, const Alias& b) {
    return std::pair(a.name, a.node->begin) < std::pair(b.name, b.node->begin);
  });
  std::sort(named_queries.begin(), named_queries.end(),
            [](const SyntaxNode* a, const SyntaxNode* b) {
              return std::pair(a->text, a->begin) < std::pair(b->text, b->begin);
            });
  std::sort(unnested.begin(), unnested.end());
  std::sort(replaced.begin(), replaced.end());
}

Alias* Scope::FindAlias(std::string_view name) {
  const auto found = std::partition_point(aliases.begin(), aliases.end(),
                                          [&](const Alias& alias) { return alias.name < name; });
  return found != aliases.end() && found->name == name ? &*found : nullptr;
}

const SyntaxNode* Scope::FindNamedQuery(std::string_view name) const {
  const auto found =
      std::partition_point(named_queries.begin(), named_queries.end(),
                           [&](const SyntaxNode* query) { return query->text < name; });
  return found != named_queries.end() && (*found)->text == name ? *found : nullptr;
}

void Scope::ForgetExpansions() {
  for (Alias& alias : aliases) alias.term = nullptr;
}

}  // namespace zkch::ranges_internal
