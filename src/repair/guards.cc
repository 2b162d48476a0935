#include "repair/guards.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "zkch/keeper/path.h"

namespace zkch {

std::vector<Refusal> UnmetNeeds(const std::vector<Need>& needs, const Plan& plan) {
  const std::vector<Waiver>& waivers = plan.request.waivers;
  std::map<Risk, std::set<std::string_view>> units;
  for (const Need& need : needs) units[need.risk].insert(need.unit);

  std::vector<Refusal> refusals;
  for (const Need& need : needs) {
    const size_t count = units[need.risk].size();
    bool bare = false;
    bool covered = false;
    for (const Waiver& waiver : waivers) {
      if (waiver.risk != need.risk) continue;
      bare |= waiver.path.empty();
      covered |= waiver.path.empty() ? count == 1 : IsAtOrUnder(need.path, waiver.path);
    }
    if (covered) continue;
    const std::string accept = ToString(Waiver{need.risk, count == 1 ? "" : need.unit});
    std::string reason =
        fmt::format("{} To go ahead: --accept {}", need.reason, ShellQuote(accept));
    if (bare) {
      reason += fmt::format(
          " ({} tables or tasks run this risk, so the waiver needs a path; one "
          "above them all covers them all)",
          count);
    }
    refusals.push_back({need.path, std::move(reason), accept});
  }
  return refusals;
}

bool BlockOnHiddenLife(const Cluster& cluster, Plan& plan) {
  const Gap* gap = cluster.FindGapHidingLife();
  if (gap != nullptr) plan.blockers.push_back(*gap);
  return gap != nullptr;
}

}  // namespace zkch
