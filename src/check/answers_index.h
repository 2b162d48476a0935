// Pairs the replicas of the tree with what their servers say of them.
#pragma once

#include <map>

#include "zkch/cluster/cluster.h"
#include "zkch/model/evidence.h"

namespace zkch {

// A pointer is null, and a list empty, where the server has no such row or was not asked.
struct ReplicaAnswers {
  const ServerAnswers* server = nullptr;
  const ServerReplica* state = nullptr;
  const ReplicaError* error = nullptr;
  const TableParts* parts = nullptr;
  std::vector<const QueueEntryState*> queue;
  std::vector<const MutationState*> mutations;
};

// Points into the evidence, whose answers must not change while it lives.
class AnswerIndex {
 public:
  explicit AnswerIndex(const Evidence& evidence);

  // Null if it did not answer.
  const ServerAnswers* OfServer(const ServerName& name) const;
  // Null unless the replica's server has that very replica, under the table name that Keeper gives.
  // If not null, `server` and `state` are set.
  const ReplicaAnswers* Of(const Replica& replica) const;

 private:
  using Key = std::tuple<const ServerAnswers*, std::string_view, std::string_view>;

  const Evidence& evidence_;
  std::map<Key, ReplicaAnswers> replicas_;
  mutable std::map<std::string, const ServerAnswers*> servers_;
};

// What one reading of each side shows. Parts and entries come and go, so it proves nothing alone.
// Needs the replica's parts; its queue and the mutations are compared if they are loaded whole.
Disagreement CompareWithServer(const Table& table, const Replica& replica,
                               const ReplicaAnswers& answers);
// What two readings have in common.
Disagreement ShownByBoth(const Disagreement& first, Disagreement second);
bool AgreesInAll(const Disagreement& disagreement);

// The confirmed one. Null if there is none.
const Disagreement* FindDisagreement(const Evidence& evidence, std::string_view replica_path);
// Null unless the replica is confirmed to lack this part.
const MissingPart* FindMissingPart(const Evidence& evidence, std::string_view replica_path,
                                   std::string_view part);

// 18 for 18.16.1.
int64_t MajorVersion(const ServerAnswers& answers);

}  // namespace zkch
