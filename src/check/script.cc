#include "zkch/check/script.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "check/ownership.h"
#include "check/steps.h"

namespace zkch {

absl::StatusOr<Script> MakeScript(const Cluster& cluster, const CheckOptions& options,
                                  const Report& report, const ServerName& host) try {
  const Ownership ownership(cluster, options);
  std::vector<ServerName> names;
  std::vector<std::string> labels;
  for (const Server& server : ownership.servers().all()) {
    if (!server.Matches(host)) continue;
    names.insert(names.end(), server.names.begin(), server.names.end());
    // A secure port in DDL tasks only borrows its life.
    if (server.may_be.empty()) labels.push_back(server.label());
  }
  if (labels.size() > 1)
    return BadInput("{} could be {}; give HOST:TCP_PORT", ToString(host), Join(labels, " or "));
  const auto fits = [](const ServerName& a, const ServerName& b) {
    return EqualsIgnoreCase(a.host, b.host) && (!a.port || !b.port || a.port == b.port);
  };
  for (const ServerInventory& owner : options.evidence.inventories) {
    if (fits(owner.server, host)) names.push_back(owner.server);
  }
  if (names.empty()) {
    return Error(absl::StatusCode::kNotFound, "{} matches no server. {}", ToString(host),
                 ownership.HostsNear(host));
  }
  const auto runs_here = [&](const RemedyStep& step) {
    const absl::StatusOr<ServerName> target = ParseServerName(step.host);
    return step.type == RemedyStep::Type::kSql && target.ok() &&
           std::ranges::any_of(names, [&](const ServerName& name) { return fits(name, *target); });
  };

  std::vector<std::string> doctor{"zkch", "doctor"};
  doctor.insert(doctor.end(), options.evidence.ask_flags.begin(), options.evidence.ask_flags.end());
  Script script{.host = labels.empty() ? ToString(host) : labels.front(),
                .check = ZkchStep(options, Effect::kReads, std::move(doctor),
                                  "Last, check the schema versions, and all else.")};
  const auto add = [&](const Finding& finding, const std::string& when, const RemedySteps& steps) {
    ScriptSection section{{finding.kind, finding.path}, finding.summary, when, steps};
    std::ranges::transform(steps, std::back_inserter(section.here), runs_here);
    if (std::ranges::count(section.here, true) > 0) script.sections.push_back(std::move(section));
  };
  for (const Finding& finding : report.findings) {
    add(finding, "", finding.steps);
    for (const Alternative& alternative : finding.otherwise)
      add(finding, alternative.when, alternative.steps);
  }
  return script;
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
