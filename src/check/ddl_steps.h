// The steps that several findings about DDL tasks share. None is for a Replicated database's log,
// unless it only reads.
#pragma once

#include "check/ownership.h"
#include "check/steps.h"

namespace zkch {

// An SQL step if the task's host is known to be running. Otherwise a manual one that holds the SQL.
RemedyStep SqlOnTaskHost(const Ownership& ownership, Effect effect, const std::string& host,
                         const std::string& sql, const std::string& why = {});

// Hosts that still owe the task will then never run it.
RemedyStep RemoveTaskStep(const CheckOptions& options, const DdlTask& task, std::string why);

// Ends the wait for a host that is gone, in all tasks of the queue that it owes.
RemedyStep MarkFinishedStep(const CheckOptions& options, std::string_view queue,
                            const std::string& host);
// The same, for a host that only may be gone.
Alternative IfHostIsGone(const CheckOptions& options, std::string_view queue,
                         const std::string& host);

RemedyStep StartTaskHostStep(const std::string& host);
RemedyStep WaitForDdlStep(const CheckOptions& options);

// The queries that ask a server what Keeper does not hold.
RemedyStep AskForQueries(const Ownership& ownership, const std::string& host);
RemedyStep AskForOwnNames(const Ownership& ownership, const std::string& host);
RemedyStep AskForErrors(const Ownership& ownership, const std::string& host);

}  // namespace zkch
