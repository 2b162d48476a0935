// How to end a mutation that fails, and leave the table readable.
#pragma once

#include "check/doctor_checks.h"

namespace zkch {

// A pattern for errors that pass, and so are no reason to give a mutation up.
inline constexpr std::string_view kPassingErrors =
    "MEMORY_LIMIT_EXCEEDED|NOT_ENOUGH_SPACE|KEEPER_EXCEPTION|S3_ERROR|ABORTED";

struct StuckMutation {
  const Table& table;
  const MutationNode& node;
  const Replica& replica;                     // A live one that it is stuck on.
  const std::vector<std::string>& parts;      // That wait for it there.
  std::vector<const MutationNode*> together;  // Later ones that run in one step with it.
};

// Keeper does not show that it fails, so each step checks that on the server, or is an alternative.
void AdviseOnEnding(const DoctorFindings& findings, const StuckMutation& stuck, Finding& finding);

}  // namespace zkch
