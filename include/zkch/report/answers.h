#pragma once

#include "zkch/ask/saved.h"

namespace zkch {

// What was saved, what was not, and how to use it.
std::string RenderSavedAnswers(const SavedAnswers& saved);

}  // namespace zkch
