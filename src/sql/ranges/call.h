// What the makers of terms for functions have in common.
#pragma once

#include "sql/ranges/functions.h"

namespace zkch::ranges_internal {

struct Call {
  const Function& function;
  TermList arguments;
  const Clock& clock;
  Terms& terms;

  size_t size() const { return arguments.size(); }
  const Term* operator[](size_t i) const { return i < size() ? arguments[i] : terms.Opaque(); }
  const Term* Opaque() const { return terms.Opaque(); }

  std::optional<int64_t> Int(size_t i) const;
  std::optional<std::string_view> Text(size_t i) const;

  // Applies `step` in the zone that argument `zone_at` names. That is the last, or is left out.
  const Term* Apply(Step step, const Term* argument, size_t zone_at) const;
  const Term* Apply(const Step& step, const Term* argument) const {
    return Apply(step, argument, size());
  }
};

// date_functions.cc
const Term* MakeStep(const Call& call);
const Term* MakeNow(const Call& call);
const Term* MakeUtcNow(const Call& call);
const Term* MakeToday(const Call& call);
const Term* MakeDate(const Call& call);
const Term* MakeTime(const Call& call);
const Term* MakeBestEffort(const Call& call);
const Term* MakeFromUnix(const Call& call);
const Term* MakeFormat(const Call& call);
const Term* MakeCast(const Call& call);
const Term* MakeCheckedCast(const Call& call);
const Term* MakeWeekEdge(const Call& call);
const Term* MakeField(const Call& call);
const Term* MakeDayOfWeek(const Call& call);
const Term* MakeYearWeek(const Call& call);
const Term* MakeIsoPart(const Call& call);
const Term* MakeStartOfSecond(const Call& call);
const Term* MakeParse(const Call& call);
const Term* MakeTruncate(const Call& call);
const Term* MakeStartOfInterval(const Call& call);
const Term* MakeInterval(const Call& call);
const Term* MakeSum(const Call& call);
const Term* MakeShift(const Call& call);
const Term* MakeDateAdd(const Call& call);
const Term* MakeDateDiff(const Call& call);
const Term* MakeAge(const Call& call);

}  // namespace zkch::ranges_internal
