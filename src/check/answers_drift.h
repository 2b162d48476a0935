// Compares the tables and columns of the servers of each cluster.
#pragma once

#include "check/answers_index.h"
#include "zkch/sql/statement.h"

namespace zkch {

using AnsweringServers = std::vector<const ServerAnswers*>;  // Sorted.

// One table as one server has it.
struct TableOnServer {
  const ServerAnswers* server = nullptr;
  const ServerTable* table = nullptr;
  std::vector<const ServerColumn*> columns;
};

struct ColumnDrift {
  std::string name;
  std::string after;                              // The column before it, where it is.
  std::map<std::string, AnsweringServers> types;  // Who has it, with which type.
  AnsweringServers lacking;
};

struct TableDrift {
  std::string cluster;
  ObjectName name;
  std::vector<TableOnServer> holders;
  AnsweringServers lacking;
  std::vector<ColumnDrift> columns;
};

// Every table that differs within a cluster, once. A cluster is compared only if all its servers
// have told all. A table that a server has detached, or that just the servers of another cluster
// have, is not lacking. Replicated databases are left out: they mend themselves.
std::vector<TableDrift> FindDrift(const Evidence& evidence, const AnswerIndex& index);

}  // namespace zkch
