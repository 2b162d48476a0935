#include "check/answer_gaps.h"
#include "zkch/view/overview.h"

namespace zkch {

View<HostRow> ViewHostsAsked(const Cluster& cluster, const Evidence& evidence) {
  View<HostRow> view = ViewHosts(cluster, evidence.aliases);
  if (evidence.answers.empty()) return view;
  for (HostRow& row : view.rows) {
    for (const ServerAnswers& answers : evidence.answers) {
      if (!row.server.Matches(answers.server)) continue;
      row.asked_at = answers.url;
      row.version = answers.facts.version;
      row.problem = answers.problem;
    }
  }
  const AnswerGaps missing = GapsInAnswers(Servers(cluster, evidence.aliases), evidence);
  view.gaps.insert(view.gaps.end(), missing.gaps.begin(), missing.gaps.end());
  return view;
}

}  // namespace zkch
