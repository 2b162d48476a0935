// The paths that `incl` takes.
#pragma once

#include "config/element.h"

namespace zkch {

// The elements that all the paths of one configuration may pass.
inline constexpr size_t kMaxIncludeSearch = 50'000'000;

// The first element that fits. A path is names with slashes between them; `[N]` or
// `[@attribute='value']` picks among children of one name. After a leading `//` the first name may
// be at any depth. Null if there is none. InvalidArgument for a malformed path, or once
// `steps_left` is used up.
absl::StatusOr<const ConfigElement*> FindElement(const ConfigElement& root, std::string_view path,
                                                 size_t& steps_left);

}  // namespace zkch
