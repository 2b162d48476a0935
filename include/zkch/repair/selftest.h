// Tries on a live server each thing that zkch's guards and readers assume of one.
//
// It writes only at and under one scratch node, which it removes, and so it keeps no journal. It
// sends nothing that is known to harm any release of ZooKeeper or ClickHouse Keeper.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "zkch/keeper/connection.h"

namespace zkch {

struct SelftestOptions {
  bool apply = false;        // Otherwise nothing is written, and the checks are only listed.
  std::string parent = "/";  // Of the scratch node, zkch-selftest. It must exist.
};

struct SelftestCheck {
  enum class Result : uint8_t {
    kNotRun,
    kPassed,
    kFailed,
    kSkipped,  // It does not apply to this server or session; `detail` says why.
  };

  std::string name;  // Stable, such as "multi-rollback".
  std::string assumption;
  Result result = Result::kNotRun;
  std::string detail;  // What the server did, if that is worth knowing.
};

// "not-run", "passed", "failed" or "skipped".
std::string ToString(SelftestCheck::Result result);

struct SelftestReport {
  bool applied = false;
  ServerKind server = ServerKind::kUnknown;
  std::string server_version;  // Empty if the server does not tell it.
  std::string scratch;
  // An earlier run, killed or still going, had left the scratch node. Applying removes it.
  bool found_scratch = false;
  // This run could not remove it. The next one does.
  bool left_scratch = false;
  std::vector<SelftestCheck> checks;
  // Not OK if the run stopped early or left its scratch node. A failed check leaves it OK.
  absl::Status status;

  bool any_failed() const;
  // Every check was run, and none failed.
  bool passed() const { return applied && status.ok() && !any_failed(); }
};

// Opens sessions of its own. A cancelled run still removes its scratch node.
//
// Fails only before the first check. NotFound: the parent is missing. FailedPrecondition:
// another run holds the scratch node, or that node is not a selftest's.
absl::StatusOr<SelftestReport> RunSelftest(const EnsembleAddress& address,
                                           const ConnectOptions& connection = {},
                                           const SelftestOptions& options = {},
                                           const Control& control = {});

}  // namespace zkch
