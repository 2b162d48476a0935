#pragma once

#include "zkch/keeper/tree_source.h"

namespace zkch {

// The same nodes. The first whole pass keeps them in a nameless file in $TMPDIR, from which later
// passes are read: that is far cheaper than parsing a dump again, and cannot change meanwhile.
std::unique_ptr<TreeSource> SpoolSource(std::unique_ptr<TreeSource> source);

}  // namespace zkch
