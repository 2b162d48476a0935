// A node as a JSON object, as dumps and journals hold it.
#pragma once

#include "base/json.h"
#include "zkch/keeper/walk.h"

namespace zkch {

// Appends the object's fields, without its braces.
void AppendNodeFields(std::string& out, std::string_view path, const Node& node);

absl::StatusOr<WalkedNode> ParseNodeFields(const json::object& object);

// Appends the field `key`, or `key`_base64 if the bytes are not UTF-8.
void AppendBytes(std::string& out, std::string_view key, std::string_view bytes);

// The bytes in the field `key`, or in `key`_base64.
absl::StatusOr<std::string> ParseBytes(JsonFields& fields, const std::string& key);

}  // namespace zkch
