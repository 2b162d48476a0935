#pragma once

#include "cli/options.h"
#include "zkch/keeper/origin.h"

namespace zkch::cli {

void DeclareDiff(Command& program);

// --acls, which `dump` has too.
void DeclareAclReading(Command& command, AclReading& acls);

}  // namespace zkch::cli
