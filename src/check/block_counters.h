// How far each partition's counter of block numbers must have come. The doctor and `zkch fix`
// share this bound.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "zkch/cluster/table.h"

namespace zkch {

// `zkch fix` advances a counter by at most this much. Each step is two writes.
inline constexpr int64_t kMaxCounterAdvance = 10'000'000;

// The parts and ranges that the entry makes or drops.
std::vector<PartName> PartsNamedBy(const LogEntry& entry, PartNameFormat format);
// Its last block, or -1 for a range that stands for all blocks.
int64_t HighestBlockDrawn(const PartName& part);

struct HighestBlock {
  int64_t number = -1;
  std::string named_by;  // "the part 1_0_4_1", "mutation 0000000003"
  // It has a part, or work that some replica has still to do. Otherwise only history names it.
  bool in_use = false;
};

// By partition id: the highest block that a part, the log, a queue or a mutation names. Needs all
// parts, queues and mutations, and the log's names; reads the log if it is loaded.
std::map<std::string, HighestBlock> HighestBlocks(const Table& table);

// The same for the value of one mutation, or of one entry of a log or queue. Empty if it does not
// parse.
std::map<std::string, int64_t> BlocksNamedBy(std::string_view value, bool is_mutation,
                                             PartNameFormat format);

struct CounterBehind {
  std::string path;
  bool missing = false;
  int64_t next = 0;  // The block that the next insert gets.
  HighestBlock highest;
  // On a Keeper that was converted from ZooKeeper, a counter is up to twice what it seems.
  bool certain = true;

  int64_t distance() const { return highest.number - next + 1; }
};

// Needs `block_numbers` too. Leaves out a missing counter that only history names, since that is
// what FORGET PARTITION leaves.
std::vector<CounterBehind> CountersBehind(const Table& table);

// Whether the log should be loaded for the two above. A log of some length is not read while the
// counters are past all else and the live replicas have copied it into their queues.
bool CountersNeedLog(const Table& table);

}  // namespace zkch
