// Typed values of elements. Each fails if the element is unresolved, encrypted or malformed.
#pragma once

#include <cstdint>

#include "config/element.h"

namespace zkch {

// Whether all the children of `section` are known.
absl::Status CheckSection(const ConfigElement& section);

// Without the spaces around it. Errors do not quote it.
absl::StatusOr<std::string> ElementText(const ConfigElement& element);

// Of a child, which may be absent.
absl::StatusOr<std::string> TextIn(const ConfigElement& parent, std::string_view name);
absl::StatusOr<bool> FlagIn(const ConfigElement& parent, std::string_view name, bool fallback);
absl::StatusOr<uint16_t> PortIn(const ConfigElement& parent, std::string_view name,
                                uint16_t fallback);
absl::StatusOr<std::string> NodePathIn(const ConfigElement& parent, std::string_view name,
                                       std::string_view fallback);

// Of a child that must be there.
absl::StatusOr<std::string> HostIn(const ConfigElement& parent, std::string_view name);

}  // namespace zkch
