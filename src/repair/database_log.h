#pragma once

#include "repair/runner.h"

namespace zkch {

// Commits `change`, which removes or restores the database replica at `replica`. If it has peers,
// the same transaction adds an empty entry to the database's log, as ClickHouse does: servers cache
// the list of replicas, and nothing else makes them read it again.
//
// Taking the log's lock may take long, and no transaction can check a czxid. So `outdated` is asked
// just before the commit, and the attempt is made again if it says yes.
absl::Status CommitAndTellPeers(Runner& runner, const std::string& replica, Transaction change,
                                uint64_t nodes,
                                const std::function<absl::StatusOr<bool>()>& outdated);

}  // namespace zkch
