// Inverts functions of a partition column: finds the points where a comparison can hold.
//
// A chain of rising and falling steps is searched by bisection. Any other is tried day by day.
#pragma once

#include "sql/ranges/axis.h"
#include "sql/ranges/term.h"

namespace zkch::ranges_internal {

// What a value is known to lie between. An end that is not known is missing.
struct Bounds {
  Value low;
  Value high;
  bool single = false;  // A constant, which both ends hold.
};

class Chain {
 public:
  // `steps` are kApply terms, the innermost first.
  Chain(const Axis& axis, TermList steps);

  // The part of `within` where `value of the chain` `comparison` `other` can hold. Adds the number
  // of points tried to `work`.
  Points Where(Comparison comparison, Bounds other, const Points& within, size_t& work) const;

  // Of its values at `points`.
  Bounds Over(const Points& points) const;

  bool erratic() const { return orderly_ < steps_.size(); }

 private:
  // The comparison may hold from `possible` on, and may fail before `certain`.
  struct Threshold {
    int64_t possible = kBeforeAll;
    int64_t certain = kAfterAll;
  };

  bool Evaluate(int64_t point, size_t steps, Value& value) const;
  std::optional<int> OrderAt(int64_t point, const Value& other) const;
  bool Plausible(const Value& other) const;
  int64_t Slack(int64_t point) const;
  Threshold Find(const Value& other, bool strict, size_t& work) const;
  Points Bisect(Comparison comparison, const Bounds& other, const Points& within,
                size_t& work) const;
  bool CanHoldOn(int64_t day, Comparison comparison, const Value& other) const;
  Points Scan(Comparison comparison, const Value& other, const Points& within, size_t& work) const;

  const Axis& axis_;
  TermList steps_;
  size_t orderly_ = 0;  // How many steps come before the first erratic one.
  bool falling_ = false;
  bool can_stumble_ = false;
};

}  // namespace zkch::ranges_internal
