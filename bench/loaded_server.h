// A ZooKeeper that starts from a snapshot of a sick cluster. That is many times faster than
// creating the nodes, and keeps their ages and counters.
#pragma once

#include "measure.h"
#include "sick_tree.h"
#include "support/zookeeper.h"

namespace zkch::bench {

// Its heap is 600 bytes for each node and 1 GiB. `is_active` nodes are persistent in it: a snapshot
// of zkch's has no sessions.
class LoadedServer {
 public:
  explicit LoadedServer(const SickTree& tree);

  size_t nodes() const { return nodes_; }
  std::string address() const { return server_.address(); }

  Run Time(const std::string& program, std::vector<std::string> words, int expected_exit) const;

 private:
  test::ZooKeeperServer server_;
  size_t nodes_ = 0;
};

}  // namespace zkch::bench
