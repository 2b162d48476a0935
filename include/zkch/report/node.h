// One node's value, decoded for a person or a script. All functions are pure and thread-safe.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace zkch {

struct DecodedField {
  using Value = std::variant<std::string, int64_t, uint64_t, bool, std::vector<std::string>>;

  std::string name;
  Value value;
};

// Secrets are already masked in every member. Control characters are left to the renderers.
struct DecodedNode {
  // log-entry, mutation, quorum-status, quorum-last-part, table-metadata, columns, part-header,
  // part-checksums, replica-address, creator-info, server-uuid, ddl-entry, ddl-status,
  // database-replica, table-definition, or one of docs/other-trees.md; for any other value empty,
  // text or binary.
  std::string kind;
  std::vector<DecodedField> fields;  // Without those that are empty.
  std::string not_understood;        // What a later ClickHouse added, as stored.
  std::string error;                 // Why a damaged value is shown as text or binary.
};

// Goes by the value's shape and the last two components of `path`, so a tree may sit anywhere.
// An error message may repeat a secret out of its context. To have it masked in a host's status,
// pass the unescaped, unmasked query of the task as `task_query`.
DecodedNode DecodeNode(std::string_view path, std::string_view value,
                       std::string_view task_query = {});

// Aligned "name: value" lines that are safe on a terminal. Further lines of a value, and further
// items of a list, are indented under the first.
std::string NodeText(const DecodedNode& node);

// {"kind": ..., "fields": {...}}, with "not_understood" and "error" unless they are empty. Ends in
// a newline.
std::string NodeJson(const DecodedNode& node);

}  // namespace zkch
