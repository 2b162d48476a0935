#include "sql/ranges/term.h"

#include <absl/hash/hash.h>
#include <absl/strings/ascii.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

namespace zkch::ranges_internal {
namespace {

// Bounds the recursion over terms, which aliases and subqueries can stack without end.
constexpr uint16_t kMaxTermHeight = 200;

// Of a constant that is certainly true or certainly false.
std::optional<bool> TruthOf(const Term* term) {
  if (!term->constant() || !term->value.is_number()) return std::nullopt;
  return term->value.AsDouble() != 0;
}

bool Parses(Op op) { return op >= Op::kToDate && op <= Op::kFromDayNumber && op != Op::kToInt; }

uint64_t DigestOfType(const Value& value) {
  return absl::HashOf(value.kind, value.scale, value.unit,
                      value.is_time() ? DigestOf(value.zone) : 0);
}

// Times count only to about a day, so that a dashboard's queries are alike from minute to minute.
uint64_t DigestOfConstant(const Value& value) {
  std::string_view text = value.text();
  double number = value.AsDouble();
  if (std::string_view rest = text; TakeDay(rest) && rest.find(':') == 3) {
    text.remove_suffix(rest.size());
  } else if (const std::optional<int64_t> digits = ParseInt(text); digits && text.size() >= 10) {
    number = static_cast<double>(*digits);
    text = {};
  }
  int dropped = 0;
  if (std::abs(number) >= 1e9) {
    for (; std::abs(number) >= 1e5; ++dropped) number = std::trunc(number / 10);
  }
  return absl::HashOf(DigestOfType(value), text, number, dropped);
}

uint64_t DigestOfStep(const Step& step) {
  return absl::HashOf(step.op, step.unit, step.zone_given, step.n, step.m, DigestOf(step.zone),
                      step.text, DigestOfConstant(step.operand));
}

// '2024-03-01' and '20240301' are ordered by their years alone.
bool SpelledDifferently(const Value& a, const Value& b) {
  const auto alike = [](char x, char y) {
    return x == y || (absl::ascii_isdigit(x) && absl::ascii_isdigit(y));
  };
  const size_t size = std::min<size_t>({a.size, b.size, 10});
  return !std::ranges::equal(a.text().substr(0, size), b.text().substr(0, size), alike);
}

}  // namespace

uint64_t DigestOf(const Zone& zone) { return zone.utc() ? 0 : absl::HashOf(zone.zone().name()); }

bool Holds(Comparison comparison, int order) {
  switch (comparison) {
    case Comparison::kLess:
      return order < 0;
    case Comparison::kAtMost:
      return order <= 0;
    case Comparison::kUnequal:
      return order != 0;
    case Comparison::kAtLeast:
      return order >= 0;
    case Comparison::kGreater:
      return order > 0;
    default:
      return order == 0;
  }
}

bool SameTerm(const Term* a, const Term* b) {
  while (a->kind == b->kind && a->first == b->first && !a->opaque()) {
    if (a == b || a->kind == TermKind::kColumn) return true;
    const bool unary = a->kind == TermKind::kPadded ||
                       (a->kind == TermKind::kApply && SameStep(*a->step, *b->step));
    if (!unary) break;
    a = a->items[0];
    b = b->items[0];
  }
  return false;
}

const Term* Terms::Make(const Term& term, TermList items) {
  Spend(1 + items.size() / 4);
  std::pmr::polymorphic_allocator<> allocator(&arena_);
  Term* made = allocator.new_object<Term>(term);
  made->digest =
      absl::HashOf(term.digest, term.kind, term.comparison, term.first, term.last,
                   term.constant() ? DigestOfConstant(term.value) : DigestOfType(term.value));
  if (items.empty()) return made;
  for (const Term* item : items) {
    made->clock |= item->clock;
    made->uneven |= item->uneven;
    made->digest = absl::HashOf(made->digest, item->digest);
    made->height = std::max(made->height, static_cast<uint16_t>(item->height + 1));
  }
  if (made->height > kMaxTermHeight) return Opaque();
  auto* copy = allocator.allocate_object<const Term*>(items.size());
  std::uninitialized_copy(items.begin(), items.end(), copy);
  made->items = {copy, items.size()};
  return made;
}

const Term* Terms::Trace(const Term* result, std::string_view name, TermList arguments,
                         bool reads_clock, bool uneven) {
  if (!reads_clock && std::ranges::none_of(arguments, &Term::clock)) return result;
  Term* traced = std::pmr::polymorphic_allocator<>(&arena_).new_object<Term>(*result);
  time_of_day_ |= reads_clock && result->value.is_time();
  traced->clock = true;
  traced->uneven = uneven;
  traced->digest = absl::HashOf(name);
  for (const Term* argument : arguments) {
    traced->uneven |= argument->uneven;
    traced->digest = absl::HashOf(traced->digest, argument->digest);
  }
  return traced;
}

const Term* Terms::OpaqueLike(const Value& sample) {
  return sample.known() ? Make({.value = sample}) : Opaque();
}

const Term* Terms::Constant(const Value& value) {
  return value.InRange() ? Make({.kind = TermKind::kConstant, .value = value}) : Opaque();
}

const Term* Terms::Column(size_t read, const Value& sample, bool calendar) {
  return Make({.kind = TermKind::kColumn, .calendar = calendar, .first = read, .value = sample});
}

const Term* Terms::Apply(Step step, const Term* argument) {
  Value value = argument->value;
  if (argument->kind == TermKind::kIf && value.known()) {
    const TermList parts = argument->items;
    return If(parts[0], Apply(step, parts[1]), Apply(step, parts[2]));
  }
  // These treat numbers by their size, so each step keeps to the size that it was made for.
  if (value.is_number() && (step.op == Op::kToDate || step.op == Op::kToDate32)) {
    step.n = value.AsDouble() > kLastDay16 ? 1 : 0;
  } else if (value.kind == Kind::kInt && step.op == Op::kToText) {
    for (int64_t rest = value.n; rest > 0; rest /= 10) ++step.n;
  }
  if (!ranges_internal::Apply(step, value)) return Opaque();
  if (argument->opaque()) return OpaqueLike(value);
  const bool uneven = !IsEven(step, argument->value, value);
  if (uneven) ++uneven_steps_;
  if (argument->constant()) {
    hourly_ |= argument->value.is_time() && ShapeOf(step, false) == Shape::kErratic;
    return Constant(value);
  }
  // Between two strings that are dates there may be one that is not.
  const bool doubtful =
      argument->value.kind == Kind::kString && !argument->calendar &&
      (Parses(step.op) || step.op == Op::kToInt || step.operand.kind == Kind::kInterval);
  return Make({.kind = TermKind::kApply,
               .calendar = SpellsDate(step, argument->value, argument->calendar),
               .shape = doubtful ? Shape::kErratic : ShapeOf(step, argument->calendar),
               .uneven = uneven,
               .digest = DigestOfStep(step),
               .step = std::pmr::polymorphic_allocator<>(&arena_).new_object<Step>(step),
               .value = value},
              {argument});
}

const Term* Terms::Padded(size_t side, const Term* inner) {
  return Make({.kind = TermKind::kPadded,
               .calendar = inner->calendar,
               .first = side,
               .value = inner->value},
              {inner});
}

const Term* Terms::Branch(size_t first, size_t last, const Term* inner) {
  return Make({.kind = TermKind::kBranch,
               .calendar = inner->calendar,
               .first = first,
               .last = last,
               .value = inner->value},
              {inner});
}

// Branches of different types are converted to a common one, on which functions act otherwise.
const Term* Terms::Choice(TermList branches) {
  Term choice{.kind = TermKind::kChoice, .calendar = true};
  for (const Term* branch : branches) {
    if (branch->value.kind == Kind::kNull) continue;
    if (!choice.value.known()) choice.value = branch->value;
    if (!SameType(choice.value, branch->value)) return Opaque();
    choice.calendar = choice.calendar && branch->calendar;
  }
  return Make(choice, branches);
}

const Term* Terms::Compare(Comparison comparison, const Term* a, const Term* b) {
  if (a->kind == TermKind::kTuple && b->kind == TermKind::kTuple) {
    return CompareTuples(comparison, a->items, b->items);
  }
  if (a->opaque() || b->opaque()) return Opaque();
  if (comparison != Comparison::kMember && (a->kind == TermKind::kIf || b->kind == TermKind::kIf)) {
    const bool left = a->kind == TermKind::kIf;
    const TermList parts = (left ? a : b)->items;
    if (!(left ? a : b)->value.known()) return Opaque();
    return If(parts[0], Compare(comparison, left ? parts[1] : a, left ? b : parts[1]),
              Compare(comparison, left ? parts[2] : a, left ? b : parts[2]));
  }
  if (a->condition() && b->constant() && b->value.kind == Kind::kInt &&
      comparison != Comparison::kMember) {
    const auto outcome = [&](int64_t truth) {
      return Compare(comparison, Constant(Value::Int(truth)), b);
    };
    const Term* if_null =
        Constant(Value::Of(comparison == Comparison::kSame ? Kind::kInt : Kind::kNull, 0));
    return If(a, outcome(1), If(Not(a), outcome(0), if_null));
  }
  const bool uneven = (a->constant() && b->constant()) || SpelledDifferently(a->value, b->value);
  if (uneven) ++uneven_steps_;
  if (a->constant() && b->constant() && comparison != Comparison::kMember) {
    hourly_ |= time_of_day_ && (a->clock || b->clock);
    if (const std::optional<int> order = Order(a->value, b->value)) {
      return Constant(Value::Int(Holds(comparison, *order) ? 1 : 0));
    }
  }
  return Make({.kind = TermKind::kCompare,
               .comparison = comparison,
               .uneven = uneven,
               .value = Value::Int(0)},
              {a, b});
}

const Term* Terms::CompareTuples(Comparison comparison, TermList a, TermList b) {
  if (a.size() != b.size() || a.empty()) return Opaque();
  if (comparison == Comparison::kUnequal) return Not(CompareTuples(Comparison::kEqual, a, b));
  if (comparison == Comparison::kEqual || comparison >= Comparison::kSame) {
    std::vector<const Term*> pairs(a.size());
    for (size_t i = 0; i < a.size(); ++i) pairs[i] = Compare(comparison, a[i], b[i]);
    return And(pairs);
  }
  const Comparison strict = Holds(comparison, -1) ? Comparison::kLess : Comparison::kGreater;
  const Term* rest = Compare(comparison, a.back(), b.back());
  for (size_t i = a.size() - 1; i-- > 0;) {
    rest = Or({Compare(strict, a[i], b[i]), And({Compare(Comparison::kEqual, a[i], b[i]), rest})});
  }
  return rest;
}

// IN converts each element to the needle's type, which = does not.
const Term* Terms::Matches(const Term* needle, const Term* element) {
  if (needle->kind == TermKind::kTuple) {
    if (element->kind != TermKind::kTuple || element->items.size() != needle->items.size()) {
      return Opaque();
    }
    std::vector<const Term*> pairs(needle->items.size());
    for (size_t i = 0; i < pairs.size(); ++i) {
      pairs[i] = Matches(needle->items[i], element->items[i]);
    }
    return And(pairs);
  }
  const Value& type = needle->value;
  const Value& value = element->value;
  if (type.is_date() && value.is_time() && element->constant()) {
    const Term* day = Apply({.op = Op::kToDate32}, element);
    return And({Compare(Comparison::kSame, needle, day), Opaque()});
  }
  if (value.kind == Kind::kNull) return And({IsNull(needle), Opaque()});
  if (type.is_time() && value.is_date() && element->constant() && type.zone.utc()) {
    return And({Compare(Comparison::kSame, needle, element), Opaque()});
  }
  const bool exact = value.kind == Kind::kString || (type.is_date() && value.is_date()) ||
                     (type.is_number() && value.kind == Kind::kInt) ||
                     (type.kind == Kind::kTime && value.kind == Kind::kInt) ||
                     (type.is_time() && value.is_time() && value.scale <= type.scale);
  return exact ? Compare(Comparison::kSame, needle, element) : Opaque();
}

const Term* Terms::In(const Term* needle, const Term* set) {
  if (needle->opaque()) return Opaque();
  const bool single =
      set->kind != TermKind::kTuple || (needle->kind == TermKind::kTuple && !set->items.empty() &&
                                        set->items[0]->kind != TermKind::kTuple);
  const TermList elements = single ? TermList(&set, 1) : set->items;
  std::vector<const Term*> matches;
  matches.reserve(elements.size() + 1);
  for (const Term* element : elements) matches.push_back(Matches(needle, element));
  // A NULL needle gives NULL, or false under transform_null_in.
  if (needle->kind != TermKind::kTuple) {
    matches.push_back(And({IsNull(needle), Opaque(), Constant({.kind = Kind::kNull})}));
  }
  return Or(matches);
}

const Term* Terms::IsNull(const Term* term) {
  if (term->constant()) return Constant(Value::Int(term->value.kind == Kind::kNull ? 1 : 0));
  return Condition(TermKind::kIsNull, {term});
}

const Term* Terms::Not(const Term* term) {
  if (term->opaque()) return Opaque();
  const std::optional<bool> truth = TruthOf(term);
  return truth ? Constant(Value::Int(*truth ? 0 : 1)) : Condition(TermKind::kNot, {term});
}

const Term* Terms::Connect(TermKind kind, TermList items) {
  const bool decisive = kind == TermKind::kOr;
  bool all_constant = true;
  for (const Term* item : items) {
    const std::optional<bool> truth = TruthOf(item);
    if (truth == decisive) return Constant(Value::Int(decisive ? 1 : 0));
    all_constant = all_constant && truth.has_value();
  }
  return all_constant ? Constant(Value::Int(decisive ? 0 : 1)) : Condition(kind, items);
}

const Term* Terms::If(const Term* condition, const Term* then, const Term* otherwise) {
  const bool then_null = then->value.kind == Kind::kNull;
  const bool one_type =
      then_null || otherwise->value.kind == Kind::kNull || SameType(then->value, otherwise->value);
  const std::optional<bool> truth = TruthOf(condition);
  if (truth && one_type) return *truth ? then : otherwise;
  return Make({.kind = TermKind::kIf,
               .value = !one_type   ? Value()
                        : then_null ? otherwise->value
                                    : then->value},
              {condition, then, otherwise});
}

const Term* Terms::KeepOnly(const Term* term, TermList keys) {
  Spend(1 + keys.size());
  const auto is_term = [&](const Term* key) { return SameTerm(key, term); };
  if (term->constant() || term->opaque() || std::any_of(keys.begin(), keys.end(), is_term)) {
    return term;
  }
  if (term->kind != TermKind::kApply && term->kind < TermKind::kTuple) {
    return OpaqueLike(term->value);
  }
  std::vector<const Term*> items(term->items.size());
  for (size_t i = 0; i < items.size(); ++i) items[i] = KeepOnly(term->items[i], keys);
  return Make(*term, items);
}

}  // namespace zkch::ranges_internal
