// What it means that a server answered, or did not.
#pragma once

#include "zkch/check/finding.h"
#include "zkch/cluster/servers.h"

namespace zkch {

struct AnswerGaps {
  // What should have been answered and was not. The result is incomplete.
  std::vector<Gap> gaps;
  // What was to be expected, a sentence each: a server that Keeper too shows to be down, or one
  // that is too old for a question.
  std::vector<std::string> unseen;
};

AnswerGaps GapsInAnswers(const Servers& servers, const Evidence& evidence);
void AddAnswerGaps(const Servers& servers, const Evidence& evidence, Report& report);

// The answers that show a ClickHouse server to be running under this name now. Null if none.
const ServerAnswers* ShownRunning(const ServerName& name, const Evidence& evidence);
// "ch-2:9000 answers at URL"
std::string DescribeRunning(const ServerAnswers& answers);

// One for each server that is stated gone, and answers.
std::vector<Refusal> GoneButAnswering(const Evidence& evidence);

}  // namespace zkch
