// What is wrong with an ensemble, going by what its members say.
#pragma once

#include "zkch/check/finding.h"
#include "zkch/keeper/members.h"

namespace zkch {

// `members-disagree` and `ensemble-unhealthy`, without their `remedy`.
std::vector<Finding> EnsembleFindings(const MemberComparison& members);

// "k1:9181 is the leader", "k2:9181 is unreachable: connection refused"
std::string DescribeMember(const MemberState& member);

// What the answers leave open, apart from each member's gaps. A sentence each.
std::vector<std::string> UnseenOfEnsemble(const EnsembleState& ensemble);

// The same with the gaps, for a report whose own gaps are nodes.
std::vector<std::string> UnseenOfMembers(const EnsembleState& ensemble);

}  // namespace zkch
