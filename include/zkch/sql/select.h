// Parses ClickHouse SELECT queries and expressions into a small syntax tree.
//
//   absl::StatusOr<SyntaxTree> tree = ParseExpression("ts + INTERVAL 30 DAY");
//   tree->root().text              // "plus"
//   tree->root().children[1].text  // "toIntervalDay"
//
// Operators and special forms become calls, named as in ClickHouse where it has a name. A tree
// points into the text, which must outlive it. The functions are thread-safe, and a tree never
// changes.
#pragma once

#include <absl/status/statusor.h>
#include <absl/types/span.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace zkch {

inline constexpr size_t kMaxQueryBytes = size_t{16} << 20;
inline constexpr size_t kMaxQueryTokens = 2'000'000;
// Brackets, calls, subqueries and prefix operators inside one another.
inline constexpr size_t kMaxQueryNesting = 256;
// Levels of the tree. Each + of a sum is one, and so is a whole chain of ANDs, ORs, ||s or UNIONs.
inline constexpr size_t kMaxQueryHeight = 1000;

enum class SyntaxKind : uint8_t {
  // Expressions. A subquery among them is a kSelect or a kSetOperation.
  kNumber,  // `text` as written, without a sign.
  kString,  // `text` is the value.
  kNull,
  kName,         // `text` is the last part, unquoted; the children are the parts before it.
  kAsterisk,     // * or COLUMNS(...). Its children: qualifying kNames, then kClauses (EXCEPT, ...).
  kCall,         // The arguments, then any kClauses: PARAMETERS, FILTER, OVER.
  kLambda,       // The parameters, then the body.
  kPlaceholder,  // {name:Type}

  kSelect,        // Its children are kClauses, in the order written.
  kSetOperation,  // `text` is UNION, EXCEPT, INTERSECT or MIXED. Queries, then any SETTINGS.
  kInsert,        // The query is the last child.
  kClause,        // `text` is its keywords in upper case: "WITH", "GROUP BY", "LIMIT BY".
  kNamedQuery,    // `text` AS (first child) in WITH, then any kClause: COLUMNS.
  kTable,         // In FROM: a kName, kCall or subquery, then any kClauses: COLUMNS, FINAL, SAMPLE.
  kJoin,          // `text` is its keywords in upper case, or a comma. A kTable, then ON or USING.
};

struct SyntaxNode {
  SyntaxKind kind = SyntaxKind::kNull;
  uint16_t height = 1;  // Levels from here to the deepest leaf.
  uint32_t begin = 0;   // Bytes [begin, end) of the source, without the alias.
  uint32_t end = 0;
  std::string_view text;
  std::string_view alias;
  absl::Span<const SyntaxNode> children;
};

// Cheap to copy. Nodes live as long as any copy does.
class SyntaxTree {
 public:
  explicit SyntaxTree(std::shared_ptr<const SyntaxNode> root) : root_(std::move(root)) {}
  const SyntaxNode& root() const { return *root_; }

 private:
  std::shared_ptr<const SyntaxNode> root_;
};

// One SELECT or INSERT ... SELECT, with or without a semicolon. InvalidArgument, naming the line
// and column, for anything else and beyond the limits above. A message quotes no literal.
absl::StatusOr<SyntaxTree> ParseSelect(std::string_view sql);

// One expression. Fails as ParseSelect does.
absl::StatusOr<SyntaxTree> ParseExpression(std::string_view sql);

// `sql` with "GLOBAL " before each JOIN and each [NOT] IN (subquery) that has neither GLOBAL nor
// LOCAL. Every other byte is kept. Fails as ParseSelect does. This changes the result where the
// right side reads a table that differs between shards; global.h leaves those alone.
absl::StatusOr<std::string> MakeGlobal(std::string_view sql);

}  // namespace zkch
