// Why statements would hang or fail, as RunPreflight in zkch/statements.h tells beforehand. Plain
// values. The kinds are explained in docs/sql.md.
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

}  // namespace zkch
