// Fills a server quickly.
#pragma once

#include "zkch/keeper/writer.h"

namespace zkch::bench {

// Gathers creations into pipelined transactions. Throws on failure.
class Filler {
 public:
  explicit Filler(TreeWriter& tree) : tree_(tree) {}

  void Add(std::string path, std::string data = {});
  void AddEphemeral(std::string path);

  // A node with `count` children that hold 120 bytes each.
  void AddDirectory(const std::string& path, size_t count);
  // A table of ClickHouse's shape. Replica N lives on ch-N, and the last is inactive if `one_dead`.
  void AddTable(const std::string& path, size_t replicas, size_t parts, bool one_dead);

  // Sends what is gathered, and returns the number of nodes created since the last call.
  size_t Finish();

 private:
  void Flush();

  TreeWriter& tree_;
  std::vector<Transaction> pending_{1};
  size_t nodes_ = 0;
};

}  // namespace zkch::bench
