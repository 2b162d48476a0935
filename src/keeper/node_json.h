// A node as a JSON object, as dumps and journals hold it.
#pragma once

#include "base/json.h"
#include "zkch/keeper/walk.h"

namespace zkch {

// Appends the object's fields, without its braces.
void AppendNodeFields(std::string& out, std::string_view path, const Node& node);

absl::StatusOr<WalkedNode> ParseNodeFields(const json::object& object);

}  // namespace zkch
