// Parts, entries and tables come and go while the two sides are read. So where Keeper and a server
// differ, both are read again.
#pragma once

#include "zkch/ask/ask.h"
#include "zkch/keeper/writer.h"

namespace zkch {

// Sets the `disagreements` of the servers that are running. They must have answered before the
// parts and queues of `cluster` were loaded. The order is then server, Keeper, server, Keeper: what
// one side has both times, the other lacked at a moment in between.
absl::Status ConfirmDisagreements(TreeWriter& tree, const AskOptions& options,
                                  const Cluster& cluster, Evidence& evidence,
                                  const Control& control);

// Forgets the servers' columns if a DDL task has come since the scan: only some may have run it.
void ForgetColumnsAfterNewTask(TreeReader& tree, const Cluster& cluster, Evidence& evidence);

}  // namespace zkch
