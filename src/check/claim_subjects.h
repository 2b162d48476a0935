// The replicas of tables and databases, indexed by all that an inventory can know them by.
#pragma once

#include <map>

#include "check/path_index.h"
#include "zkch/cluster/servers.h"

namespace zkch {

struct ClaimSubject {
  std::string_view path;
  std::string_view name;
  const Server* server = nullptr;
  bool of_database = false;
  bool active = false;
  std::string_view database;
  std::string_view table;
  std::string uuid;
  int64_t created_ms = 0;
  int64_t activated_ms = 0;
  std::optional<ServerName> address;  // As the replica itself says.
  std::string_view creator_uuid;
  size_t address_number = 0;  // With an address: its place in ClaimSubjects::one_per_address().
};

// The arguments must outlive it.
class ClaimSubjects {
 public:
  ClaimSubjects(const Cluster& cluster, const Servers& servers);

  const std::vector<ClaimSubject>& all() const { return subjects_; }
  const std::vector<const ClaimSubject*>& one_per_address() const { return one_per_address_; }
  // The server's replicas of tables, the half dropped ones too.
  const std::vector<const Replica*>& ReplicasOf(const Server* server) const;

  // Places in all(), in order. They include each subject that has the item's name or UUID, or whose
  // path has that UUID or fits `pattern` but for a chroot on either side.
  std::vector<size_t> Near(const InventoryItem& item, std::string_view pattern) const;

  // The tables, or the databases, whose whole path matches.
  std::vector<std::string_view> PathsMatching(std::string_view pattern, bool of_databases) const;

 private:
  void AddTable(const Table& table, const Servers& servers);
  void AddDatabase(const Database& database, const Servers& servers);

  std::vector<ClaimSubject> subjects_;
  std::vector<const ClaimSubject*> one_per_address_;
  std::map<const Server*, std::vector<const Replica*>> replicas_;

  // Tables, then databases. The subjects of each end where those of the next begin.
  std::vector<std::string_view> owners_;
  std::vector<size_t> first_subjects_;
  size_t tables_;
  PathIndex by_path_;
  std::multimap<std::pair<std::string_view, std::string_view>, size_t> by_name_;
  std::multimap<std::string_view, size_t> by_uuid_;
};

}  // namespace zkch
