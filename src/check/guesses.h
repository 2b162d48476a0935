// What a check has to guess from Keeper alone. With the servers' answers, a later pass finds these
// among a finding's alternatives and evidence, and settles them. Both sides take the words from
// here.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace zkch::guess {

// All or part of an alternative's `when`.
inline constexpr std::string_view kNoError = "that shows no error";
inline constexpr std::string_view kHasKillMutation =
    "the server has KILL MUTATION, as ClickHouse 18 does not";

inline constexpr std::string_view kLacks = " does not have ";
inline std::string LacksPart(std::string_view host, std::string_view part) {
  return fmt::format("{}{}{} on disk", host, kLacks, part);
}
inline std::string NotRunningTask(std::string_view host) {
  return fmt::format("no query on {} starts with", host);
}
inline std::string NameStillUnlisted(std::string_view host) {
  return fmt::format("{} still does not list that name", host);
}

// A part of a line of evidence that holds only if the mutation fails.
inline constexpr std::string_view kDataMayNotFit = "its data may not fit";
inline constexpr std::string_view kSharesItsError =
    "It runs in one step with later mutations. All of them show the error of the one that fails.";

// The start of a manual step.
inline std::string Restart(std::string_view host) { return fmt::format("Restart {}", host); }

}  // namespace zkch::guess
