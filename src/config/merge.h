// Builds the one tree that a server runs with from its files.
#pragma once

#include "config/element.h"
#include "zkch/config/server_config.h"

namespace zkch {

struct MergedConfig {
  ConfigElement root;
  std::vector<std::string> files;
};

// Merges the overrides into `file`, and then substitutes.
absl::StatusOr<MergedConfig> LoadMergedConfig(const std::string& file, const ConfigHost& host);

// Applies the children of an override to those of `base`.
absl::Status MergeChildren(ConfigElement& base, std::vector<ConfigElement> overrides);

// Resolves `incl`, `from_env` and <include>. What cannot be resolved is marked in its element.
// In a `preprocessed` file the server has done so, and what is left had no source there.
absl::Status Substitute(ConfigElement& root, const ConfigHost& host, bool preprocessed,
                        ConfigBudget& budget);

}  // namespace zkch
