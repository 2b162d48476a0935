// Keeps SYSTEM RESTART REPLICA from cutting an ALTER short. The replica's nodes would then have the
// new schema and its file the old one, and the table would not start again.
#pragma once

#include "check/doctor_checks.h"

namespace zkch {

// To go just before the restart: they stop the queue, and see that no ALTER still runs.
RemedySteps StepsBeforeRestart(const std::string& host, const ObjectName& table);

// Takes a table whose details are loaded, after its mutations are checked.
void NoteAltersToCome(DoctorFindings& findings, const Table& table);

// Adds those steps to every restart of a replica so noted. Any other finding's steps may release
// the ALTER, so this comes after all checks.
void GuardRestarts(DoctorFindings& findings);

}  // namespace zkch
