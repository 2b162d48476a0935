// Matchers for refusals. They look at codes, because sentences may change.
#pragma once

#include <algorithm>

#include "support/testing.h"
#include "zkch/check/finding.h"

namespace zkch::test {

// An empty `path` stands for any.
inline bool HasRefusal(const std::vector<Refusal>& refusals, std::string_view path,
                       std::string_view code, ::testing::MatchResultListener* listener) {
  for (const Refusal& each : refusals) {
    *listener << "\n" << each.code << " " << each.path << ": " << each.reason;
  }
  return std::ranges::any_of(refusals, [&](const Refusal& each) {
    return each.code == code && (path.empty() || each.path == path);
  });
}

// These match a Plan or an Outcome.
MATCHER_P2(Refuses, path, code, "") {
  return HasRefusal(arg.refusals, path, code, result_listener);
}
MATCHER_P(RefusesWith, code, "") { return HasRefusal(arg.refusals, "", code, result_listener); }

// Matches a Plan.
MATCHER_P2(Skips, path, code, "") { return HasRefusal(arg.skipped, path, code, result_listener); }

}  // namespace zkch::test
