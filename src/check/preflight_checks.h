// The families of preflight's reasons.
#pragma once

#include "check/ownership.h"
#include "check/statement_checks.h"
#include "check/steps.h"

namespace zkch {

// What has been found so far. Several statements may share a reason, which is then given once.
class Objections {
 public:
  explicit Objections(const Ownership& ownership) : ownership_(ownership) {}

  const Ownership& ownership() const { return ownership_; }
  const Cluster& cluster() const { return ownership_.cluster(); }
  const CheckOptions& options() const { return ownership_.options(); }

  void Add(Finding finding);
  void Unseen(std::string sentence);

  // " on ch-1:9000", or nothing if the server is not known.
  static std::string On(const Server* server) {
    return server != nullptr ? " on " + server->label() : "";
  }

  Preflight Take() &&;

 private:
  const Ownership& ownership_;
  std::map<std::pair<std::string, std::string>, Finding> findings_;  // By path and kind.
  std::vector<std::string> unseen_;
};

using ClusterHosts = std::set<std::string>;  // Escaped ids.

// Returns the hosts, as far as they are known.
ClusterHosts CheckClusterHosts(Objections& out, const std::string& cluster_name,
                               const PreflightOptions& options);
void CheckCreatedPath(Objections& out, const Statement& statement,
                      const std::vector<NodeRef>& existing);

// For a CREATE whose path is that of `table`.
void CheckCreatedColumns(Objections& out, const Statement& statement, const Table& table);

// Whether the statement sets a new schema version, unlike a mutation or a change of settings.
bool ChangesSchema(const Statement& statement);
// For such a statement on `table`.
void CheckSchemaVersions(Objections& out, const Table& table);

}  // namespace zkch
