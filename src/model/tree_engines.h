// The engines whose tables share a tree in Keeper without being replicated.
#pragma once

#include <string_view>

namespace zkch {

// Also true if the engine is not known: empty, or the proxy of a table that is loaded lazily.
inline bool MayUseSharedTree(std::string_view engine) {
  return engine.empty() || engine.ends_with("Proxy") || engine == "S3Queue" ||
         engine == "AzureQueue" || engine == "Kafka" || engine == "KeeperMap";
}

}  // namespace zkch
