// Waits for ON CLUSTER tasks, and the entries of Replicated databases, to finish.
#pragma once

#include <functional>

#include "zkch/cluster/scan.h"
#include "zkch/view/overview.h"

namespace zkch {

struct DdlWaitOptions {
  ScanOptions scan;
  std::vector<HostAlias> aliases;
  bool all = false;  // The result also lists the tasks that had finished before.
  absl::Duration limit = absl::InfiniteDuration();
  absl::Duration interval = absl::Seconds(1);  // Between polls.
  // Gets the unfinished tasks before the wait begins, and again each time that one has moved on.
  std::function<void(const DdlView&)> on_change;
};

// Returns once no task is unfinished, or when the limit is over: DdlView::unfinished says which. A
// failure counts as finished. Tasks that are added meanwhile are waited for; those that are removed
// or cannot be read are not. The result lists all that were waited for and are still there.
absl::StatusOr<DdlView> AwaitDdl(TreeReader& tree, const DdlWaitOptions& options = {},
                                 const Control& control = {});

}  // namespace zkch
