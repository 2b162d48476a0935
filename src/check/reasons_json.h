// Refusals and gaps as JSON, the same in reports, plans and journals.
#pragma once

#include "base/json.h"
#include "zkch/check/finding.h"

namespace zkch {

json::array EncodeRefusals(const std::vector<Refusal>& refusals);
json::array EncodeGaps(const std::vector<Gap>& gaps);
json::array EncodeSteps(const std::vector<RemedyStep>& steps);

}  // namespace zkch
