// Walks a query once, from the tables outwards: resolves names to terms, and tells the solver of
// each read, filter, outer join and limit. A CTE or view is walked anew for each use.
#pragma once

#include <list>
#include <set>

#include "sql/ranges/functions.h"
#include "sql/ranges/scope.h"

namespace zkch::ranges_internal {

// Thrown when subqueries, CTEs and views go deeper than the stack allows.
struct TooDeep {};
inline absl::Status NestedTooDeeply() {
  return absl::InvalidArgumentError("subqueries, CTEs and views are nested too deeply");
}

struct Setup {
  Clock clock;
  Zone column_zone;  // For columns without one of their own.
  Zone server_zone;  // In which their days are reported.
  bool prefer_columns = false;
  bool nulls_only = false;
  bool all_final = false;
  // The SETTINGS that these were taken from. Any others of their kind make the analyzer give up.
  std::vector<const SyntaxNode*> heeded;
  // Only find the tables, and leave them unbounded. Never gives up, and takes linear time.
  bool coarse = false;
  // Of the reads whose column counts either days or seconds, bit i takes the i-th to count days.
  uint32_t in_days = 0;
  const decltype(RangeOptions::match)* match = nullptr;
};

// What one or more walks of a query found.
struct Walked {
  QueryRanges ranges;  // In no order, and with a table for each read.
  ClockUse clock;
  size_t work = 0;
};

// Nothing if the query is nested too deeply.
std::optional<Walked> WalkQuery(const SyntaxNode& query, const RelationLookup& lookup,
                                const RangeOptions& options);

// Kinds of table functions: those that read other servers, and those that make up rows or take them
// from outside.
bool IsRemote(std::string_view function);
bool ReadsNoTable(std::string_view function);
// Whether each server that runs this table function reads data of its own.
bool ReadsOwnServer(const SyntaxNode& call);

class Analyzer {
 public:
  Analyzer(const RelationLookup& lookup, const Setup& setup, size_t query_bytes);

  // Adds to `walked`. Once for each analyzer.
  void Analyze(const SyntaxNode& query, std::string_view database, Walked& walked);
  // How many bits of Setup::in_days it has used.
  size_t unit_choices() const { return unit_choices_; }

  // The elements of a table's partition key, as terms of a new read.
  std::vector<const Term*> KeyOf(const Relation::Definition& table);
  // The days of that read where they have the values of a partition's id. An end may be missing.
  std::optional<DayRange> DaysOfPartition(const Relation::Definition& table, std::string_view id);

 private:
  using Arguments = absl::Span<const Output>;  // Of a parameterised view.

  enum class Presence : uint8_t { kAbsent, kPossible, kPresent };
  struct Found {
    Presence presence = Presence::kAbsent;
    const Term* term = nullptr;
    const Source* source = nullptr;
  };

  class Deeper {
   public:
    Deeper(Analyzer& analyzer, size_t cost);
    Deeper(const Deeper&) = delete;
    Deeper& operator=(const Deeper&) = delete;
    ~Deeper() { depth_ -= cost_; }

   private:
    size_t& depth_;
    size_t cost_;
  };

  // names.cc
  const Term* Name(const SyntaxNode& name, Scope& scope);
  const Term* BareName(std::string_view name, Scope& scope);
  const Term* OuterName(std::string_view name, Scope& scope);
  const Term* Expand(Alias& alias, Scope& scope);
  Found QualifiedName(const SyntaxNode& name, Scope& scope);
  const Source* FindSource(Nodes qualifiers, const Scope& scope);
  Found FindColumn(std::string_view name, const Scope& scope);
  Found FindColumn(std::string_view name, const Source& source, const Scope& scope);
  Found FindOwnColumn(std::string_view name, const Source& source);
  std::vector<const Term*> KeyOf(const Source& table);
  const Term* PartitionId(const Source& table);

  // expressions.cc
  const Term* Translate(const SyntaxNode& node, Scope& scope);
  const Term* Compute(const SyntaxNode& node, Scope& scope);
  std::vector<const Term*> TranslateAll(Nodes nodes, Scope& scope);
  void Visit(Nodes nodes, Scope& scope);
  const Term* Literal(const SyntaxNode& node);
  const Term* Parameter(const SyntaxNode& placeholder);
  const Term* Scalar(const SyntaxNode& query, Scope& scope);
  const Term* Invoke(const SyntaxNode& call, Scope& scope);
  const Term* InvokeSpecial(Role role, Nodes arguments, Scope& scope);
  const Term* Membership(const SyntaxNode& needle, const SyntaxNode& set, Scope& scope);
  bool NamesTable(const SyntaxNode& set, Scope& scope);

  // outputs.cc
  Rows Outputs(Nodes items, Scope& scope, bool wanted);
  Output NamedOutput(const SyntaxNode& item, Scope& scope);
  void Asterisk(const SyntaxNode& asterisk, Scope& scope, Rows& rows);
  void AddColumns(const Source& source, bool qualified, Scope& scope, Rows& rows);
  void Transform(const SyntaxNode& transformer, Scope& scope, Rows& rows);

  // sources.cc
  Source Open(const SyntaxNode& table, Scope& scope);
  Source OpenOperand(const SyntaxNode& operand, Scope& scope);
  std::optional<Source> OpenNamedQuery(std::string_view name, Scope& scope);
  Source OpenRelation(const ObjectName& name, Arguments arguments = {});
  Source OpenTable(const Relation::Definition& table);
  size_t AddRead(const Relation::Definition& table);
  Source OpenTargets(absl::Span<const ObjectName> names_of_targets, Arguments arguments = {});
  static void Rename(Nodes names, Rows& rows);

  // table_functions.cc
  static bool IsTableFunction(std::string_view name);
  Source OpenFunction(const SyntaxNode& call, Scope& scope);
  Source OpenNumbers(Nodes arguments, Scope& scope);
  std::optional<Source> OpenArguments(Nodes arguments, Scope& scope);
  std::optional<Source> OpenMerge(Nodes arguments, Scope& scope);
  Source OpenWithArguments(const ObjectName& view, Nodes arguments, Scope& scope);

  // joins.cc
  void From(const SyntaxNode& select, Scope& scope);
  void Join(const SyntaxNode& join, size_t first, Scope& scope);
  const Term* Using(const SyntaxNode& join, Source& right, Scope& scope);

  // queries.cc. `wanted`: whether anything looks at the columns.
  Rows Query(const SyntaxNode& query, Scope* parent, std::string_view database, bool wanted = true);
  Rows Query(const SyntaxNode& query, Scope& scope) { return Query(query, &scope, scope.database); }
  Rows SetOperation(const SyntaxNode& query, Scope* parent, std::string_view database, bool wanted);
  Rows Select(const SyntaxNode& select, Scope& scope, bool wanted);
  void Filter(const SyntaxNode* clause, Run run, Scope& scope);
  void AfterGrouping(const SyntaxNode& select, Run run, Scope& scope, Rows& rows);
  std::vector<const Term*> WindowKeys(const SyntaxNode& select, Scope& scope);
  void CheckSettings(const SyntaxNode& clause);

  void Freeze(Run run) {
    if (!setup_.coarse) solver_.Freeze(run);
  }
  std::string_view Keep(std::string text) { return texts_.emplace_back(std::move(text)); }

  struct Read {
    ObjectName name;
    bool known = false;
    size_t number = kNone;
  };

  const RelationLookup& lookup_;
  const Setup& setup_;
  Terms terms_;
  Solver solver_{terms_};
  QueryRanges* ranges_ = nullptr;
  std::vector<Read> reads_;
  std::vector<size_t> merging_reads_;  // Those that FINAL makes unbounded.
  bool all_final_;
  bool nulls_only_;
  bool counts_past_limit_ = false;
  size_t depth_ = 0;
  size_t unit_choices_ = 0;
  size_t totals_ = 0;  // How many WITH TOTALS were met.
  struct OpenView {
    std::string_view text;
    Arguments arguments;
  };
  OpenView view_;  // The innermost that is being walked.

  std::set<const void*> open_;  // The CTEs and relations that are being walked.
  std::set<const void*> done_;  // Those that a coarse walk has been through.
  std::list<std::string> texts_;
};

}  // namespace zkch::ranges_internal
