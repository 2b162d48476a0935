// Puts a list of questions to each of many servers: to all servers at once, and to each in turn.
#pragma once

#include "zkch/ask/ask.h"

namespace zkch::ask {

// Each server needs its `url`, and its stamp unless the first topic is kFacts. It is then
// answered() if it gave its facts. A question that fails after that is a gap.
absl::Status InterviewAll(const AskOptions& options, absl::Span<ServerAnswers* const> servers,
                          const Questions& questions, const Control& control);

}  // namespace zkch::ask
