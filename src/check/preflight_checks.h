// The families of preflight's reasons.
#pragma once

#include "check/ownership.h"
#include "check/statement_checks.h"

namespace zkch {

// What has been found so far. Several statements may share a reason, which is then given once.
class Objections {
 public:
  explicit Objections(const Ownership& ownership) : ownership_(ownership) {}

  const Ownership& ownership() const { return ownership_; }
  const Cluster& cluster() const { return ownership_.cluster(); }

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

void CheckClusterHosts(Objections& out, const std::string& cluster_name,
                       const PreflightOptions& options);
void CheckCreatedPath(Objections& out, const Statement& statement,
                      const std::vector<NodeRef>& existing);

}  // namespace zkch
