// The values under a table's `quorum` node. See spelling.h for the parsers' contract.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "zkch/model/spelling.h"

namespace zkch {

// `status` or `parallel/<part>`: an insert that still waits for replicas.
struct QuorumStatus {
  int version = 1;
  std::string part_name;
  int64_t required_replicas = 0;
  std::vector<std::string> replicas;  // Those that have the part.

  std::string not_understood;
  Spelling spelling;

  bool operator==(const QuorumStatus&) const = default;
};

absl::StatusOr<QuorumStatus> ParseQuorumStatus(std::string_view text);
std::string ToString(const QuorumStatus& status);

// `last_part`: the newest part of each partition that reached its quorum.
struct QuorumLastPart {
  struct Part {
    std::string partition_id;  // Empty in version 1.
    std::string name;

    bool operator==(const Part&) const = default;
  };

  int version = 2;  // 1 stands for the old form: one bare part name, or nothing.
  std::vector<Part> parts;

  std::string not_understood;
  Spelling spelling;

  bool operator==(const QuorumLastPart&) const = default;
};

absl::StatusOr<QuorumLastPart> ParseQuorumLastPart(std::string_view text);
std::string ToString(const QuorumLastPart& last);

}  // namespace zkch
