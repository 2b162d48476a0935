// Trees with ACLs and counters, and copies of them.
#pragma once

#include "support/zookeeper.h"
#include "tools/running.h"
#include "zkch/keeper/connection.h"
#include "zkch/keeper/tree_source.h"

namespace zkch::test {

// The identity ch:secret, and the ACL that ClickHouse gives its nodes when it has one.
inline constexpr const char* kOwnerIdentity = "ch:secret";
inline constexpr const char* kOwnerHash = "IqeLFc2OQKuDiUTjM8/6vj5m/Ss=";
inline Acl OwnerAcl() { return {{31, "digest", std::string("ch:") + kOwnerHash}}; }

inline std::unique_ptr<TreeWriter> ConnectAs(const std::string& address,
                                             const std::string& identity = "") {
  return Must(Connect(Must(ParseEnsembleAddress(address)), {.identity = identity}));
}

inline void CommitOrThrow(TreeWriter& tree, const Transaction& transaction) {
  const CommitResult result = tree.CommitOne(transaction);
  if (!result.applied()) throw std::runtime_error(ToString(result));
}

inline std::map<std::string, SourceNode> NodesOfSource(TreeSource& source,
                                                       const Names& roots = {}) {
  std::map<std::string, SourceNode> nodes;
  Must(source.ForEach(roots, [&](const SourceNode& item) {
    EXPECT_TRUE(nodes.emplace(item.path, item).second) << item.path;
    return absl::OkStatus();
  }));
  return nodes;
}

// As if ZooKeeper had given out that many numbers.
inline void ForceCounter(MemoryTree& tree, const std::string& path, int32_t counter) {
  tree.SetChildVersion(path, 2 * counter - Must(tree.ReadOne(path)).stat.num_children);
}

// A stopped table /t that has been written to and altered twice.
inline std::unique_ptr<MemoryTree> UsedTable(int32_t block_counter = 40) {
  auto tree = std::make_unique<MemoryTree>();
  tree->SetOrigin({ServerKind::kZooKeeper});
  AddTable(*tree, "/t", {{"r1", "ch1", false, {"all_3_3_0"}}});
  Put(*tree, "/t/block_numbers/all");
  Put(*tree, "/t/log/log-0000000007", "entry");
  ForceCounter(*tree, "/t/block_numbers/all", block_counter);
  ForceCounter(*tree, "/t/log", 8);
  const std::string metadata = Must(tree->ReadOne("/t/metadata")).data;
  Put(*tree, "/t/metadata", metadata);
  Put(*tree, "/t/metadata", metadata);
  CommitOrThrow(*tree, Transaction().Create("/private", "password", OwnerAcl()));
  return tree;
}

}  // namespace zkch::test
