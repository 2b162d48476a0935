// Follows a name, as it was meant at some time, to the tables and views behind it.
#pragma once

#include <absl/container/node_hash_map.h>

#include <set>

#include "lifecycle/schema.h"

namespace zkch::lifecycle {

struct Resolution {
  std::set<size_t> tables;  // Indexes of SiteSchema::tables.
  std::set<const Definition*> views;
  std::set<ObjectName> unresolved;
  bool other_data = false;           // It also leads to a table that is not replicated.
  bool guessed = false;              // A name without a database fitted several.
  std::optional<Relation> relation;  // For the caller, which may keep one here.
};

// Not thread-safe. `site` must outlive it.
class Resolver {
 public:
  explicit Resolver(const SiteSchema& site);

  // For the calls that follow. Earlier results are no longer valid.
  void SetTime(absl::Time time);

  // An empty database stands for any.
  Resolution& Resolve(const ObjectName& name);
  Resolution& Resolve(const TablePattern& pattern);

  // Adds every table that a text may read, going by its words alone.
  void AddMentioned(std::string_view text, std::set<size_t>& tables);
  // Adds every table that can be reached from here.
  void AddBehind(const Resolution& resolution, std::set<size_t>& tables);

  // The tables that an unknown name may be a front for, going by how such names are chosen.
  std::vector<size_t> Resembling(std::string_view table) const;

 private:
  using Pending = std::vector<std::string>;

  void Follow(std::vector<ObjectName> names, Resolution& result) const;
  std::vector<ObjectName> Candidates(const ObjectName& name) const;
  std::vector<ObjectName> Matching(const TablePattern& pattern) const;
  void Spread(Pending texts, std::set<size_t>& tables);

  const SiteSchema& site_;
  std::map<std::string, std::set<std::string>, std::less<>> databases_by_table_;
  std::set<std::string> databases_;
  std::multimap<std::string, size_t> by_stem_;
  std::vector<absl::Time> changes_;  // When meanings end. Results hold between two of them.
  absl::Time time_;
  size_t era_ = 0;
  size_t cached_weight_ = 0;
  absl::node_hash_map<std::tuple<size_t, int, std::string, std::string>, Resolution> cache_;
};

}  // namespace zkch::lifecycle
