// The counters that ZooKeeper appends to the names of sequential nodes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace zkch {

// 7 for "log-0000000007" and "0000000007". ZooKeeper's counter wraps ("log--2147483648") and
// Keeper's may outgrow ten digits. Nothing if the name does not end in a padded counter.
std::optional<int64_t> SequenceNumber(std::string_view name);

// "log-0000000007" for "log-" and 7.
std::string SequenceName(std::string_view prefix, int64_t number);

}  // namespace zkch
