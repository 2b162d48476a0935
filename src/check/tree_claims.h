// Lays servers' inventories against the trees of S3Queue, Kafka and KeeperMap.
#pragma once

#include <deque>
#include <map>

#include "check/server_uuids.h"

namespace zkch {

// Both arguments must outlive it. Immutable.
class TreeClaims {
 public:
  // A table of an inventory.
  struct Claim {
    const ServerInventory* owner = nullptr;
    const InventoryItem* item = nullptr;
    std::string server_uuid;
    // From its definition, with the macros that are not known left in. Empty if it has none.
    std::string path;
    std::string replica;
    std::string engine;

    // "The inventory of ch-1 claims it for shop.inbox, which is attached."
    std::string Describe() const;
  };

  // The inventories of an entry's own server lack it.
  struct Absence {
    const ServerInventory* owner = nullptr;
    std::string doubt;  // Why that proves nothing, to follow "but". Empty if it is proof.
  };

  TreeClaims(const Ownership& ownership, const ServerUuids& uuids);

  const std::deque<Claim>& all() const { return claims_; }
  // The tables whose paths may be that of the tree.
  std::vector<const Claim*> AtPathOf(const SharedTree& tree) const;
  // A table with this UUID, on any server. Null if there is none.
  const Claim* WithUuid(const std::string& table_uuid) const;
  // The table whose entry this may be, or null. `at_path` is from AtPathOf.
  const Claim* OnUser(const SharedTree& tree, const TreeUser& user,
                      const std::vector<const Claim*>& at_path) const;
  // For an entry that nothing claims. Nothing if no inventory is known to be its server's.
  std::optional<Absence> AbsenceOf(const SharedTree& tree, const TreeUser& user) const;

 private:
  void AddInventory(const ServerInventory& owner);
  void IndexPaths();
  const std::vector<const ServerInventory*>& InventoriesOf(const TreeUser& user) const;
  std::string DoubtOn(const ServerInventory& owner, const SharedTree& tree,
                      const TreeUser& user) const;

  const Ownership& ownership_;
  const ServerUuids& uuids_;
  std::deque<Claim> claims_;
  // By the UUIDs of the table and of its server, which is empty if it is not known.
  std::map<std::pair<std::string, std::string>, const Claim*> by_uuids_;
  // By the part of the path that the fewest other paths have, or "" if all parts hold macros.
  std::multimap<std::string_view, const Claim*> by_path_part_;
  std::map<std::string, std::vector<const ServerInventory*>> by_server_uuid_;
  std::map<std::string, std::vector<const ServerInventory*>> by_machine_;
  std::set<std::pair<const ServerInventory*, std::string_view>> database_uuids_;
  std::set<const ServerInventory*> stale_;  // They lack a table that is at work on their server.
};

}  // namespace zkch
