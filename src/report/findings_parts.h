// The findings of a report, for a renderer that shows them beside something else.
#pragma once

#include "base/json.h"
#include "report/lines.h"
#include "zkch/check/finding.h"

namespace zkch {

json::object EncodeFinding(const Finding& finding);

// Under their headings, with symptoms below their causes.
void AddFindings(const Report& report, bool every_finding, Lines& lines);

}  // namespace zkch
