// One file to a tree. Errors give a place and never the text there, which may be a password.
#pragma once

#include "config/element.h"

namespace zkch {

// The extension decides the format; if it does not, a leading '<' means XML.
absl::StatusOr<ConfigElement> ReadConfigFile(const std::string& file, ConfigBudget& budget);

absl::StatusOr<ConfigElement> ParseXmlConfig(const std::string& file, std::string_view text,
                                             ConfigBudget& budget);
absl::StatusOr<ConfigElement> ParseYamlConfig(const std::string& file, const std::string& text,
                                              ConfigBudget& budget);

}  // namespace zkch
