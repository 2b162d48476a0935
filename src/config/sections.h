// Reads the sections that zkch uses from a merged tree.
#pragma once

#include "config/merge.h"

namespace zkch {

// The top-level elements that say how to reach Keeper.
inline constexpr std::array<std::string_view, 5> kConnectionSections = {
    "zookeeper", "keeper", "keeper_server", "auxiliary_zookeepers", "openSSL"};

ServerConfig ReadSections(const MergedConfig& merged);

}  // namespace zkch
