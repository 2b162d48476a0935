#include "keeper/offline/stop_point.h"

#include "base/status.h"
#include "base/text.h"

namespace zkch {

absl::StatusOr<StopPoint> ParseStopPoint(std::string_view text) {
  std::string typed = Lower(Trim(text));
  const auto zxid = typed.starts_with("0x") ? ParseInt(typed.substr(2), 16) : ParseInt(typed);
  if (zxid && *zxid >= 0) return StopPoint(*zxid);

  // Abseil would also take "infinite-past" and years of any length.
  if (typed.size() > 10 && typed[4] == '-') {
    if (typed[10] == 't') typed[10] = ' ';
    if (typed.ends_with("utc")) typed.resize(typed.size() - 3);
    for (const char* clock : {"%H:%M:%E*S", "%H:%M"}) {
      for (const char* zone : {"", " %Ez"}) {
        absl::Time time;
        if (absl::ParseTime(fmt::format("%Y-%m-%d {}{}", clock, zone), typed, &time, nullptr)) {
          return StopPoint(time);
        }
      }
    }
  }
  return BadInput(
      "--at takes a zxid such as 0x1a00000004, or a time such as '2025-03-01 12:00:05' (UTC, "
      "unless an offset follows), not '{}'",
      text);
}

}  // namespace zkch
