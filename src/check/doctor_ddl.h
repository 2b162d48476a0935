// The doctor's checks of DDL queues and of Replicated databases' logs.
#pragma once

#include "check/doctor_checks.h"

namespace zkch {

// Runs after the checks of tables, whose findings may be the cause of a task's.
void CheckDdl(DoctorFindings& findings);

// Only the tasks of one queue at which hosts are stuck.
void CheckDdlProgress(DoctorFindings& findings, const DdlQueue& queue);

}  // namespace zkch
