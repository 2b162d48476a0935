// The four-letter words that one member is asked, and what its answers mean.
#pragma once

#include "keeper/net/channel.h"
#include "zkch/keeper/ensemble.h"

namespace zkch {

struct MemberAnswers {
  MemberState state;
  std::optional<Route> route;  // The address that took the connection.
  std::string configuration;   // Tells one server from another. Never print it.
  std::optional<int64_t> voters;
  std::optional<int64_t> synced_followers;
};

MemberAnswers AskMember(const Endpoint& member, const ConnectOptions& options);

// Only `srvr`, which gives the role, the zxid and the number of nodes.
MemberState AskMemberAgain(const Route& route, const ConnectOptions& options);

// For a member that has granted a session. A proxy before it may pass nothing else on.
void ExcuseSilence(MemberState& state);

}  // namespace zkch
