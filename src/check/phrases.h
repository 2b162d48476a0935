// Wording that findings and plans share.
#pragma once

#include "check/ownership.h"
#include "check/steps.h"

namespace zkch {

// Goes with all advice to run SYSTEM RESTORE REPLICA.
inline constexpr std::string_view kRestoreReplicaRisks =
    "With SYSTEM RESTORE REPLICA, the first replica restored defines the data; rows that only a "
    "later one has stay in its `detached` folder. It can also make every replica's ALTERs fail "
    "with error 517, so run zkch doctor afterwards, and mend any metadata-mismatch.";

// `program`, then the words quoted for a shell, then the flags that name the source.
std::string Command(const CheckOptions& options, std::string_view program,
                    const std::vector<std::string>& words);

// The same, with all else in `options` that decides verdicts.
std::string CommandWithEvidence(const CheckOptions& options, std::string_view program,
                                std::vector<std::string> words);

// "`db`.`table`" as the replica's server calls it, and the condition that picks it in a system
// table.
std::string SqlNameOf(const Replica& replica);
std::string WhereTableOf(const Replica& replica);
// The `host` of an SQL step for the replica.
std::string SqlHostOf(const Ownership& ownership, const Replica& replica);

// "table shop.orders", or "the table" if no replica says its name.
std::string TableLabel(const Table& table);

// The task's query with its secrets masked, on one line, and cut if it is very long.
std::string QueryOf(const DdlTask& task);

// "done on ch-1:9000; pending on ch-3:9000", shortened for many hosts.
std::string HostStates(const DdlTask& task);

// A heading for findings that come down to these servers. Null stands for an unknown one.
std::string ServerHeading(const Ownership& ownership, std::vector<const Server*> servers);

}  // namespace zkch
