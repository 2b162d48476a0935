// Table functions: those that name tables are followed, and those that might are reported.
#include <algorithm>

#include "sql/ranges/analyzer.h"

namespace zkch::ranges_internal {
namespace {

bool IsOneOf(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::any_of(names.begin(), names.end(),
                     [&](std::string_view other) { return EqualsIgnoreCase(name, other); });
}

// A name given as a string, as an identifier or as currentDatabase().
std::optional<std::string_view> NameIn(const SyntaxNode& node, Scope& scope) {
  if (node.kind == SyntaxKind::kString) return node.text;
  if (node.kind == SyntaxKind::kCall) {
    const Function* function = FindFunction(node.text);
    if (function == nullptr || function->role != Role::kCurrentDatabase) return std::nullopt;
    return scope.database;
  }
  if (!IsBareName(node)) return std::nullopt;
  for (Scope* outer = &scope; outer != nullptr; outer = outer->parent) {
    if (outer->FindAlias(node.text) != nullptr) return std::nullopt;
  }
  return node.text;
}

}  // namespace

bool IsRemote(std::string_view function) {
  return IsOneOf(function, {"remote", "remoteSecure", "cluster", "clusterAllReplicas"});
}

bool ReadsOwnServer(const SyntaxNode& call) {
  if (IsOneOf(call.text, {"file", "dictionary", "executable", "sqlite"})) return true;
  if (!call.text.starts_with("remote") || call.children.empty()) return false;
  const std::string_view hosts = call.children[0].text;
  return hosts.find("localhost") != std::string_view::npos ||
         hosts.find("127.0.0.1") != std::string_view::npos;
}

bool ReadsNoTable(std::string_view function) {
  constexpr auto kFamilies = std::to_array<std::string_view>(
      {"numbers", "zeros", "generate", "fuzz", "file", "url", "s3", "hdfs", "azureBlobStorage",
       "iceberg", "deltaLake", "hudi", "paimon", "arrow"});
  return std::any_of(kFamilies.begin(), kFamilies.end(),
                     [&](std::string_view family) { return function.starts_with(family); }) ||
         IsOneOf(function, {"values", "format", "input", "null", "primes", "dictionary",
                            "executable", "gcs", "oss", "cosn", "mysql", "postgresql", "sqlite",
                            "mongodb", "redis", "jdbc", "odbc", "ytsaurus", "viewExplain"});
}

bool Analyzer::IsTableFunction(std::string_view name) {
  return name != "tuple" && (IsRemote(name) || IsOneOf(name, {"merge", "view", "loop"}));
}

Source Analyzer::OpenFunction(const SyntaxNode& call, Scope& scope) {
  const std::string_view name = call.text;
  const Nodes arguments = Operands(call);
  const Nodes database = ItemsOf(call, "DATABASE");
  const size_t first = solver_.size();
  std::optional<Source> source;
  Nodes others = arguments;  // Those that may hold subqueries and have not been walked.
  if (const ObjectName view{std::string(database.empty() ? scope.database : database[0].text),
                            std::string(name)};
      !database.empty() || (!IsTableFunction(name) && !arguments.empty() &&
                            arguments[0].text == "equals" && lookup_(view) != nullptr)) {
    return OpenWithArguments(view, arguments, scope);
  } else if (IsOneOf(name, {"view", "viewIfPermitted"}) && !arguments.empty() &&
             IsSubquery(arguments[0])) {
    source = {.rows = Query(arguments[0], nullptr, scope.database)};
    others = {};
    for (const SyntaxNode& fallback : arguments.subspan(1)) OpenOperand(fallback, scope);
    if (arguments.size() > 1) source = Source();
  } else if (IsRemote(name) || name == "loop" ||
             IsOneOf(name, {"mergeTreeIndex", "mergeTreeProjection"})) {
    const Nodes named = arguments.subspan(IsRemote(name) && !arguments.empty() ? 1 : 0);
    const bool system_one = IsRemote(name) && named.empty() && !arguments.empty() &&
                            arguments[0].kind == SyntaxKind::kString;
    source = system_one ? Source() : OpenArguments(named, scope);
    if (source && !named.empty()) others = named.subspan(1);
    if (source && !IsRemote(name)) {
      Freeze(solver_.Since(first));
      source = Source();
    }
  } else if (name == "merge") {
    source = OpenMerge(arguments, scope);
  } else if (name == "numbers" || name == "numbers_mt") {
    return OpenNumbers(arguments, scope);
  } else if (ReadsNoTable(name)) {
    source = Source();
  }
  const size_t inner = solver_.size();
  Visit(others, scope);
  Freeze(solver_.Since(inner));
  if (!source) ranges_->unresolved.push_back(std::string(name) + "()");
  return source.value_or(Source());
}

// Calendars are made of these, and bound what they are joined with.
Source Analyzer::OpenNumbers(Nodes arguments, Scope& scope) {
  const std::vector<const Term*> terms = TranslateAll(arguments, scope);
  const auto small = [](const Term* term) {
    return term->constant() && term->value.kind == Kind::kInt && term->value.n >= 0 &&
           term->value.n < kLastDay16;
  };
  const Term* number = terms_.OpaqueLike(Value::Int(1));
  if (!terms.empty() && terms.size() <= 2 && std::all_of(terms.begin(), terms.end(), small)) {
    const int64_t from = terms.size() == 2 ? terms[0]->value.n : 0;
    const size_t read =
        solver_.AddRead({.encoding = DayEncoding::kUnixSeconds},
                        {from, from + std::max<int64_t>(terms.back()->value.n - 1, 0)});
    solver_.Exempt(read);
    number = terms_.Derive("numbers", terms, false,
                           [&] { return terms_.Column(read, Value::Int(from), false); });
  }
  return {.rows = {.columns = {{"number", number}}, .complete = true, .ordered = true}};
}

// db.t, 'db.t', (db, t) or another table function.
std::optional<Source> Analyzer::OpenArguments(Nodes arguments, Scope& scope) {
  if (arguments.empty()) return std::nullopt;
  const SyntaxNode& head = arguments[0];
  const std::optional<std::string_view> first = NameIn(head, scope);
  if (!first) {
    const bool qualified = head.kind == SyntaxKind::kName && !head.children.empty();
    const bool function =
        head.kind == SyntaxKind::kCall && (IsTableFunction(head.text) || ReadsNoTable(head.text));
    return qualified || function ? std::optional(OpenOperand(head, scope)) : std::nullopt;
  }
  std::string_view database = scope.database;
  std::optional<std::string_view> table = first;
  if (const size_t dot = first->find('.'); dot != std::string_view::npos) {
    // Quotes inside the string are read by some functions and not by others.
    if (first->find_first_of("`\"") != std::string_view::npos) return std::nullopt;
    database = first->substr(0, dot);
    table = first->substr(dot + 1);
  } else if (arguments.size() > 1) {
    if (!first->empty()) database = *first;
    table = NameIn(arguments[1], scope);
  }
  if (!table) return std::nullopt;
  return OpenRelation({std::string(database), std::string(*table)});
}

Source Analyzer::OpenWithArguments(const ObjectName& view, Nodes arguments, Scope& scope) {
  const size_t first = solver_.size();
  std::vector<Output> values;
  for (const SyntaxNode& argument : arguments) {
    const Nodes sides = argument.children;
    if (argument.text == "equals" && sides.size() == 2 && IsBareName(sides[0])) {
      values.push_back({sides[0].text, Translate(sides[1], scope)});
    } else {
      Translate(argument, scope);
    }
  }
  Freeze(solver_.Since(first));
  return OpenRelation(view, values);
}

std::optional<Source> Analyzer::OpenMerge(Nodes arguments, Scope& scope) {
  if (arguments.empty() || arguments.size() > 2 || arguments.back().kind != SyntaxKind::kString)
    return std::nullopt;
  std::optional<std::string_view> database = scope.database;
  const SyntaxNode& head = arguments[0];
  const bool is_pattern = head.kind == SyntaxKind::kCall && EqualsIgnoreCase(head.text, "REGEXP") &&
                          head.children.size() == 1;
  if (arguments.size() == 2) database = NameIn(is_pattern ? head.children[0] : head, scope);
  if (!database) return std::nullopt;
  if (database->empty() && !is_pattern) database = scope.database;
  ranges_->patterns.push_back(
      {std::string(*database), is_pattern, std::string(arguments.back().text)});
  if (setup_.match == nullptr) return Source();
  return OpenTargets((*setup_.match)(ranges_->patterns.back()));
}

}  // namespace zkch::ranges_internal
