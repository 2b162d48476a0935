#pragma once

#include "zkch/check/script.h"
#include "zkch/report/format.h"

namespace zkch {

// Text is for `clickhouse-client --queries-file`. All but the server's own SQL is a comment, and so
// is the SQL of alternatives.
std::string RenderScript(const Script& script, Format format);

}  // namespace zkch
