// Makes the steps of remedies. A check gives a finding its `steps` and `otherwise`; `remedy` is
// written from them.
//
// Whoever takes a finding's `steps` without thinking must end with a healthy cluster and all their
// rows. So a step that rests on a decision, or that can lose rows, goes in `otherwise`; SQL goes
// only to a server that is alive; and a command carries all that it needs not to be refused.
#pragma once

#include "zkch/check/finding.h"
#include "zkch/check/options.h"

namespace zkch {

using Effect = RemedyStep::Effect;
using RemedySteps = std::vector<RemedyStep>;

// `text` and `why` are whole sentences.
RemedyStep ManualStep(Effect effect, std::string text);
RemedyStep SqlStep(Effect effect, std::string host, std::string sql, std::string why = {});
// `argv` starts with the program. The flags that name the source are added.
RemedyStep ZkchStep(const CheckOptions& options, Effect effect, std::vector<std::string> argv,
                    std::string why = {});
// `argv`, and the flags for all in `options` that decides verdicts.
std::vector<std::string> WithEvidence(const CheckOptions& options, std::vector<std::string> argv);
// The same without --gone-host and --gone-replica.
std::vector<std::string> WithEvidenceButNotGone(const CheckOptions& options,
                                                std::vector<std::string> argv);

void Append(RemedySteps& steps, RemedySteps more);

// A kZkch step as a line for a shell.
std::string CommandLineOf(const RemedyStep& step);
// The steps as lines of Finding::remedy.
std::vector<std::string> RemedyLines(const RemedySteps& steps);
// Sets the `remedy` of each.
void WriteRemedies(std::vector<Finding>& findings);

}  // namespace zkch
