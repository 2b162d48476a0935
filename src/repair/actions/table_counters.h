#pragma once

#include "repair/counters.h"
#include "repair/restore.h"

namespace zkch {

// The counters and versions with which a removed table must come back. Each counter is past every
// number that the table and these replicas name.
std::vector<Counter> TableCounters(const Restoration& table,
                                   const std::vector<Restoration>& replicas);

}  // namespace zkch
