#include "zkch/sql/global.h"

#include <map>
#include <set>

#include "base/status.h"
#include "sql/ranges/analyzer.h"
#include "sql/select/parser.h"

namespace zkch {
namespace ranges_internal {
namespace {

// Finds out whether a part of a query reads a table that is not Distributed.
class LocalReads {
 public:
  explicit LocalReads(const RelationLookup& lookup) : lookup_(lookup) {}

  // The names of one query. A CTE counts wherever its name is used, which errs towards "local".
  struct Names {
    Names(const SyntaxNode& query, std::string_view default_database) : database(default_database) {
      Collect(query);
    }
    void Collect(const SyntaxNode& node) {
      if (node.kind == SyntaxKind::kNamedQuery) queries.emplace(node.text, &node);
      for (const SyntaxNode& child : node.children) Collect(child);
    }

    std::string_view database;
    std::multimap<std::string_view, const SyntaxNode*> queries;
  };

  bool In(const SyntaxNode& node, const Names& names) {
    if (++depth_ > kMaxQueryHeight + kMaxQueryNesting) throw TooDeep();
    bool found = false;
    if (node.kind == SyntaxKind::kTable) {
      found = InOperand(node.children[0], names);
    } else {
      for (const SyntaxNode& child : node.children) found |= In(child, names);
      if (IsMembership(node)) found |= InSet(node.children[1], names);
      if (node.kind == SyntaxKind::kCall &&
          (node.text.starts_with("joinGet") || node.text.starts_with("dict")))
        found |= LocalCall(node);
    }
    --depth_;
    return found;
  }

  std::set<std::string> local;
  std::set<std::string> unknown;

 private:
  static bool IsMembership(const SyntaxNode& node) {
    const Function* function = node.kind == SyntaxKind::kCall ? FindFunction(node.text) : nullptr;
    return function != nullptr && node.children.size() == 2 &&
           (function->role == Role::kIn || function->role == Role::kNotIn);
  }

  static ObjectName NameOf(const SyntaxNode& node, Nodes database, const Names& names) {
    return {std::string(database.empty() ? names.database : database[0].text),
            std::string(node.text)};
  }

  bool LocalCall(const SyntaxNode& call) {
    local.insert(std::string(call.text) + "()");
    return true;
  }

  // After IN, a name that is no table's is taken for an array.
  bool InSet(const SyntaxNode& set, const Names& names) {
    return set.kind == SyntaxKind::kName &&
           (names.queries.contains(set.text) ||
            lookup_(NameOf(set, set.children, names)) != nullptr) &&
           InOperand(set, names);
  }

  bool InOperand(const SyntaxNode& operand, const Names& names) {
    if (IsSubquery(operand)) return In(operand, names);
    if (operand.kind == SyntaxKind::kCall) {
      if (ReadsOwnServer(operand)) return LocalCall(operand);
      if (IsRemote(operand.text)) return false;
      if (operand.text == "view" || ReadsNoTable(operand.text)) return In(operand, names);
      const ObjectName view = NameOf(operand, ItemsOf(operand, "DATABASE"), names);
      if (lookup_(view) != nullptr) return InRelation(view);
      unknown.insert(view.table + "()");
      return true;
    }
    const ObjectName name = NameOf(operand, operand.children, names);
    if (!IsBareName(operand) || !names.queries.contains(operand.text)) return InRelation(name);
    bool found = lookup_(name) != nullptr && InRelation(name);
    for (auto [entry, end] = names.queries.equal_range(operand.text); entry != end; ++entry) {
      const SyntaxNode* query = entry->second;
      found |= Once(query, [&] { return In(*query, names); });
    }
    return found;
  }

  bool InRelation(const ObjectName& name) {
    const Relation* relation = lookup_(name);
    if (relation == nullptr) {
      unknown.insert(ToString(name));
      return true;
    }
    const Relation::Definition& definition = relation->definition();
    if (definition.distributed) return false;
    if (definition.form != Relation::Definition::Form::kView) {
      local.insert(ToString(name));
      return true;
    }
    const SyntaxNode& query = definition.tree->root();
    return Once(&query, [&] { return In(query, Names(query, definition.database)); });
  }

  // A query that is met inside itself counts as local.
  bool Once(const SyntaxNode* query, const std::function<bool()>& walk) {
    const auto [entry, added] = walked_.emplace(query, true);
    if (added) entry->second = walk();
    return entry->second;
  }

  const RelationLookup& lookup_;
  std::map<const SyntaxNode*, bool> walked_;
  size_t depth_ = 0;
};

}  // namespace
}  // namespace ranges_internal

absl::StatusOr<GlobalRewrite> MakeGlobal(std::string_view sql, const RelationLookup& lookup,
                                         const std::string& default_database) try {
  std::vector<select_internal::LocalSite> sites;
  ZKCH_ASSIGN_OR_RETURN(const SyntaxTree tree, select_internal::ParseWithSites(sql, sites));
  ranges_internal::LocalReads reads(lookup);
  const ranges_internal::LocalReads::Names names(tree.root(), default_database);
  std::erase_if(sites, [&](const auto& site) { return reads.In(site.right, names); });
  return GlobalRewrite{select_internal::InsertGlobal(sql, std::move(sites)),
                       {reads.local.begin(), reads.local.end()},
                       {reads.unknown.begin(), reads.unknown.end()}};
} catch (const ranges_internal::TooDeep&) {
  return ranges_internal::NestedTooDeeply();
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
