// Turns expressions into terms. Every part is walked, since any may hold a subquery.
#include <algorithm>

#include "sql/ranges/analyzer.h"

namespace zkch::ranges_internal {
namespace {

// Holds the tallest expression, or some 200 CTEs or views inside one another.
constexpr size_t kMaxWalkDepth = kMaxQueryHeight + 300;

bool IsRedefined(std::string_view function, Scope* scope) {
  for (; scope != nullptr; scope = scope->parent) {
    const Alias* alias = scope->has_functions ? scope->FindAlias(function) : nullptr;
    if (alias != nullptr && alias->node->kind == SyntaxKind::kLambda) return true;
  }
  return false;
}

}  // namespace

Analyzer::Deeper::Deeper(Analyzer& analyzer, size_t cost) : depth_(analyzer.depth_), cost_(cost) {
  if (depth_ + cost > kMaxWalkDepth) throw TooDeep();
  depth_ += cost;
}

const Term* Analyzer::Translate(const SyntaxNode& node, Scope& scope) {
  Alias* alias = node.alias.empty() || setup_.coarse ? nullptr : scope.FindAlias(node.alias);
  if (alias == nullptr || scope.borrowing) return Compute(node, scope);
  if (alias->node == &node) return Expand(*alias, scope);
  // A repeated definition, in which the name means the column too.
  const Alias* outer = std::exchange(scope.innermost, alias);
  const Term* term = Compute(node, scope);
  scope.innermost = outer;
  return term;
}

const Term* Analyzer::Compute(const SyntaxNode& node, Scope& scope) {
  const Deeper deeper(*this, 1);
  terms_.Spend(1);
  switch (node.kind) {
    case SyntaxKind::kNumber:
    case SyntaxKind::kString:
    case SyntaxKind::kNull:
      return Literal(node);
    case SyntaxKind::kName:
      return Name(node, scope);
    case SyntaxKind::kCall:
      return Invoke(node, scope);
    case SyntaxKind::kSelect:
    case SyntaxKind::kSetOperation:
      return Scalar(node, scope);
    case SyntaxKind::kLambda:
      for (const SyntaxNode& name : node.children.first(node.children.size() - 1)) {
        scope.parameters.push_back(name.text);
      }
      Translate(node.children.back(), scope);
      scope.parameters.resize(scope.parameters.size() - (node.children.size() - 1));
      break;
    case SyntaxKind::kPlaceholder:
      return Parameter(node);
    case SyntaxKind::kNamedQuery:  // Walked where it is used.
      break;
    default:
      if (node.kind == SyntaxKind::kClause && node.text == "OVER") scope.windows.push_back(&node);
      Visit(node.children, scope);
  }
  return terms_.Opaque();
}

std::vector<const Term*> Analyzer::TranslateAll(Nodes nodes, Scope& scope) {
  std::vector<const Term*> terms(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) terms[i] = Translate(nodes[i], scope);
  return terms;
}

void Analyzer::Visit(Nodes nodes, Scope& scope) {
  for (const SyntaxNode& node : nodes) Translate(node, scope);
}

const Term* Analyzer::Literal(const SyntaxNode& node) {
  if (setup_.coarse) return terms_.Opaque();
  if (node.kind == SyntaxKind::kNull) return terms_.Constant({.kind = Kind::kNull});
  return terms_.Constant(node.kind == SyntaxKind::kString ? Value::Text(node.text)
                                                          : ParseNumber(node.text));
}

// ClickHouse prints the argument, and reads that text as the parameter's type.
const Term* Analyzer::Parameter(const SyntaxNode& placeholder) {
  const auto named = [&](const Output& argument) { return argument.name == placeholder.text; };
  if (std::ranges::count_if(view_.arguments, named) != 1) return terms_.Opaque();
  const Term* value = std::ranges::find_if(view_.arguments, named)->term;
  const std::string_view written =
      view_.text.substr(placeholder.begin, placeholder.end - placeholder.begin - 1);
  const std::string_view type = Trim(written.substr(written.find(':') + 1));
  if (!value->constant()) return terms_.Opaque();
  const auto call = [&](std::string_view name, TermList arguments) {
    return CallFunction(name, *FindFunction(name), arguments, setup_.clock, terms_);
  };
  const bool numbers = value->value.is_number() && ParseType(type, {}).sample.is_number();
  return call("CAST",
              {numbers ? value : call("toString", {value}), terms_.Constant(Value::Text(type))});
}

const Term* Analyzer::Scalar(const SyntaxNode& query, Scope& scope) {
  const size_t first = solver_.size();
  const Rows rows = Query(query, scope);
  Freeze(solver_.Since(first));
  if (!rows.ordered || rows.columns.size() != 1) return terms_.Opaque();
  const Term* term = rows.columns[0].term;
  return rows.single && term->constant() ? term : terms_.OpaqueLike(term->value);
}

const Term* Analyzer::Invoke(const SyntaxNode& call, Scope& scope) {
  const Nodes arguments = Operands(call);
  const Function* function = FindFunction(call.text);
  Visit(call.children.subspan(arguments.size()), scope);
  if (function != nullptr && function->role != Role::kPlain) {
    return InvokeSpecial(function->role, arguments, scope);
  }
  if (function == nullptr || setup_.coarse || IsRedefined(call.text, &scope)) {
    Visit(arguments, scope);
    return terms_.Opaque();
  }
  absl::InlinedVector<const Term*, 4> terms(arguments.size());
  bool countable = true;
  for (size_t i = 0; i < arguments.size(); ++i) {
    terms[i] = Translate(arguments[i], scope);
    countable = countable && arguments[i].kind != SyntaxKind::kAsterisk;
  }
  return countable ? CallFunction(call.text, *function, terms, setup_.clock, terms_)
                   : terms_.Opaque();
}

const Term* Analyzer::InvokeSpecial(Role role, Nodes arguments, Scope& scope) {
  if ((role == Role::kIn || role == Role::kNotIn) && arguments.size() == 2) {
    const Term* member = Membership(arguments[0], arguments[1], scope);
    if (role == Role::kIn) return member;
    return terms_.Derive("not", {member}, false, [&] { return terms_.Not(member); });
  }
  if (role == Role::kJoinGet && !arguments.empty()) {
    const size_t first = solver_.size();
    if (!OpenArguments(arguments.first(1), scope)) ranges_->unresolved.emplace_back("joinGet()");
    Freeze(solver_.Since(first));
  }
  scope.stateful = scope.stateful || role == Role::kStateful;
  Visit(arguments, scope);
  return terms_.Opaque();
}

// Whether the right side of IN is a table, and no array or tuple.
bool Analyzer::NamesTable(const SyntaxNode& set, Scope& scope) {
  if (set.kind == SyntaxKind::kCall) return IsTableFunction(set.text);
  if (set.kind != SyntaxKind::kName || set.children.size() > 1) return IsSubquery(set);
  const bool bare = set.children.empty();
  const std::string_view head = bare ? set.text : set.children[0].text;
  bool is_value =
      !setup_.coarse && std::count(scope.parameters.begin(), scope.parameters.end(), head) > 0;
  for (Scope* outer = &scope; outer != nullptr; outer = outer->parent) {
    if (bare && outer->FindNamedQuery(head) != nullptr) return true;
    is_value = is_value || outer->FindAlias(head) != nullptr ||
               std::binary_search(outer->unnested.begin(), outer->unnested.end(), head) ||
               FindColumn(head, *outer).presence == Presence::kPresent ||
               (!bare && FindSource(set.children, *outer) != nullptr);
  }
  if (!is_value) return true;
  const ObjectName name{std::string(bare ? scope.database : head), std::string(set.text)};
  return lookup_(name) != nullptr;
}

const Term* Analyzer::Membership(const SyntaxNode& needle, const SyntaxNode& set, Scope& scope) {
  const Deeper deeper(*this, 1);
  const Term* value = Translate(needle, scope);
  if (!NamesTable(set, scope)) {
    const Term* list = Translate(set, scope);
    return terms_.Derive("in", {value, list}, false, [&] { return terms_.In(value, list); });
  }
  const size_t first = solver_.size();
  const Rows rows = OpenOperand(set, scope).rows;
  const TermList parts = value->kind == TermKind::kTuple ? value->items : TermList(&value, 1);
  // Only the rows that some needle can match are of use, and only needles that match some row.
  std::vector<const Term*> matches = {terms_.Opaque()};
  for (size_t i = 0; IsSubquery(set) && rows.ordered && i < parts.size(); ++i) {
    if (rows.columns.size() != parts.size()) break;
    const Term* column = rows.columns[i].term;
    if (!SameType(parts[i]->value, column->value)) continue;
    const Term* match = terms_.Compare(Comparison::kMember, parts[i], column);
    solver_.AddFilter(match, solver_.Since(first));
    if (column->kind == TermKind::kChoice) {
      std::vector<const Term*> branches(column->items.size());
      for (size_t b = 0; b < branches.size(); ++b) {
        branches[b] = terms_.Compare(Comparison::kMember, parts[i], column->items[b]->items[0]);
      }
      match = terms_.Or(branches);
    }
    matches.push_back(match);
  }
  Freeze(solver_.Since(first));
  return matches.size() > 1 ? terms_.And(matches) : terms_.Opaque();
}

}  // namespace zkch::ranges_internal
