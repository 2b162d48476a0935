// Shows logs and queues that are too long to load, by writing each entry as it is read.
#pragma once

#include "dispatch/view_call.h"
#include "zkch/view/table.h"

namespace zkch {

// Whether the view is of logs or queues, and would show too many entries to load them first.
bool ShowsManyEntries(const ViewRequest& request, TableAspect aspect, const Selection& selection);

// In JSON, `complete` then comes after the rows.
Viewed StreamEntries(const ViewCall& call, TableAspect aspect, const Cluster& cluster,
                     const Selection& selection);

}  // namespace zkch
