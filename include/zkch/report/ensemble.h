#pragma once

#include "zkch/check/finding.h"
#include "zkch/keeper/ensemble.h"
#include "zkch/report/format.h"

namespace zkch {

struct EnsembleView {
  EnsembleState state;
  // `ensemble-unhealthy` and `members-disagree`. The path of a gap is a member's address.
  Report report;
};

std::string RenderEnsemble(const EnsembleView& view, Format format);

}  // namespace zkch
