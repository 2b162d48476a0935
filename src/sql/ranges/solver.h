// Narrows each read of a table by the filters that its rows meet.
//
// A read starts with all points. A step takes away points whose rows a filter would drop anyway,
// given what is left of the other reads. No step changes the result, so the solver may stop at any
// time. Two things keep a filter from a read:
// - A freeze. Past a LIMIT, for one, dropping a row lets another through.
// - An outer join, where dropping a row leaves a row padded with defaults in its place. Filters
//   pass it once one of them is shown to reject the padded rows.
#pragma once

#include <vector>

#include "sql/ranges/chain.h"

namespace zkch::ranges_internal {

inline constexpr size_t kNone = std::numeric_limits<size_t>::max();

// Reads are numbered as they are met, so those of a subquery or of a join's side are a run.
struct Run {
  size_t first = 0;
  size_t last = 0;  // Exclusive.

  bool Has(size_t read) const { return read >= first && read < last; }
};

// How the ranges of a query depend on when it runs.
struct ClockUse {
  bool used = false;
  bool uneven = false;  // Some filter counts by the calendar.
  bool hourly = false;
  // Equal for queries whose reads meet the same filters, whatever their tables and other columns.
  uint64_t digest = 0;
};

class Solver {
 public:
  explicit Solver(Terms& terms) : terms_(terms) {}

  size_t size() const { return reads_.size(); }
  Run Since(size_t first) const { return {first, size()}; }

  size_t AddRead(const Axis& axis, Interval values = {});
  // The reads of `run` are on the side of an outer join that gets padded. Takes a read's number.
  size_t AddSide(Run run);
  // Filters added from now on see the padded rows.
  void StartPadding(size_t side) { reads_[side].padded_from = filters_.size(); }
  // Rows of `run` matter only where `condition` is true; given `side`, once that is rejected.
  void AddFilter(const Term* condition, Run run, size_t side = kNone);
  // Filters added from now on do not reach these reads.
  void Freeze(Run run);
  // No filter does.
  void Exempt(size_t read) { reads_[read].frozen_from = 0; }

  // No row of these reads matters.
  void Drop(Run run);
  const Axis& AxisOf(size_t read) const { return reads_[read].axis; }

  // Before Solve: adds how the filters depend on the clock.
  void Describe(ClockUse& use) const;
  size_t work() const { return work_; }

  // `nulls_only`: outer joins are known to pad with NULL.
  void Solve(bool nulls_only);
  DayRange Days(size_t read) const { return reads_[read].axis.Days(reads_[read].points); }

 private:
  struct Read {
    Axis axis;
    Points points;               // Of a side: none once it is rejected.
    size_t frozen_from = kNone;  // The first filter that does not reach it.
    size_t outer_side = kNone;
    bool is_side = false;
    Run padded;                  // Of a side.
    size_t padded_from = kNone;  // The first filter after the join.
  };

  struct Filter {
    const Term* condition;
    Run run;
    size_t side;
  };

  // The outcomes of a condition that are asked about.
  struct Want {
    bool truth = true;
    bool or_null = false;
  };

  enum class Padding : uint8_t { kNull, kZero, kEarliest };

  // A term as the current target sees it: a constant, a chain on some read, or neither.
  struct Operand {
    Value constant;
    size_t read = kNone;
    absl::InlinedVector<const Term*, 4> steps;
  };

  bool Rejected(size_t side) const { return reads_[side].points.empty(); }
  bool Reaches(size_t filter, const Read& read) const;
  Points Narrow(const Term* condition, const Read& read);

  const Term* Resolve(const Term* term) const;
  Operand Project(const Term* term);
  Bounds BoundsOf(const Operand& operand) const;
  // Each gives the part of `within` where the outcome can be as wanted.
  Points Where(const Term* term, Want want, const Points& within);
  Points WhereConnected(const Term* term, Want want, const Points& within);
  Points WhereCompared(Comparison comparison, Operand a, Operand b, Want want,
                       const Points& within);

  Terms& terms_;
  std::vector<Read> reads_;
  std::vector<Filter> filters_;
  bool nulls_only_ = false;
  size_t target_ = 0;
  Padding padding_ = Padding::kNull;
  size_t work_ = 0;
  bool order_matters_ = false;  // Whether another pass can narrow further.
};

}  // namespace zkch::ranges_internal
