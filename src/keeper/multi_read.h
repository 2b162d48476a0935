// The bytes of MultiRead, which reads many nodes in one request. No I/O.
#pragma once

#include "keeper/jute.h"
#include "zkch/keeper/reader.h"

namespace zkch {

inline constexpr int32_t kMultiReadOpcode = 22;
inline constexpr int32_t kNoAuthCode = -102;

// The body of a request that reads (T is Node) or lists (T is Names) each path.
template <typename T>
void EncodeMultiRead(std::string_view chroot, Paths paths, std::string& out);

// Fills one result per path from the body of a reply, as ZooKeeper or Keeper writes it. DataLoss
// if the body is anything else; `results` is then not to be used.
absl::Status DecodeMultiRead(std::string_view body, Paths paths, absl::StatusOr<Node>* results);
absl::Status DecodeMultiRead(std::string_view body, Paths paths, absl::StatusOr<Names>* results);
absl::Status DecodeMultiRead(std::string_view body, Paths paths, absl::StatusOr<NameList>* results);

}  // namespace zkch
