// The judgement of one table, and the words for it.
#pragma once

#include "lifecycle/expiry.h"
#include "lifecycle/tally.h"

namespace zkch::lifecycle {

// All that the log and the schema decide. If `retention_days` is set, Conclude has to follow.
TableAdvice Weigh(const KnownTable& table, const TableTally& tally, const LifecycleOptions& options,
                  const absl::TimeZone& zone);
// The same, as if no query had been unbounded.
TableAdvice WeighWithoutUnbounded(const KnownTable& table, TableTally tally,
                                  const LifecycleOptions& options, const absl::TimeZone& zone);

// Adds what needs the table's parts, and the statement if nothing speaks against it.
void Conclude(const KnownTable& table, const Cluster& cluster, ExpiryCounter& counter,
              TableAdvice& advice);

}  // namespace zkch::lifecycle
