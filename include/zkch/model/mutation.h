// The children of a table's `mutations` node. See spelling.h for the parser's contract.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "zkch/model/spelling.h"

namespace zkch {

struct Mutation {
  int version = 1;
  std::string create_time;  // In the writer's time zone, which is not recorded.
  std::string source_replica;
  // By partition id. A part needs the mutation while its data version is below the number.
  std::map<std::string, int64_t> block_numbers;
  std::string commands;                  // SQL, unescaped.
  std::optional<int64_t> alter_version;  // -1 unless an ALTER of the schema made the mutation.
  std::optional<std::string> author;

  std::string not_understood;
  Spelling spelling;

  bool operator==(const Mutation&) const = default;
};

absl::StatusOr<Mutation> ParseMutation(std::string_view text);
std::string ToString(const Mutation& mutation);

}  // namespace zkch
