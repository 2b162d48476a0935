#include "repair/renewal.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "check/refusals.h"

namespace zkch {

void RenewAnswers(const std::vector<ServerAnswers>& answers, Request& request) {
  Evidence& evidence = request.check.evidence;
  for (ServerInventory& owner : evidence.inventories) {
    Inventory::Origin& origin = owner.inventory.origin;
    if (origin == Inventory::Origin::kAsked) origin = Inventory::Origin::kAskedEarlier;
  }
  evidence.answers.clear();
  AddAnswers(answers, evidence);
}

void ExplainOldAnswers(Plan& plan) {
  if (plan.refusals.empty()) return;
  const Evidence& evidence = plan.request.check.evidence;
  std::vector<std::string> unasked;
  for (const ServerInventory& owner : evidence.inventories) {
    if (owner.inventory.origin != Inventory::Origin::kAskedEarlier) continue;
    const auto now = std::ranges::find_if(evidence.answers, [&](const ServerAnswers& one) {
      return one.server == owner.server || one.url == owner.inventory.source;
    });
    if (now == evidence.answers.end() || now->answered()) {
      unasked.push_back(ToString(owner.server));
      continue;
    }
    plan.refusals.push_back(MakeRefusal(
        refusal::kNotAnsweredAgain, now->url,
        fmt::format("The plan was made with the answers of {}, which gives none now: {}.",
                    ToString(owner.server), now->problem)));
  }
  if (unasked.empty()) return;
  plan.refusals.push_back(
      MakeRefusal(refusal::kNotAnsweredAgain, "/",
                  FormatMessage("The plan was made with the answers of {}. They count only if they "
                                "are given again: add the same --clickhouse.",
                                JoinSome(unasked))));
}

}  // namespace zkch
