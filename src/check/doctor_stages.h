// The doctor in two stages: each table alone, and then what concerns the whole cluster. Between
// them a table's details may be dropped, so that they need not all be in memory at once.
#pragma once

#include "check/answers_pass.h"
#include "check/doctor_checks.h"
#include "check/leftovers.h"
#include "zkch/keeper/members.h"

namespace zkch {

// What a table still needs for Doctor::Examine. Ask again after loading it, until there is nothing.
std::optional<DetailRequest> DetailsOfTable(const Ownership& ownership, const Table& table);

// `ownership` must outlive it. Its cluster must have what DetailsOfWholeTrees asks for.
class Doctor {
 public:
  explicit Doctor(const Ownership& ownership);

  // Once for each table. One without details gets only the checks that need none.
  void Examine(const Table& table);
  // Drops the details of an examined table, but for those that Finish needs.
  void DropDetails(Table& table);

  Report Finish(const MemberComparison& members);

 private:
  void Adopt(Leftovers found);

  const Ownership& ownership_;
  const bool contradicted_;  // The tree contradicts the evidence, so nothing is checked.
  DoctorFindings findings_;
  // Their findings have only a kind, a path and a verdict: the rest is in `findings_`.
  Leftovers leftovers_;
  // Both are made by the first DropDetails.
  std::optional<std::set<const Table*>> split_tables_;
  std::optional<AnswerNeeds> answer_needs_;
};

}  // namespace zkch
