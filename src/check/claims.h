// Lays servers' inventories against the tree.
#pragma once

#include <set>

#include "zkch/check/finding.h"
#include "zkch/cluster/servers.h"

namespace zkch {

struct OwnerVerdict {
  Verdict verdict = Verdict::kSuspect;
  std::string reason;    // A sentence.
  bool cleared = false;  // It is an orphan because its server's inventory lacks it.
};

struct MissingReplica {
  const ServerInventory* owner;
  const InventoryItem* item;
  std::string path;  // Of the table; with macros if no such table is in Keeper.
};

// The arguments must outlive it. Immutable.
class Claims {
 public:
  Claims(const Cluster& cluster, const Servers& servers, const Evidence& evidence);

  // InvalidArgument if an inventory cannot be that of its server as it is now. Such a one makes
  // nothing an orphan.
  const absl::Status& status() const { return status_; }

  // What the inventories say of the inactive replica at `path`. Null if nothing.
  const OwnerVerdict* Find(std::string_view path) const;

  // Attached tables whose replicas are not in Keeper.
  const std::vector<MissingReplica>& missing() const { return missing_; }

 private:
  struct Subject;
  void Weigh(const ServerInventory& owner, const Server* server,
             const std::vector<Subject>& subjects);
  void Decide(const Subject& subject, OwnerVerdict owner_verdict);
  bool HasInventory(const ServerName& address) const;

  const Cluster& cluster_;
  const Servers& servers_;
  const std::vector<HostAlias>& aliases_;
  const std::vector<ServerInventory>& inventories_;
  absl::Status status_;
  std::map<std::string, OwnerVerdict, std::less<>> verdicts_;
  std::vector<MissingReplica> missing_;
};

}  // namespace zkch
