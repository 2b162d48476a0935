// Lays servers' inventories against the tree.
#pragma once

#include <set>

#include "zkch/check/finding.h"
#include "zkch/cluster/servers.h"

namespace zkch {

struct ClaimSubject;
class ClaimSubjects;

struct OwnerVerdict {
  Verdict verdict = Verdict::kSuspect;
  std::string reason;    // A sentence.
  bool cleared = false;  // It is an orphan because its server's inventory lacks it.

  // For one that an inventory claims.
  const ServerInventory* inventory = nullptr;
  const InventoryItem* item = nullptr;
  // For a suspect that an inventory lacks: what would settle it. A sentence.
  std::string to_settle;
  // For one that is cleared: its server has lost all its tables, and not only this one.
  bool reinstalled = false;
  // For one that a dropped table claims: that server has another table of its name.
  bool name_reused = false;
};

// A delayed drop that will remove a replica which another table now uses.
struct DropOverLiveReplica {
  const ServerInventory* owner;
  const InventoryItem* dropped;
  std::string replica_path;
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

  // What the inventories say of the inactive replica, or the database without replicas, at `path`.
  // Null if nothing.
  const OwnerVerdict* Find(std::string_view path) const;

  // Attached tables whose replicas are not in Keeper.
  const std::vector<MissingReplica>& missing() const { return missing_; }
  const std::vector<DropOverLiveReplica>& drops_over_live() const { return drops_over_live_; }

 private:
  using Subject = ClaimSubject;
  void Weigh(const ServerInventory& owner, const Server* server, const ClaimSubjects& index);
  bool HasWholeInventory(const ServerName& address) const;
  void Decide(const Subject& subject, OwnerVerdict owner_verdict);
  std::optional<int64_t> NewDiskSince(const Server* server, const ClaimSubjects& index) const;
  bool HasInventory(const ServerName& address) const;

  const Cluster& cluster_;
  const Servers& servers_;
  const std::vector<HostAlias>& aliases_;
  const std::vector<ServerInventory>& inventories_;
  absl::Status status_;
  std::map<std::string, OwnerVerdict, std::less<>> verdicts_;
  std::vector<MissingReplica> missing_;
  std::vector<DropOverLiveReplica> drops_over_live_;
};

}  // namespace zkch
