// Loads the tables' details for the doctor, a group of tables at a time.
#pragma once

#include "zkch/check/doctor.h"

namespace zkch {

struct GroupLimits {
  // A group ends at whichever comes first. A table that is larger makes a group of its own.
  size_t tables = 256;
  uint64_t bytes = uint64_t{16} << 20;
  // Leaves all details in the cluster, and keeps queues whole.
  bool keep_details = false;
};

// Diagnose, for a cluster that has had a scan and LoadDdlDetails. `before_report` runs after the
// last group. It may change the servers' answers in `options`, and nothing else there.
absl::StatusOr<Report> DiagnoseInGroups(
    TreeReader& tree, Cluster& cluster, const CheckOptions& options, const GroupLimits& limits,
    const Control& control = {},
    const std::function<absl::StatusOr<MemberComparison>()>& before_report = {});

}  // namespace zkch
