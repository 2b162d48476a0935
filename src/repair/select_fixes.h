// What `zkch fix` reads and takes. Each remedy is the SelectFixes of one kind of action.
#pragma once

#include "repair/targets.h"
#include "zkch/cluster/scan.h"
#include "zkch/keeper/reader.h"

namespace zkch {

// As CheckNarrowing, but a partition's counter may be named although it is missing.
absl::Status CheckFixPaths(TreeReader& tree, const Request& request);

// Loads all that the remedies need of the tables that `options` asks about.
absl::Status LoadForFixes(TreeReader& tree, const CheckOptions& options, Cluster& cluster,
                          const Control& control);

// Pure. Adds to the plan what is skipped, and the tables that could not be read.
absl::StatusOr<Targets> SelectFixes(const Ownership& ownership, Plan& plan);

}  // namespace zkch
