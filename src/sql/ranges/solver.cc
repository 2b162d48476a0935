#include "sql/ranges/solver.h"

#include <absl/hash/hash.h>

#include <algorithm>

namespace zkch::ranges_internal {
namespace {

constexpr int kMaxPasses = 8;
// In evaluated steps; about a second.
constexpr size_t kMaxSolverWork = 30'000'000;

Comparison Mirrored(Comparison comparison) {
  if (comparison == Comparison::kEqual || comparison == Comparison::kUnequal) return comparison;
  return static_cast<Comparison>(static_cast<int>(Comparison::kGreater) -
                                 static_cast<int>(comparison));
}

Comparison Negated(Comparison comparison) {
  constexpr std::array<Comparison, 6> kOpposites = {Comparison::kAtLeast, Comparison::kGreater,
                                                    Comparison::kUnequal, Comparison::kEqual,
                                                    Comparison::kLess,    Comparison::kAtMost};
  return kOpposites[static_cast<size_t>(comparison)];
}

// Whether `value` `comparison` some value within `other` can hold.
bool CanHold(Value value, Comparison comparison, Bounds other) {
  if (other.single && other.low.kind == Kind::kString) {
    other.low = other.high = ParseAs(other.low.text(), value);
  } else if (other.single && value.kind == Kind::kString) {
    value = ParseAs(value.text(), other.low);
  }
  const std::optional<int> low = Order(value, other.low);
  const std::optional<int> high = Order(value, other.high);
  for (int order = high.value_or(-1); order <= low.value_or(1); ++order) {
    if (Holds(comparison, order)) return true;
  }
  return false;
}

}  // namespace

size_t Solver::AddRead(const Axis& axis, Interval values) {
  reads_.push_back({.axis = axis, .points = {values}});
  return size() - 1;
}

size_t Solver::AddSide(Run run) {
  terms_.Spend(run.last - run.first);
  for (size_t i = run.first; i < run.last; ++i) {
    if (reads_[i].outer_side == kNone) reads_[i].outer_side = size();
  }
  reads_.push_back({.points = {Interval()}, .is_side = true, .padded = run});
  return size() - 1;
}

void Solver::AddFilter(const Term* condition, Run run, size_t side) {
  filters_.push_back({condition, run, side});
}

void Solver::Freeze(Run run) {
  terms_.Spend(run.last - run.first);
  for (size_t i = run.first; i < run.last; ++i) {
    reads_[i].frozen_from = std::min(reads_[i].frozen_from, filters_.size());
  }
}

void Solver::Drop(Run run) {
  terms_.Spend(run.last - run.first);
  for (size_t i = run.first; i < run.last; ++i) {
    if (!reads_[i].is_side) reads_[i].points.clear();
  }
}

void Solver::Describe(ClockUse& use) const {
  for (const auto& [condition, run, side] : filters_) {
    use.used |= condition->clock;
    use.uneven |= condition->uneven;
    use.digest = absl::HashOf(use.digest, condition->digest, run.first, run.last, side);
  }
  for (const Read& read : reads_) {
    const Axis& axis = read.axis;
    use.digest = absl::HashOf(use.digest, axis.encoding, axis.scale, DigestOf(axis.zone),
                              DigestOf(axis.day_zone), axis.nullable, axis.assumed,
                              read.frozen_from, read.outer_side, read.padded.first,
                              read.padded.last, read.padded_from, read.points.size());
    for (const Interval& part : read.points)
      use.digest = absl::HashOf(use.digest, part.from, part.to);
  }
}

bool Solver::Reaches(size_t filter, const Read& read) const {
  const size_t needed = filters_[filter].side;
  if (filter >= read.frozen_from || (needed != kNone && !Rejected(needed))) return false;
  for (size_t side = read.outer_side; side != kNone; side = reads_[side].outer_side) {
    if (reads_[side].padded_from <= filter && !Rejected(side)) return false;
  }
  return true;
}

Points Solver::Narrow(const Term* condition, const Read& read) {
  if (!read.is_side) return Where(condition, {}, read.points);
  for (const Padding padding : {Padding::kNull, Padding::kZero, Padding::kEarliest}) {
    padding_ = padding;
    if (!Where(condition, {}, read.points).empty()) return read.points;
    if (nulls_only_) break;
  }
  return {};
}

void Solver::Solve(bool nulls_only) {
  nulls_only_ = nulls_only;
  for (int pass = 0; pass < kMaxPasses; ++pass) {
    bool changed = false;
    for (size_t i = 0; i < filters_.size() && work_ < kMaxSolverWork; ++i) {
      for (target_ = filters_[i].run.first; target_ < filters_[i].run.last; ++target_) {
        Read& read = reads_[target_];
        work_ += 1 + size() / 16;
        if (work_ > kMaxSolverWork || read.points.empty() || !Reaches(i, read)) continue;
        order_matters_ = order_matters_ || read.is_side;
        Points points = Narrow(filters_[i].condition, read);
        changed = changed || points != read.points;
        read.points = std::move(points);
      }
    }
    if (!changed || !order_matters_) return;
  }
}

// Looks through unions and paddings, as far as the rows of the target tell which way to go.
const Term* Solver::Resolve(const Term* term) const {
  while (true) {
    if (term->kind == TermKind::kPadded) {
      if (term->first == target_) return term;
      if (!reads_[term->first].padded.Has(target_) && !Rejected(term->first)) break;
    } else if (term->kind == TermKind::kChoice) {
      const auto* branch = std::partition_point(term->items.begin(), term->items.end(),
                                                [&](const Term* b) { return b->last <= target_; });
      if (branch == term->items.end() || (*branch)->first > target_) break;
      term = *branch;
    } else {
      return term;
    }
    term = term->items[0];
  }
  return terms_.Opaque();
}

Solver::Operand Solver::Project(const Term* term) {
  Operand operand;
  for (term = Resolve(term); term->kind == TermKind::kApply; term = Resolve(term->items[0])) {
    operand.steps.push_back(term);
  }
  work_ += term->height;
  std::reverse(operand.steps.begin(), operand.steps.end());
  Value& value = operand.constant;
  if (term->kind == TermKind::kColumn) {
    operand.read = term->first;
    order_matters_ = order_matters_ || operand.read != target_;
  } else if (term->constant()) {
    value = term->value;
  } else if (term->kind == TermKind::kPadded && term->value.known()) {
    value = term->value;
    value.size = 0;
    value.real = 0;
    value.n = value.kind == Kind::kDate32 && padding_ == Padding::kEarliest ? kFirstDay32 : 0;
    if (padding_ == Padding::kNull) value.kind = Kind::kNull;
  }
  for (const Term* step : operand.steps) {
    if (!Apply(*step->step, value)) value = {};
  }
  return operand;
}

Bounds Solver::BoundsOf(const Operand& operand) const {
  if (operand.constant.known()) return {operand.constant, operand.constant, true};
  if (operand.read == kNone || operand.read == target_) return {};
  const Read& read = reads_[operand.read];
  return Chain(read.axis, operand.steps).Over(read.points);
}

Points Solver::Where(const Term* term, Want want, const Points& within) {
  work_ += 1 + within.size();
  if (within.empty() || work_ > kMaxSolverWork) return within;
  term = Resolve(term);
  switch (term->kind) {
    case TermKind::kOpaque:
      return within;
    case TermKind::kNot:
      return Where(term->items[0], {!want.truth, want.or_null}, within);
    case TermKind::kAnd:
    case TermKind::kOr:
    case TermKind::kIf:
      return WhereConnected(term, want, within);
    case TermKind::kIsNull: {
      const Operand operand = Project(term->items[0]);
      const bool decided =
          operand.constant.known() || (operand.read == target_ && operand.steps.empty());
      return decided && (operand.constant.kind == Kind::kNull) != want.truth ? Points() : within;
    }
    case TermKind::kCompare:
      return WhereCompared(term->comparison, Project(term->items[0]), Project(term->items[1]), want,
                           within);
    default:
      return WhereCompared(Comparison::kUnequal, Project(term), {.constant = Value::Int(0)}, want,
                           within);
  }
}

Points Solver::WhereConnected(const Term* term, Want want, const Points& within) {
  Points points;
  const auto add = [&](const Points& more) {
    points.insert(points.end(), more.begin(), more.end());
  };
  if (term->kind == TermKind::kIf) {
    add(Where(term->items[1], want, Where(term->items[0], {}, within)));
    add(Where(term->items[2], want, Where(term->items[0], {false, true}, within)));
  } else if ((term->kind == TermKind::kAnd) == want.truth) {
    points = within;
    for (const Term* item : term->items) points = Where(item, want, points);
    return points;
  } else {
    for (const Term* item : term->items) {
      const Points more = Where(item, want, within);
      if (more == within) return within;
      add(more);
    }
  }
  Normalize(points);
  return points;
}

Points Solver::WhereCompared(Comparison comparison, Operand a, Operand b, Want want,
                             const Points& within) {
  const auto is_null = [](const Operand& x) { return x.constant.kind == Kind::kNull; };
  const auto has_value = [&](const Operand& x) {
    return x.read == target_ || (x.constant.known() && !is_null(x));
  };
  if (comparison == Comparison::kMember && (!want.truth || want.or_null)) return within;
  if (comparison >= Comparison::kSame) {
    if (is_null(a) || is_null(b))
      return want.truth && (has_value(a) || has_value(b)) ? Points() : within;
    comparison = Comparison::kEqual;
    want.or_null = !want.truth;
  } else if (is_null(a) || is_null(b)) {
    return want.or_null ? within : Points();
  }
  if (want.or_null && !(has_value(a) && has_value(b))) return within;
  if (!want.truth) comparison = Negated(comparison);
  if (b.read == target_ || (!has_value(a) && has_value(b))) {
    std::swap(a, b);
    comparison = Mirrored(comparison);
  }
  if (a.read != target_) {
    return !a.constant.known() || CanHold(a.constant, comparison, BoundsOf(b)) ? within : Points();
  }
  // No row of the other read is left to compare with.
  if (b.read != kNone && reads_[b.read].points.empty() && !reads_[b.read].axis.nullable) return {};
  const Chain chain(reads_[target_].axis, a.steps);
  order_matters_ = order_matters_ || chain.erratic();
  return chain.Where(comparison, BoundsOf(b), within, work_);
}

}  // namespace zkch::ranges_internal
