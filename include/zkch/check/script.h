// All the SQL that a report asks of one server. Pure.
#pragma once

#include <absl/status/statusor.h>

#include "zkch/check/finding.h"
#include "zkch/check/options.h"

namespace zkch {

struct ScriptSection {
  FindingId finding;
  std::string summary;
  std::string when;  // Set for an alternative, which must not run without a decision.
  // The finding's steps, in order. Those of other servers and of zkch say what each must wait for.
  std::vector<RemedyStep> steps;
  std::vector<bool> here;  // For each step, whether it is SQL for this server.
};

struct Script {
  std::string host;
  std::vector<ScriptSection> sections;  // Each has SQL for this server.
  RemedyStep check;                     // To run at the end.
};

// `report` is that of `cluster` under `options`. NotFound, with near names, if neither the tree nor
// the evidence knows the server; InvalidArgument if the name fits several.
absl::StatusOr<Script> MakeScript(const Cluster& cluster, const CheckOptions& options,
                                  const Report& report, const ServerName& host);

}  // namespace zkch
