// What the members of an ensemble say of themselves. It takes no session, and so no quorum.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "zkch/keeper/connection.h"

namespace zkch {

enum class MemberRole : uint8_t {
  kUnknown,      // Something answers there, but does not tell.
  kUnreachable,  // It refuses the connection, or stays silent.
  kNotServing,   // It runs, and has no leader or is still loading its data.
  kReadOnly,     // A ZooKeeper that has no leader, and is set to serve reads then.
  kStandalone,
  kLeader,
  kFollower,
  kObserver,
};

// "unknown", "unreachable", "not-serving", "read-only", "standalone", "leader", ...
std::string_view ToString(MemberRole role);

// A figure is absent if the member did not give it.
struct MemberState {
  Endpoint address;
  MemberRole role = MemberRole::kUnknown;
  std::string error;  // Why it is unreachable.
  // An earlier address in the list that leads to the same server. This one is then not counted.
  std::optional<Endpoint> same_as;
  ServerKind server = ServerKind::kUnknown;
  std::string version;

  std::optional<int64_t> zxid;
  std::optional<int64_t> lag;  // It is at least this many transactions behind the leader.
  std::optional<int64_t> nodes;
  std::optional<int64_t> data_bytes;
  std::optional<int64_t> connections;
  std::optional<int64_t> outstanding_requests;
  std::optional<int64_t> ephemerals;
  std::optional<int64_t> watches;
  std::optional<double> average_latency_ms;  // Both since its start.
  std::optional<double> max_latency_ms;

  // Words that it did not answer, and how to allow them. A sentence each.
  std::vector<std::string> gaps;

  bool serving() const { return role >= MemberRole::kStandalone; }
};

struct EnsembleState {
  std::vector<MemberState> members;  // Those that were given, in that order.

  // Of the whole ensemble, with any members that were not given.
  std::optional<int64_t> voters;          // As a member's configuration or the leader says.
  std::optional<int64_t> voters_in_sync;  // The leader, and those that keep up with it.

  // Pairs of members with different numbers of nodes at one zxid. A sentence each.
  std::vector<std::string> differences;
  // Members that were never seen at the zxid of the one that they are compared with.
  std::vector<std::string> not_compared;

  // Whether some member serves clients. Nothing if none does, and some do not tell.
  std::optional<bool> has_quorum() const;
  // How many more voters may fail. Nothing if it is not known.
  std::optional<int64_t> spare_voters() const;
};

// Sends `srvr`, `mntr` and `conf`, which change nothing, to the given addresses and no others. A
// member that fails is part of the result.
absl::StatusOr<EnsembleState> AskEnsemble(const EnsembleAddress& address,
                                          const ConnectOptions& options = {},
                                          const Control& control = {});

}  // namespace zkch
