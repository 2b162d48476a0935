// Puts the reads of several walks together.
#pragma once

#include "zkch/sql/ranges.h"

namespace zkch::ranges_internal {

// Sorts the lists, and makes the reads of a table into one.
void Tidy(QueryRanges& ranges);

}  // namespace zkch::ranges_internal
