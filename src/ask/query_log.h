// Streams a server's system.query_log.
#pragma once

#include "base/file.h"
#include "zkch/ask/ask.h"

namespace zkch::ask {

// Its last `days` as JSONEachRow, without zkch's own questions. The request is sent at the first
// read. Reading fails unless the log arrives whole, and from the server that gave `answers`. The
// arguments must outlive the result.
LineReader::Source QueryLogOf(const AskOptions& options, const ServerAnswers& answers, int64_t days,
                              const Control& control);

}  // namespace zkch::ask
