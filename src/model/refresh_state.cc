#include "zkch/model/refresh_state.h"

#include <map>

#include "base/status.h"
#include "base/text.h"
#include "zkch/model/escape.h"

namespace zkch {

absl::StatusOr<RefreshState> ParseRefreshState(std::string_view text) try {
  std::map<std::string_view, std::string_view> fields;
  for (const std::string_view line : Split(text, '\n')) {
    const size_t colon = line.find(": ");
    if (colon != std::string_view::npos)
      fields.emplace(line.substr(0, colon), line.substr(colon + 2));
  }
  const std::optional<int64_t> success = ParseInt(fields["last_success_time"]);
  const std::optional<int64_t> attempt = ParseInt(fields["last_attempt_time"]);
  const std::optional<int64_t> succeeded = ParseInt(fields["last_attempt_succeeded"]);
  const std::optional<int64_t> number = ParseInt(fields["attempt_number"]);
  if (!text.starts_with("format version: 1\n") || !success || !attempt || !succeeded || !number) {
    return BadInput("it is not the state of a refreshable view, in format version 1");
  }
  return RefreshState{*success,
                      *attempt,
                      UnescapeValue(fields["last_attempt_replica"]),
                      UnescapeValue(fields["last_attempt_error"]),
                      *succeeded != 0,
                      UnescapeValue(fields["previous_attempt_error"]),
                      *number};
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
