// Functions of one value, computed as ClickHouse does. Their other arguments are constants.
#pragma once

#include "sql/ranges/value.h"

namespace zkch::ranges_internal {

enum class Op : uint8_t {
  kNotNull,
  kToDate,  // n: an integer is seconds, not days.
  kToDate32,
  kToTime,    // m: a string is read as by parseDateTimeBestEffort.
  kToTime64,  // n: the scale; m likewise.
  kInZone,
  kToInt,  // Within [n, m].
  kToFloat,
  kToUnix,     // Ticks of scale n.
  kFromTicks,  // Of scale n.
  kFromDayNumber,
  kToText,  // n: the width that an integer must have.
  kFormat,

  kStartOf,      // n units; m: the result has type Date32 or DateTime64 if the argument has.
  kStartOfWeek,  // n: 1 from Monday, 0 from Sunday.
  kEndOfWeek,
  kEndOfMonth,
  kStartOfIsoYear,
  kYearWeek,  // yyyyww; n: 1 for ISO weeks, 0 for weeks that count from the first Sunday.
  kDayOfYear,
  kRelative,  // Units since some fixed time.
  kDigits,    // The first n of yyyymmddhhmmss.
  kField,     // The number of the unit within the next larger; of the day in the week for kWeek.

  kAdd,
  kSubtractFrom,
  kMultiply,
  kDivide,
  kIntDiv,
  kModulo,
  kFloor,

  kSubstring,  // m bytes from byte n.
  kAppend,
  kPrepend,
  kReplace,  // `text` with the operand.
};

struct Step {
  Op op = Op::kNotNull;
  Unit unit = Unit::kDay;
  bool zone_given = false;  // Else a time keeps its own zone.
  int64_t n = 0;
  int64_t m = 0;
  Zone zone;
  std::string_view text;
  Value operand;
};

bool SameStep(const Step& a, const Step& b);

// False, leaving `value` unspecified, if the result is not certain: an overflow, a wrong type.
bool Apply(const Step& step, Value& value);

enum class Shape : uint8_t { kRising, kFalling, kErratic };

// `calendar`: the argument is a string or number that spells a valid date, or the start of one.
Shape ShapeOf(const Step& step, bool calendar);
// Whether the result is such a string or number.
bool SpellsDate(const Step& step, const Value& argument, bool calendar);

// Whether the step treats all days alike, so that a day later its result is a day later. Rounding
// to a month does not, nor does subtracting from a number such as 20240301.
bool IsEven(const Step& step, const Value& argument, const Value& result);

// Whether a rising step can fall briefly for arguments of this type: where clocks go back, or
// where adding months folds the last days of a month into one.
bool CanStumble(const Step& step, const Value& argument);
// For how many seconds around this argument it may do so.
int64_t StumbleSeconds(const Step& step, const Value& argument, const Value& result);

}  // namespace zkch::ranges_internal
