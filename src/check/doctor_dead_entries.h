// The way out of queue entries that can never run, for the findings on fetches and on merges.
#pragma once

#include "check/dead_entries.h"
#include "check/doctor_checks.h"

namespace zkch {

// DETACH, `zkch fix` and ATTACH, for every replica of the table that has an entry which can never
// run. Empty if no live replica has an old one.
RemedySteps StepsToRemoveDeadEntries(const DoctorFindings& findings, const Table& table,
                                     EntryJudge& judge);

// For entries of a live replica, by name, that can never run and that hold back a peer's rows.
Alternative GiveUpPeersRows(const DoctorFindings& findings, const Replica& replica,
                            const std::vector<std::string>& entries);

}  // namespace zkch
