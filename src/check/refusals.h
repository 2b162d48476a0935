#pragma once

#include "zkch/check/finding.h"

namespace zkch {

inline Refusal MakeRefusal(std::string_view code, std::string_view path, std::string reason) {
  return {std::string(path), std::move(reason), "", std::string(code)};
}

}  // namespace zkch
