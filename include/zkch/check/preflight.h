// Says beforehand why statements would hang or fail. The functions are pure; zkch/statements.h
// reads what they need and calls them. The kinds are explained in docs/preflight.md.
#pragma once

#include <map>

#include "zkch/check/finding.h"
#include "zkch/check/options.h"
#include "zkch/cluster/scan.h"
#include "zkch/model/host_id.h"
#include "zkch/sql/statement.h"

namespace zkch {

struct PreflightOptions {
  CheckOptions check;  // Its paths are not used.

  // The hosts of each cluster, as in remote_servers. Those of a cluster that is not listed are
  // taken from the newest task on it.
  std::map<std::string, std::vector<HostId>> clusters;
};

struct Preflight {
  // The reasons. It is not safe to go ahead if the report is alarming or incomplete.
  Report report;
  // What Keeper could not tell, a sentence each.
  std::vector<std::string> unseen;
  bool tree_read = true;  // False if Keeper gave no session.

  bool clear() const {
    return !report.alarming() && report.complete() && report.contradictions.empty();
  }
};

// What to give LoadDetails, once.
std::vector<DetailRequest> DetailsForPreflight(const Cluster& cluster,
                                               const std::vector<Statement>& statements);

// The Keeper path that a CREATE will use, with the macros that only servers know left in. Nothing
// if it has none, if the path cannot be in use yet, or if it cannot be told.
std::optional<std::string> CreatedPathPattern(const Statement& statement);

// Whether `text` is `pattern` with each {macro} replaced by one or more characters other than "/".
bool FitsPattern(std::string_view pattern, std::string_view text);

// Wants the details of DetailsForPreflight and LoadDdlDetails. `existing` holds the nodes that
// match the statements' CreatedPathPattern.
Preflight CheckStatements(const Cluster& cluster, const std::vector<Statement>& statements,
                          const std::vector<NodeRef>& existing,
                          const PreflightOptions& options = {});

}  // namespace zkch
