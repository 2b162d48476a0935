// Puts the reads of several walks together.
#pragma once

#include "zkch/sql/ranges.h"

namespace zkch::ranges_internal {

// Adds to the end of each list.
void Absorb(QueryRanges more, QueryRanges& ranges);

// Sorts the lists, and makes the reads of a table into one.
void Tidy(QueryRanges& ranges);

}  // namespace zkch::ranges_internal
