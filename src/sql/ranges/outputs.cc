// The columns that a SELECT gives, and their names.
#include <algorithm>

#include "sql/ranges/analyzer.h"

namespace zkch::ranges_internal {

Rows Analyzer::Outputs(Nodes items, Scope& scope, bool wanted) {
  if (!wanted || setup_.coarse) {
    Visit(items, scope);
    return {};
  }
  Rows rows{.complete = true, .ordered = true};
  rows.columns.reserve(items.size());
  for (const SyntaxNode& item : items) {
    if (item.kind == SyntaxKind::kAsterisk) {
      Asterisk(item, scope, rows);
      continue;
    }
    rows.columns.push_back(NamedOutput(item, scope));
    // These give a name, or a number of columns, that is not known.
    if ((item.kind == SyntaxKind::kPlaceholder && item.alias.empty()) ||
        (item.kind == SyntaxKind::kCall && item.text == "untuple")) {
      rows.complete = rows.ordered = false;
    }
  }
  return rows;
}

Output Analyzer::NamedOutput(const SyntaxNode& item, Scope& scope) {
  const Term* term = Translate(item, scope);
  if (!item.alias.empty() || item.kind != SyntaxKind::kName) return {item.alias, term};
  if (item.children.empty()) return {item.text, term};
  // t.c is named c, unless c alone would mean something else.
  const Source* source = FindSource(item.children, scope);
  const Found bare = FindColumn(item.text, scope);
  if (source != nullptr && (bare.source == source || SameTerm(bare.term, term)) &&
      scope.FindAlias(item.text) == nullptr) {
    return {item.text, term};
  }
  if (source != nullptr && scope.sources.size() == 1) return {item.text, term};
  if (source != nullptr && bare.presence == Presence::kPresent && bare.source != nullptr &&
      bare.source != source) {
    return {Keep(std::string(item.children.back().text).append(".").append(item.text)), term};
  }
  return {item.text, terms_.Opaque()};
}

void Analyzer::Asterisk(const SyntaxNode& asterisk, Scope& scope, Rows& rows) {
  const Nodes qualifiers = Operands(asterisk);
  Rows matched{.complete = asterisk.text == "*", .ordered = true};
  if (!matched.complete) {
    Visit(qualifiers, scope);
  } else if (qualifiers.empty()) {
    for (const Source& source : scope.sources) AddColumns(source, false, scope, matched);
    matched.ordered = matched.ordered && scope.sources.size() == 1;
  } else if (const Source* source = FindSource(qualifiers, scope)) {
    AddColumns(*source, true, scope, matched);
  } else {
    matched.complete = false;
  }
  for (const SyntaxNode& transformer : asterisk.children.subspan(qualifiers.size())) {
    Transform(transformer, scope, matched);
  }
  rows.complete = rows.complete && matched.complete;
  rows.ordered = rows.ordered && rows.complete && matched.ordered;
  rows.columns.insert(rows.columns.end(), matched.columns.begin(), matched.columns.end());
}

void Analyzer::AddColumns(const Source& source, bool qualified, Scope& scope, Rows& rows) {
  const auto add = [&](std::string_view name) {
    const Found bare = name.empty() ? Found() : FindColumn(name, scope);
    const bool own = bare.source == &source;
    if (scope.blind || name.empty() || bare.presence != Presence::kPresent) {
      rows.columns.push_back({name, terms_.Opaque()});
    } else if (own || bare.source == nullptr) {
      // Without a source it is merged by USING, and t.* may give t's own column instead.
      const bool same =
          own || !qualified || SameTerm(bare.term, FindColumn(name, source, scope).term);
      rows.columns.push_back({name, same ? bare.term : terms_.Opaque()});
    } else {
      const std::string_view owner = source.alias.empty() ? source.table : source.alias;
      rows.columns.push_back({Keep(std::string(owner).append(".").append(name)), terms_.Opaque()});
      if (qualified) rows.columns.push_back({name, terms_.Opaque()});
      rows.ordered = false;
    }
  };
  if (source.definition == nullptr) {
    for (const Output& column : source.rows.columns) add(column.name);
  } else {
    for (const Relation::Definition::Column& column : source.definition->columns) {
      if (!column.computed) add(column.name);
    }
  }
  rows.complete =
      rows.complete &&
      (source.definition == nullptr ? source.rows.complete : !source.definition->columns.empty());
  rows.ordered = rows.ordered && source.rows.ordered;
}

void Analyzer::Transform(const SyntaxNode& transformer, Scope& scope, Rows& rows) {
  terms_.Spend(transformer.children.size() * rows.columns.size() / 8);
  for (const SyntaxNode& item : transformer.children) {
    if (transformer.text == "EXCEPT" && IsBareName(item)) {
      std::erase_if(rows.columns, [&](const Output& column) { return column.name == item.text; });
    } else if (transformer.text == "REPLACE") {
      // Inside the replacement, the name still means the column.
      std::vector<std::string_view> replaced = std::exchange(scope.replaced, {});
      const Term* term = Compute(item, scope);
      scope.replaced = std::move(replaced);
      scope.ForgetExpansions();
      const bool sure = scope.replaced.size() == 1 || term->constant();
      for (Output& column : rows.columns) {
        if (column.name == item.alias) column.term = sure ? term : terms_.Opaque();
      }
    } else {
      Translate(item, scope);
      rows.complete = false;
    }
  }
}

}  // namespace zkch::ranges_internal
