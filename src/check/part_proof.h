// Shows that a replica has the rows of a part that it lacks, in smaller or unmutated parts.
#pragma once

#include <set>

#include "check/part_index.h"
#include "zkch/cluster/cluster.h"

namespace zkch {

// Block numbers have holes, so parts that span a range need not hold all of it. A part is proven
// if each of its blocks is in one of the peer's parts, or if the entry that made it names sources
// that all are held or proven. Where it has a mutation that those lack, the mutation must still
// exist: otherwise the peer would keep rows that were changed or deleted.
class PartProver {
 public:
  // Wants the table's log and mutations, and the peer's parts and queue. Both must outlive it.
  PartProver(const Table& table, const Replica& peer, PartNameFormat format);

  bool Proves(const PartName& part) { return Proves(part, 0); }

  // The entries and mutations that the proofs so far rest on.
  std::vector<NodeRef> Grounds() const;

 private:
  struct Recipe {
    NodeRef entry;
    const std::vector<std::string>* sources;
  };
  struct Proof {
    std::vector<PartName> sources;
    std::vector<NodeRef> grounds;
  };

  void AddRecipes(const std::string& directory, const std::vector<LogNode>& entries);
  bool Proves(const PartName& part, int depth);
  std::optional<Proof> FromBlocks(const PartName& part) const;
  std::optional<Proof> FromRecipe(const PartName& part, int depth);
  bool AddMutation(const PartName& part, Proof& proof) const;

  const PartNameFormat format_;
  const PartIndex held_;
  // By partition, and first block or the mutation's number.
  std::multimap<std::pair<std::string, int64_t>, PartName> starts_;
  std::map<std::pair<std::string, int64_t>, NodeRef> mutations_;
  std::map<PartName, Recipe> recipes_;
  std::set<PartName> awaited_;  // The peer is to fetch these, and will not make them by itself.
  std::map<PartName, std::optional<Proof>> proofs_;
};

}  // namespace zkch
