// Finds what is stuck, and why. The kinds are explained in docs/findings.md.
#pragma once

#include "zkch/check/finding.h"
#include "zkch/check/options.h"
#include "zkch/cluster/scan.h"
#include "zkch/keeper/members.h"

namespace zkch {

// The leftovers of FindOrphans and every other kind, with symptoms linked to their causes. A pure
// function. It checks the tables that have the details which DetailsForDoctor asks for, and wants
// those of LoadDdlDetails too.
Report Diagnose(const Cluster& cluster, const CheckOptions& options = {},
                const MemberComparison& members = {});

// What to give LoadDetails. The answer depends on what is loaded: repeat until it is empty.
std::vector<DetailRequest> DetailsForDoctor(const Cluster& cluster, const CheckOptions& options);

}  // namespace zkch
