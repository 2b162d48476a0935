#pragma once

#include "zkch/keeper/connection.h"

namespace zkch {

// An ensemble, and how to talk to it.
struct Destination : ConnectOptions {
  EnsembleAddress address;
};

}  // namespace zkch
