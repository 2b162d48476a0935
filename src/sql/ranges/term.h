// What is known of an expression's value in a row, in terms of the partition columns it stems from.
#pragma once

#include <absl/types/span.h>

#include <memory_resource>

#include "sql/ranges/step.h"

namespace zkch::ranges_internal {

enum class TermKind : uint8_t {
  kOpaque,
  kConstant,
  kColumn,   // The partition column of read `first`.
  kApply,    // `step` of the item.
  kPadded,   // The item, or a default where the outer join's side `first` had no match.
  kChoice,   // A column of a UNION, whose items are kBranches.
  kBranch,   // The item, in the rows that stem from the reads [first, last).
  kTuple,    // An array too.
  kCompare,  // Of two items.
  kIsNull,
  kNot,
  kAnd,
  kOr,
  kIf,
};

enum class Comparison : uint8_t {
  kLess,
  kAtMost,
  kEqual,
  kUnequal,
  kAtLeast,
  kGreater,
  kSame,    // Equal, or both NULL. Never NULL itself.
  kMember,  // The same as the second item in some row of a subquery.
};

bool Holds(Comparison comparison, int order);

struct Term;
using TermList = absl::Span<const Term* const>;

struct Term {
  TermKind kind = TermKind::kOpaque;
  Comparison comparison = Comparison::kEqual;
  bool calendar = false;  // As for ShapeOf.
  Shape shape = Shape::kRising;
  bool clock = false;   // It stems from now() or its kin.
  bool uneven = false;  // It stems from a step that treats days differently: see IsEven.
  uint16_t height = 1;
  // A hash of how it is computed, which is the same whatever the clock says.
  uint64_t digest = 0;
  size_t first = 0;
  size_t last = 0;
  const Step* step = nullptr;
  TermList items;
  Value value;  // A constant's value; else any value of the term's type, or unknown.

  bool constant() const { return kind == TermKind::kConstant; }
  bool condition() const { return kind >= TermKind::kCompare && kind != TermKind::kIf; }
  bool opaque() const { return kind == TermKind::kOpaque; }
};

// Whether the two are known to have the same value in every row.
bool SameTerm(const Term* a, const Term* b);

uint64_t DigestOf(const Zone& zone);

// Thrown when a query costs too much to follow, or has settings that change what it means.
struct GiveUp {};

// Makes and owns terms, folding constants on the way.
class Terms {
 public:
  explicit Terms(size_t budget) : budget_(budget) {}

  // Counts work, and gives up when the budget is spent.
  void Spend(size_t work) {
    if (work > budget_) throw GiveUp();
    budget_ -= work;
  }

  size_t budget() const { return budget_; }
  // Whether a constant's hour was asked for, so that it may differ in any hour of a day.
  bool hourly() const { return hourly_; }

  // The result of `make`, which computes the function `name`. Where the arguments stem from the
  // clock, the result is marked so, although folding may have left nothing else of them.
  template <typename Make>
  const Term* Derive(std::string_view name, TermList arguments, bool reads_clock, Make make) {
    const size_t before = uneven_steps_;
    const Term* result = make();
    return Trace(result, name, arguments, reads_clock, uneven_steps_ != before);
  }

  const Term* Opaque() const { return &opaque_; }
  const Term* OpaqueLike(const Value& sample);
  const Term* Constant(const Value& value);
  const Term* Column(size_t read, const Value& sample, bool calendar);
  const Term* Apply(Step step, const Term* argument);
  const Term* Padded(size_t side, const Term* inner);
  const Term* Branch(size_t first, size_t last, const Term* inner);
  const Term* Choice(TermList branches);
  const Term* Tuple(TermList items) { return Make({.kind = TermKind::kTuple}, items); }

  const Term* Compare(Comparison comparison, const Term* a, const Term* b);
  // `needle` IN `set`, where the set is a tuple or a single value.
  const Term* In(const Term* needle, const Term* set);
  const Term* IsNull(const Term* term);
  const Term* Not(const Term* term);
  const Term* And(TermList items) { return Connect(TermKind::kAnd, items); }
  const Term* Or(TermList items) { return Connect(TermKind::kOr, items); }
  const Term* If(const Term* condition, const Term* then, const Term* otherwise);

  // `term` with all that is not a function of `keys` made opaque.
  const Term* KeepOnly(const Term* term, TermList keys);

 private:
  const Term* Make(const Term& term, TermList items = {});
  const Term* Trace(const Term* result, std::string_view name, TermList arguments, bool reads_clock,
                    bool uneven);
  const Term* Condition(TermKind kind, TermList items) {
    return Make({.kind = kind, .value = Value::Int(0)}, items);
  }
  const Term* Connect(TermKind kind, TermList items);
  const Term* CompareTuples(Comparison comparison, TermList a, TermList b);
  const Term* Matches(const Term* needle, const Term* element);

  size_t budget_;
  size_t uneven_steps_ = 0;
  bool time_of_day_ = false;  // Has been asked of the clock.
  bool hourly_ = false;
  Term opaque_;
  std::array<std::byte, 8192> buffer_;
  std::pmr::monotonic_buffer_resource arena_{buffer_.data(), buffer_.size()};
};

}  // namespace zkch::ranges_internal
