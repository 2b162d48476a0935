// Matching of table names. Where it is in doubt, it matches.
#pragma once

#include <re2/re2.h>

#include <string>
#include <string_view>

#include "base/text.h"

namespace zkch {

// The expression of a Merge table. One that RE2 cannot compile matches every name.
class NamePattern {
 public:
  explicit NamePattern(std::string_view expression) : compiled_(expression, RE2::Quiet) {}

  bool Matches(const std::string& name) const {
    return !compiled_.ok() || !IsUtf8(name) || RE2::PartialMatch(name, compiled_);
  }

 private:
  RE2 compiled_;
};

}  // namespace zkch
