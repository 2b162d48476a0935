#pragma once

#include <absl/status/status.h>

#include <functional>
#include <string_view>

namespace zkch {

// Takes output piece by piece, so that it is never held whole. A piece is valid only during the
// call. After an error the sink is not called again, and the writer returns that error.
using TextSink = std::function<absl::Status(std::string_view piece)>;

}  // namespace zkch
