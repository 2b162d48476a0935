// Finds a member of the ensemble that answers.
#pragma once

#include "keeper/session.h"

namespace zkch {

// Tries each address of each member in turn, for at most the timeout. Members that refuse the
// connection get another try only if `patient`: they may be restarting.
absl::StatusOr<std::unique_ptr<Session>> Dial(const Destination& options, bool patient);

// Each address that the member's name has.
absl::StatusOr<std::vector<Route>> RoutesTo(const Endpoint& member, absl::Time deadline);

}  // namespace zkch
