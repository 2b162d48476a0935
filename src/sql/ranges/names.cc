// What a name in an expression means. Where versions of ClickHouse disagree, it is opaque.
#include <algorithm>

#include "sql/ranges/analyzer.h"

namespace zkch::ranges_internal {
namespace {

// Leaves the rest of the stack to the expression that is expanded.
constexpr size_t kMaxAliasDepth = 300;

bool Lists(const std::vector<std::string_view>& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

bool ListsSorted(const std::vector<std::string_view>& names, std::string_view name) {
  return std::binary_search(names.begin(), names.end(), name);
}

// Whether `alias`.x can mean anything but a table's column.
bool MayHaveElements(const Alias* alias) {
  if (alias == nullptr) return false;
  const SyntaxNode& node = *alias->node;
  const auto is = [&](std::string_view name) { return EqualsIgnoreCase(node.text, name); };
  return node.kind != SyntaxKind::kCall ||
         !(is("count") || is("countIf") || is("sum") || is("uniq") || is("uniqExact"));
}

}  // namespace

const Term* Analyzer::Name(const SyntaxNode& name, Scope& scope) {
  if (setup_.coarse) return terms_.Opaque();
  terms_.Spend(1 + scope.parameters.size() / 8);
  const std::string_view head = name.children.empty() ? name.text : name.children[0].text;
  if (scope.blind || Lists(scope.parameters, head) || ListsSorted(scope.unnested, head) ||
      ListsSorted(scope.replaced, name.text)) {
    return terms_.Opaque();
  }
  if (name.children.empty()) return BareName(name.text, scope);
  for (Scope* owner = &scope; owner != nullptr && !scope.constants_only; owner = owner->parent) {
    const Found found = QualifiedName(name, *owner);
    if (found.presence == Presence::kAbsent && !owner->partial) continue;
    const bool visible = owner == &scope || (owner->correlatable && !owner->blind);
    return found.presence == Presence::kPresent && visible ? found.term : terms_.Opaque();
  }
  return terms_.Opaque();
}

const Term* Analyzer::BareName(std::string_view name, Scope& scope) {
  Alias* alias = scope.FindAlias(name);
  if (alias != nullptr && scope.borrowing) return terms_.Opaque();
  if (alias != nullptr && alias != scope.innermost && !setup_.prefer_columns) {
    return Expand(*alias, scope);
  }
  const Found column = FindColumn(name, scope);
  if (column.presence == Presence::kAbsent) {
    if (scope.partial && setup_.prefer_columns) return terms_.Opaque();
    if (alias != nullptr) return Expand(*alias, scope);
    return OuterName(name, scope);
  }
  // An outer WITH hides the column in some versions and in the later branches of a UNION.
  for (Scope* outer = scope.parent; outer != nullptr; outer = outer->parent) {
    terms_.Spend(1);
    const Alias* hiding = outer->FindAlias(name);
    if (hiding != nullptr && hiding->in_with) return terms_.Opaque();
  }
  return scope.constants_only ? terms_.Opaque() : column.term;
}

const Term* Analyzer::OuterName(std::string_view name, Scope& scope) {
  Alias* alias = nullptr;
  const Scope* owner = nullptr;
  for (Scope* outer = scope.parent; outer != nullptr; outer = outer->parent) {
    terms_.Spend(1);
    if (Alias* here = outer->FindAlias(name)) {
      if (alias != nullptr && alias->node != here->node) return terms_.Opaque();
      if (alias == nullptr) owner = outer;
      if (alias == nullptr) alias = here;
    } else if (const Found column = alias == nullptr ? FindColumn(name, *outer) : Found();
               column.presence != Presence::kAbsent) {
      const bool visible = outer->correlatable && !outer->blind && !scope.borrowing &&
                           !scope.partial && !ListsSorted(outer->replaced, name) &&
                           !Lists(outer->parameters, name);
      return visible ? column.term : terms_.Opaque();
    }
  }
  if (alias == nullptr) {
    const bool clock =
        EqualsIgnoreCase(name, "current_date") || EqualsIgnoreCase(name, "current_timestamp");
    return clock ? CallFunction(name, *FindFunction(name), {}, setup_.clock, terms_)
                 : terms_.Opaque();
  }
  if (alias->active || alias->opaque || scope.partial || depth_ > kMaxAliasDepth)
    return terms_.Opaque();
  const bool was_borrowing = std::exchange(scope.borrowing, true);
  const bool was_strict = scope.constants_only;
  scope.constants_only = was_strict || !alias->in_with || !owner->sources.empty();
  alias->active = true;
  const Term* term = Compute(*alias->node, scope);
  alias->active = false;
  scope.borrowing = was_borrowing;
  scope.constants_only = was_strict;
  return term;
}

const Term* Analyzer::Expand(Alias& alias, Scope& scope) {
  if (alias.term != nullptr) return alias.term;
  if (alias.active) return terms_.Opaque();
  if (depth_ > kMaxAliasDepth) throw GiveUp();
  const Alias* outer = std::exchange(scope.innermost, &alias);
  alias.active = true;
  const Term* term = Compute(*alias.node, scope);
  alias.active = false;
  scope.innermost = outer;
  alias.term = alias.opaque ? terms_.Opaque() : term;
  return alias.term;
}

Analyzer::Found Analyzer::QualifiedName(const SyntaxNode& name, Scope& scope) {
  const Found unsure{Presence::kPossible, terms_.Opaque()};
  const std::string_view head = name.children[0].text;
  if (MayHaveElements(scope.FindAlias(head))) return unsure;
  const Source* source = FindSource(name.children, scope);
  const Found whole = FindColumn(head, scope);
  if (source == nullptr) {
    const auto named = [&](const Source& s) { return s.alias == head || s.table == head; };
    const bool other = std::any_of(scope.sources.begin(), scope.sources.end(), named);
    return other || whole.presence != Presence::kAbsent ? unsure : Found();
  }
  // The element of a tuple, or a column with a dot in its name.
  const std::string dotted = std::string(head).append(".").append(name.text);
  if ((whole.presence == Presence::kPresent && !whole.term->value.known()) ||
      FindOwnColumn(dotted, *source).presence == Presence::kPresent) {
    return unsure;
  }
  const Found column = FindColumn(name.text, *source, scope);
  return column.presence == Presence::kPresent ? column : unsure;
}

// Null unless exactly one fits.
const Source* Analyzer::FindSource(Nodes qualifiers, const Scope& scope) {
  terms_.Spend(1 + scope.sources.size() / 4);
  if (qualifiers.size() > 2) return nullptr;
  const std::string_view name = qualifiers.back().text;
  const Source* by_table = nullptr;
  size_t tables = 0;
  for (const Source& source : scope.sources) {
    if (qualifiers.size() == 1 && (source.alias.empty() ? source.table : source.alias) == name) {
      const auto same = [&](const Source& other) {
        return &other != &source && (other.alias.empty() ? other.table : other.alias) == name;
      };
      return std::any_of(scope.sources.begin(), scope.sources.end(), same) ? nullptr : &source;
    }
    if (source.table == name && (qualifiers.size() == 1 || source.database == qualifiers[0].text)) {
      by_table = &source;
      ++tables;
    }
  }
  // Behind an alias, a table's name may as well mean that of an outer query.
  if (tables != 1 || by_table->alias.empty()) return tables == 1 ? by_table : nullptr;
  for (const Scope* outer = scope.parent; outer != nullptr; outer = outer->parent) {
    if (!outer->sources.empty()) return nullptr;
  }
  return by_table;
}

Analyzer::Found Analyzer::FindColumn(std::string_view name, const Scope& scope) {
  terms_.Spend(scope.merged.size() / 8);
  for (const Output& column : scope.merged) {
    if (column.name != name) continue;
    return {Presence::kPresent, ListsSorted(scope.unnested, name) ? terms_.Opaque() : column.term};
  }
  Found found;
  for (const Source& source : scope.sources) {
    const Found here = FindColumn(name, source, scope);
    if (here.presence == Presence::kAbsent) continue;
    if (found.presence == Presence::kAbsent) {
      found = here;
      if (scope.sources.size() == 2) break;  // Of two tables the left is preferred.
    } else if (here.presence == Presence::kPresent) {
      return {Presence::kPresent, terms_.Opaque()};
    }
  }
  return found;
}

Analyzer::Found Analyzer::FindColumn(std::string_view name, const Source& source,
                                     const Scope& scope) {
  terms_.Spend(1 + source.blurred.size() / 8);
  Found found = FindOwnColumn(name, source);
  if (found.presence != Presence::kPresent) return found;
  if (source.all_blurred || Lists(source.blurred, name) || ListsSorted(scope.unnested, name)) {
    found.term = terms_.Opaque();
    return found;
  }
  for (const size_t side : source.sides) found.term = terms_.Padded(side, found.term);
  return found;
}

Analyzer::Found Analyzer::FindOwnColumn(std::string_view name, const Source& source) {
  Found found{Presence::kAbsent, terms_.Opaque(), &source};
  if (const Relation::Definition* table = source.definition) {
    const auto column = table->by_name.find(name);
    if (column == table->by_name.end()) {
      if (name == "_partition_id") return {Presence::kPresent, PartitionId(source), &source};
      if (table->columns.empty()) found.presence = Presence::kPossible;
      return found;
    }
    size_t read = kNone;
    if (source.read != kNone && name == table->partition->name) {
      read = source.read;
    } else if (source.source_read != kNone && name == table->source->partition_column()->name) {
      read = source.source_read;
    }
    Value sample = read == kNone ? column->second->sample : solver_.AxisOf(read).Sample();
    if (!column->second->own_zone) sample.zone = setup_.column_zone;
    found.presence = Presence::kPresent;
    found.term = read == kNone ? terms_.OpaqueLike(sample)
                               : terms_.Column(read, sample, solver_.AxisOf(read).spells_days());
    return found;
  }
  terms_.Spend(source.rows.columns.size() / 8);
  if (!source.rows.complete) return {Presence::kPossible, terms_.Opaque(), &source};
  for (const Output& column : source.rows.columns) {
    if (column.name != name) continue;
    const bool clash = found.presence == Presence::kPresent && !SameTerm(found.term, column.term);
    found.presence = Presence::kPresent;
    found.term = clash ? terms_.Opaque() : column.term;
    if (clash) break;
  }
  return found;
}

std::vector<const Term*> Analyzer::KeyOf(const Source& table) {
  const Deeper deeper(*this, 4);
  Scope scope(nullptr, "");
  scope.sources.push_back({.definition = table.definition, .read = table.read});
  const SyntaxNode& key = table.definition->tree->root();
  const bool tuple = key.kind == SyntaxKind::kCall && key.text == "tuple";
  return TranslateAll(tuple ? key.children : Nodes(&key, 1), scope);
}

const Term* Analyzer::PartitionId(const Source& table) {
  if (table.read == kNone || !open_.insert(&table.definition->tree).second) return terms_.Opaque();
  const std::vector<const Term*> key = KeyOf(table);
  open_.erase(&table.definition->tree);
  const Term* number = key.size() == 1 ? key[0] : terms_.Opaque();
  if (number->value.kind == Kind::kDate) number = terms_.Apply({.op = Op::kDigits, .n = 8}, number);
  return number->value.kind == Kind::kInt ? terms_.Apply({.op = Op::kToText}, number)
                                          : terms_.Opaque();
}

}  // namespace zkch::ranges_internal
