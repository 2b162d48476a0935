// Finds leftovers. The kinds are explained in docs/findings.md.
#pragma once

#include "zkch/check/finding.h"
#include "zkch/check/options.h"
#include "zkch/cluster/scan.h"

namespace zkch {

// InvalidArgument if an inventory lacks a replica that is active on its server, or could be that of
// several. The checks let such a one make nothing an orphan.
absl::Status CheckInventories(const Cluster& cluster, const CheckOptions& options);

// A pure function.
Report FindOrphans(const Cluster& cluster, const CheckOptions& options = {});

// What to give LoadDetails so that FindOrphans can say which parts only an orphan holds, and
// whether all that is in it may be removed. The answer depends on what is loaded: repeat until it
// is empty.
std::vector<DetailRequest> DetailsForOrphans(const Cluster& cluster, const CheckOptions& options);

}  // namespace zkch
