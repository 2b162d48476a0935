// The names that one SELECT can use.
#pragma once

#include <vector>

#include "sql/ranges/definition.h"
#include "sql/ranges/solver.h"

namespace zkch::ranges_internal {

using Nodes = absl::Span<const SyntaxNode>;

inline bool IsSubquery(const SyntaxNode& node) {
  return node.kind == SyntaxKind::kSelect || node.kind == SyntaxKind::kSetOperation;
}
inline bool IsBareName(const SyntaxNode& node) {
  return node.kind == SyntaxKind::kName && node.children.empty();
}
// The last clause of this name among the children of `node`, or null.
const SyntaxNode* FindClause(const SyntaxNode& node, std::string_view name);
// Its children; none if it is missing.
Nodes ItemsOf(const SyntaxNode& node, std::string_view clause);
// The children of `node` before its clauses.
Nodes Operands(const SyntaxNode& node);

struct Output {
  std::string_view name;  // Empty if nothing can refer to it.
  const Term* term;
};

// The columns of a subquery.
struct Rows {
  std::vector<Output> columns;
  bool complete = false;  // Else there may be others.
  bool ordered = false;   // Whether their positions are certain.
  bool single = false;    // There is exactly one row.
};

// A table, subquery or table function in FROM.
struct Source {
  std::string_view alias;
  std::string_view database;
  std::string_view table;
  const Relation::Definition* definition = nullptr;  // Of a known table; else see `rows`.
  size_t read = kNone;                               // Of a table with a partition column.
  size_t source_read = kNone;  // Of the column that this one is MATERIALIZED from.
  Rows rows;
  std::vector<size_t> sides;              // The outer joins that pad it, innermost first.
  std::vector<std::string_view> blurred;  // Columns that a join may have changed.
  bool all_blurred = false;
};

struct Alias {
  std::string_view name;
  const SyntaxNode* node = nullptr;
  bool in_with = false;
  bool opaque = false;
  bool active = false;         // It is being expanded.
  const Term* term = nullptr;  // Once expanded.
};

struct Scope {
  Scope(Scope* outer, std::string_view default_database)
      : parent(outer), database(default_database) {}

  // Takes the aliases and CTEs of a SELECT, or only those of its WITH clause.
  void Declare(const SyntaxNode& select, bool with_only);
  Alias* FindAlias(std::string_view name);
  const SyntaxNode* FindNamedQuery(std::string_view name) const;
  // For when the columns change their meaning, as in a join.
  void ForgetExpansions();

  Scope* parent;
  std::string_view database;
  std::vector<Alias> aliases;                    // Sorted.
  std::vector<const SyntaxNode*> named_queries;  // Sorted.
  bool recursive = false;
  bool has_functions = false;  // Aliases of lambdas.

  std::vector<Source> sources;
  std::vector<Output> merged;                // By USING.
  std::vector<std::string_view> unnested;    // By ARRAY JOIN.
  std::vector<std::string_view> replaced;    // By * REPLACE.
  std::vector<std::string_view> parameters;  // Of the lambdas around.

  const Alias* innermost = nullptr;  // In which its own name means the column.
  std::vector<const SyntaxNode*> windows;
  bool stateful = false;        // A function was met that looks at other rows.
  bool blind = false;           // Columns may hold the defaults of a total.
  bool partial = false;         // Sources are still to come.
  bool correlatable = false;    // Subqueries see the columns as they are.
  bool borrowing = false;       // An alias of an outer SELECT is being expanded here...
  bool constants_only = false;  // ...and its names may be those of outer columns.

 private:
  void Collect(const SyntaxNode& node, bool in_with, bool opaque);
};

}  // namespace zkch::ranges_internal
