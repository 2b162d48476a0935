#include "check/claim_subjects.h"

#include <algorithm>

#include "base/text.h"

namespace zkch {
namespace {

std::vector<std::string_view> TableAndDatabasePaths(const Cluster& cluster) {
  std::vector<std::string_view> paths;
  paths.reserve(cluster.tables.size() + cluster.databases.size());
  for (const Table& table : cluster.tables) paths.emplace_back(table.path);
  for (const Database& database : cluster.databases) paths.emplace_back(database.path);
  return paths;
}

void SortWithoutRepeats(std::vector<size_t>& numbers) {
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
}

}  // namespace

ClaimSubjects::ClaimSubjects(const Cluster& cluster, const Servers& servers)
    : owners_(TableAndDatabasePaths(cluster)), tables_(cluster.tables.size()), by_path_(owners_) {
  for (const Table& table : cluster.tables) AddTable(table, servers);
  for (const Database& database : cluster.databases) AddDatabase(database, servers);
  first_subjects_.push_back(subjects_.size());

  std::map<std::pair<std::string_view, std::optional<uint16_t>>, size_t> numbers;
  for (size_t i = 0; i < subjects_.size(); ++i) {
    ClaimSubject& subject = subjects_[i];
    if (!subject.uuid.empty()) by_uuid_.emplace(subject.uuid, i);
    if (!subject.table.empty())
      by_name_.emplace(std::pair(Trim(subject.database), Trim(subject.table)), i);
    if (!subject.address) continue;
    const auto [number, added] =
        numbers.try_emplace({subject.address->host, subject.address->port}, numbers.size());
    if (added) one_per_address_.push_back(&subject);
    subject.address_number = number->second;
  }
}

void ClaimSubjects::AddTable(const Table& table, const Servers& servers) {
  first_subjects_.push_back(subjects_.size());
  for (const Replica& replica : table.replicas) {
    const Server* server = servers.Of(replica);
    replicas_[server].push_back(&replica);
    if (replica.half_dropped()) continue;
    ClaimSubject& subject = subjects_.emplace_back(
        ClaimSubject{replica.path, replica.name, server, false, replica.active});
    if (replica.address) {
      subject.database = replica.address->database;
      subject.table = replica.address->table;
    }
    subject.address = AddressOf(replica);
    subject.uuid = replica.table_uuid;
    subject.creator_uuid = replica.creator_uuid;
    subject.created_ms = replica.stat.ctime_ms;
    subject.activated_ms = replica.host ? replica.host->mtime_ms : 0;
  }
}

void ClaimSubjects::AddDatabase(const Database& database, const Servers& servers) {
  first_subjects_.push_back(subjects_.size());
  for (const DatabaseReplica& replica : database.replicas) {
    subjects_.push_back({replica.path, replica.name, servers.Of(replica), true, replica.active, "",
                         "", replica.id ? Lower(replica.id->database_uuid) : "",
                         replica.stat.ctime_ms, replica.stat.mtime_ms, AddressOf(replica)});
  }
}

const std::vector<const Replica*>& ClaimSubjects::ReplicasOf(const Server* server) const {
  static const std::vector<const Replica*> kNoReplicas;
  const auto found = replicas_.find(server);
  return found == replicas_.end() ? kNoReplicas : found->second;
}

std::vector<size_t> ClaimSubjects::Near(const InventoryItem& item, std::string_view pattern) const {
  std::vector<size_t> owners;
  if (!pattern.empty()) by_path_.AddEndingIn(pattern, owners);
  by_path_.AddEndsOf(pattern, owners);
  if (!item.uuid.empty()) by_path_.AddContaining(item.uuid, owners);

  std::vector<size_t> near;
  for (const size_t owner : owners) {
    for (size_t i = first_subjects_[owner]; i < first_subjects_[owner + 1]; ++i) near.push_back(i);
  }
  for (auto [each, end] = by_name_.equal_range({Trim(item.database), Trim(item.table)});
       each != end; ++each) {
    near.push_back(each->second);
  }
  for (auto [each, end] = by_uuid_.equal_range(item.uuid); each != end; ++each) {
    near.push_back(each->second);
  }
  SortWithoutRepeats(near);
  return near;
}

std::vector<std::string_view> ClaimSubjects::PathsMatching(std::string_view pattern,
                                                           bool of_databases) const {
  std::vector<size_t> owners;
  by_path_.AddEndingIn(pattern, owners);
  SortWithoutRepeats(owners);
  std::vector<std::string_view> paths;
  for (const size_t owner : owners) {
    if ((owner >= tables_) == of_databases && MatchesMacros(pattern, owners_[owner]))
      paths.push_back(owners_[owner]);
  }
  return paths;
}

}  // namespace zkch
