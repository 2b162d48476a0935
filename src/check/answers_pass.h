// The doctor's last pass. It adds what only a comparison with the servers shows, puts their words
// into the findings so far, and replaces guesses by the steps that the answers call for.
//
// Saved answers may be out of date, so they add evidence and change no step.
#pragma once

#include "check/answers_index.h"
#include "check/doctor_checks.h"
#include "zkch/sql/statement.h"

namespace zkch {

void ApplyAnswers(DoctorFindings& findings);

// The oldest ALTER that has run too long, by server and table.
using SlowAlters = std::map<std::pair<const ServerAnswers*, ObjectName>, const RunningQuery*>;
SlowAlters FindSlowAlters(const CheckOptions& options);

// Tells the tables of which that pass needs more than the schemas. Points into the answers.
class AnswerNeeds {
 public:
  explicit AnswerNeeds(const CheckOptions& options)
      : evidence_(options.evidence), index_(options.evidence), alters_(FindSlowAlters(options)) {}

  // The table has its details.
  bool NeedsDetailsOf(const Table& table) const;

 private:
  const Evidence& evidence_;
  AnswerIndex index_;
  SlowAlters alters_;
};

// Its parts, in the order in which they run. Tables have their details.
void CheckPartRecords(DoctorFindings& findings, const Table& table, const Replica& replica,
                      const ReplicaAnswers& answers);
void AddNotRegistered(DoctorFindings& findings, const Table& table, const Replica& replica,
                      const ReplicaAnswers& answers, const Names& names);
void ExplainMutations(DoctorFindings& findings, const AnswerIndex& index, const Table& table);
void ExplainQueue(DoctorFindings& findings, const Table& table, const Replica& replica,
                  const ReplicaAnswers& answers);
void CheckWorkInMemory(DoctorFindings& findings, const Table& table, const Replica& replica,
                       const ReplicaAnswers& answers);
void ExplainReplicaState(DoctorFindings& findings, const Replica& replica,
                         const ReplicaAnswers& answers);
void ExplainTasks(DoctorFindings& findings, const AnswerIndex& index);
void CheckWaitingAlters(DoctorFindings& findings, const AnswerIndex& index);
void CheckSchemaDrift(DoctorFindings& findings, const AnswerIndex& index);
void WithholdUnsafeRestarts(DoctorFindings& findings);

// Removes the step that reads this system table on `host`. False if there is none.
bool RemoveQuestion(Finding& finding, std::string_view host, std::string_view system_table);
// Removes the alternatives whose `when` holds these words, and returns their steps.
RemedySteps TakeAlternative(Finding& finding, std::string_view words);
// A server's message or query on one line, cut if it is long.
std::string OneLineOf(std::string_view text);
// "SYSTEM VERB db.table" on the replica's server.
RemedyStep SystemStep(const DoctorFindings& findings, const Replica& replica, std::string_view verb,
                      std::string why = {});

// Why an entry of a queue is not done. The more telling states come first.
enum class EntryState : uint8_t {
  kFails,
  kMergesStopped,
  kFetchesStopped,
  kWaitsForAlter,
  kRunning,
  kPostponed,
  kUntried,
};
EntryState ClassifyEntry(const QueueEntryState& entry);
// A sentence for Finding::evidence.
std::string DescribeEntryState(const std::string& host, const QueueEntryState& entry);
// Adds steps that end a SYSTEM STOP. They rest on a decision if the stop may be saving rows.
void AdviseResuming(const Table& table, const Replica& replica, RemedySteps steps,
                    Finding& finding);

}  // namespace zkch
