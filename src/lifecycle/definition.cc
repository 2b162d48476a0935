#include "lifecycle/definition.h"

#include <algorithm>
#include <map>
#include <utility>

#include "sql/outline.h"
#include "sql/ranges/scope.h"

namespace zkch::lifecycle {
namespace {

// The tokens outside brackets, with the outermost opening brackets.
std::vector<Token> OuterTokens(std::string_view sql) {
  std::vector<Token> outer;
  int depth = 0;
  for (const Token& token : Tokenize(sql)) {
    if (depth == 0) outer.push_back(token);
    depth += BracketChange(token);
  }
  return outer;
}

std::vector<std::string> AliasColumns(std::string_view sql) {
  std::vector<std::string> aliases;
  std::string column;
  bool starts_column = false;
  int depth = 0;
  for (const Token& token : Tokenize(sql)) {
    depth += BracketChange(token);
    if (std::exchange(starts_column, depth == 1 && (token.Is("(") || token.Is(",")))) {
      column = Unquote(token);
    } else if (depth == 1 && token.Is("ALIAS")) {
      aliases.push_back(column);
    }
  }
  return aliases;
}

// Empty unless the argument is a constant: currentDatabase() and macros depend on the server.
std::string ConstantName(std::string_view argument) {
  const std::vector<Token> tokens = Tokenize(argument);
  if (tokens.size() != 1) return {};
  const std::string name = Unquote(tokens[0]);
  return name.find('{') == std::string::npos ? name : "";
}

Definition ForwardTo(std::string_view database, std::string_view table) {
  ObjectName target{ConstantName(database), ConstantName(table)};
  if (!target.table.empty()) return {.targets = {std::move(target)}};
  return {.pattern = TablePattern{.database = target.database}};
}

Definition MergeOf(const std::vector<std::string_view>& arguments) {
  TablePattern pattern;
  if (arguments.size() == 2) {
    const std::vector<Token> call = Tokenize(arguments[0]);
    pattern.database_is_pattern = call.size() == 4 && call[0].Is("REGEXP");
    pattern.database = pattern.database_is_pattern ? Unquote(call[2]) : ConstantName(arguments[0]);
  }
  if (const std::vector<Token> table = Tokenize(arguments.back()); table.size() == 1)
    pattern.table = Unquote(table[0]);
  return {.pattern = std::move(pattern)};
}

Definition TableDefinition(std::string_view sql, const Outline& outline) {
  const std::string& engine = outline.statement.engine;
  const std::vector<std::string_view>& arguments = outline.arguments;
  if (engine == "Distributed" || engine == "Remote" || engine == "RemoteSecure") {
    if (arguments.size() >= 3 && engine == "Distributed")
      return ForwardTo(arguments[1], arguments[2]);
    const char* end = arguments.empty() ? nullptr : arguments.back().end();
    if (end == nullptr || engine == "Distributed") return ForwardTo("", "");
    return {.select = "SELECT * FROM remote(" + std::string(arguments[0].data(), end) + ")"};
  }
  if (engine == "Buffer" && arguments.size() >= 2) {
    return arguments[1] == "''" ? Definition() : ForwardTo(arguments[0], arguments[1]);
  }
  if (engine == "Merge" && !arguments.empty()) return MergeOf(arguments);
  if (engine == "Alias" && !arguments.empty()) {
    const std::vector<Token> name = Tokenize(arguments[0]);
    if (name.size() == 3 && name[1].Is(".")) return ForwardTo(name[0].text, name[2].text);
    return ForwardTo(arguments.size() > 1 ? arguments[0] : "", arguments.back());
  }
  const std::vector<Token> outer = OuterTokens(sql);
  for (size_t i = 0; engine.empty() && i + 2 < outer.size(); ++i) {
    if (!outer[i].Is("AS")) continue;
    if (outer[i + 2].Is("(") && !outer[i + 1].Is("SELECT") && !outer[i + 1].Is("WITH"))
      return {.select = "SELECT * FROM " + std::string(sql.substr(outer[i + 1].offset))};
    break;
  }
  return {};
}

Definition ViewDefinition(std::string_view sql, const ObjectName& name, const std::string& uuid) {
  std::string_view select = QueryAfter("AS", sql);
  const std::vector<Token> head = OuterTokens(sql.substr(0, sql.size() - select.size()));
  if (select.empty()) select = sql;
  const auto view = std::ranges::find_if(head, [](const Token& token) { return token.Is("VIEW"); });
  if (view == head.begin() || view == head.end()) return {.select = std::string(select)};
  const Token& kind = view[-1];
  if (kind.Is("LIVE") || kind.Is("WINDOW"))
    return {.standing = std::string(select), .standing_is_select = true, .noun = "view"};
  if (!kind.Is("MATERIALIZED")) return {.select = std::string(select)};

  Definition definition = TriggeredBy(select, name.database);
  for (auto token = view + 2; token < head.end() && !token->Is("ENGINE"); ++token) {
    const auto left = head.end() - token;
    if (token->Is("REFRESH") && left > 1 && (token[1].Is("EVERY") || token[1].Is("AFTER")))
      definition.standing = select;
    if (!token->Is("TO") || left < 2 || (left > 2 && token[2].Is("UUID"))) continue;
    definition.targets = {left > 3 && token[2].Is(".")
                              ? ObjectName{Unquote(token[1]), Unquote(token[3])}
                              : ObjectName{"", Unquote(token[1])}};
  }
  if (definition.targets.empty()) {
    definition.targets = {{name.database, ".inner." + name.table},
                          {name.database, ".inner_id." + uuid}};
    definition.targets_may_be_absent = true;
  }
  return definition;
}

Definition DictionaryDefinition(std::string_view sql) {
  const std::vector<Token> tokens = Tokenize(sql);
  for (size_t i = 0; i + 2 < tokens.size(); ++i) {
    if (!tokens[i].Is("SOURCE") || !tokens[i + 1].Is("(") || !tokens[i + 2].Is("CLICKHOUSE"))
      continue;
    return {.standing = std::string(sql.substr(tokens[i].offset)), .noun = "dictionary"};
  }
  return {};
}

using NamedQueries = std::map<std::string_view, const SyntaxNode*>;

// The first name in FROM, through subqueries; null if there is none. Adds the CTEs on the way.
const SyntaxNode* LeftmostSource(const SyntaxNode& query, NamedQueries& named) {
  if (query.kind == SyntaxKind::kName) return &query;
  if (query.kind == SyntaxKind::kSetOperation) return LeftmostSource(query.children[0], named);
  if (query.kind != SyntaxKind::kSelect) return nullptr;
  for (const SyntaxNode& item : ranges_internal::ItemsOf(query, "WITH")) {
    if (item.kind == SyntaxKind::kNamedQuery) named[item.text] = item.children.data();
  }
  const ranges_internal::Nodes from = ranges_internal::ItemsOf(query, "FROM");
  return from.empty() ? nullptr : LeftmostSource(from[0].children[0], named);
}

}  // namespace

std::string_view QueryAfter(std::string_view lead, std::string_view sql) {
  Lexer lexer(sql);
  int depth = 0;
  for (Token token = lexer.NextSignificant(); token.kind != TokenKind::kEnd;
       token = lexer.NextSignificant()) {
    depth += BracketChange(token);
    if (depth != 0 || !token.Is(lead)) continue;
    const Token next = Lexer(sql, token.end()).NextSignificant();
    if (next.Is("SELECT") || next.Is("WITH") || next.Is("FROM") || next.Is("("))
      return sql.substr(next.offset);
  }
  return {};
}

Definition TriggeredBy(std::string_view select, const std::string& database) {
  Definition definition{.database = database,
                        .standing = std::string(select),
                        .standing_is_select = true,
                        .noun = "materialized view"};
  const absl::StatusOr<SyntaxTree> tree = ParseSelect(select);
  if (!tree.ok()) return definition;
  // The inserted block stands in for the leftmost table, which may be inside a subquery or a CTE.
  const std::vector<Token> tokens = Tokenize(select);
  NamedQueries named;
  const SyntaxNode* source = LeftmostSource(tree->root(), named);
  while (source != nullptr && named.contains(source->text)) {
    const auto is_source = [&](const Token& token) {
      return token.IsName() && Unquote(token) == source->text &&
             !Lexer(select, token.end()).NextSignificant().Is(".");
    };
    if (!source->children.empty()) {
      // Some versions store a CTE's name with a database, so either may be meant.
      definition.standing_is_select = false;
      return definition;
    }
    // Any use of the CTE but this one may read the whole table.
    if (std::ranges::count_if(tokens, is_source) != 2) return definition;
    source = LeftmostSource(*named.extract(source->text).mapped(), named);
  }
  if (source != nullptr)
    definition.standing.replace(source->begin, source->end - source->begin, "system.one");
  return definition;
}

Definition ParseDefinition(std::string_view sql, const ObjectName& name, const std::string& uuid) {
  const Outline outline = OutlineOf(sql);
  const std::string& object = outline.statement.object;
  Definition definition = object == "VIEW"         ? ViewDefinition(sql, name, uuid)
                          : object == "DICTIONARY" ? DictionaryDefinition(sql)
                                                   : TableDefinition(sql, outline);
  definition.database = name.database;
  definition.aliases = AliasColumns(sql);
  return definition;
}

}  // namespace zkch::lifecycle
