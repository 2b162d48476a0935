// How people name a table and what stands in front of it.
#pragma once

#include <string>
#include <string_view>

namespace zkch::lifecycle {

// A name without the words that tell a table from its fronts: events, for events_all and
// events_local.
std::string StemOf(std::string_view table);

}  // namespace zkch::lifecycle
