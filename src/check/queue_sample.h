// Keeps what the doctor's checks need of a queue that is too long to keep whole.
//
// It is shown every entry, and keeps the oldest of each sort. So no type of entry, and no fetch
// that a live replica cannot serve, hides behind a million others. It also keeps the last entry,
// and those with the highest blocks and the oldest data of each partition, on which the checks of
// counters and mutations rest.
//
// A check that concludes something from the absence of one entry must look at Replica::omitted.
#pragma once

#include <map>
#include <memory>
#include <tuple>

#include "check/part_index.h"
#include "zkch/check/options.h"

namespace zkch {

// Whether the replica's queue is longer than the options allow to keep.
bool NeedsSampling(const Replica& replica, const CheckOptions& options);

// Of a loaded queue, with the entries that were omitted.
inline uint64_t QueueLength(const Replica& replica) {
  return replica.queue->size() + (replica.omitted ? replica.omitted->count : 0);
}

inline bool OmitsMoreThanFetches(const Replica& replica) {
  return replica.omitted && !replica.omitted->only_fetches;
}

// The table needs the parts of its replicas. It and `options` must outlive this.
class QueueSampler {
 public:
  QueueSampler(const Table& table, const CheckOptions& options, absl::Time now);

  // In the order of their names.
  void Add(LogNode node);
  // Sets the replica's `queue`, and `omitted` if there are such entries.
  void MoveInto(Replica& replica);

 private:
  enum class Extreme : uint8_t { kHighestBlock, kHighestMutation, kOldestData };
  struct Record {
    int64_t value = INT64_MIN;
    std::shared_ptr<LogNode> node;  // Null if it is kept anyway.
  };
  // The type, the type of merge, whether it has a quorum, and for a fetch who has the part.
  using Sort = std::tuple<LogEntryType, bool, bool, size_t>;

  size_t HolderOf(const std::string& part);
  void NoteExtremes(const LogEntry& entry, const std::shared_ptr<LogNode>& spare);
  void CountAsOmitted(const LogNode& node, int64_t change);

  const Table& table_;
  const CheckOptions& options_;
  const absl::Time now_;
  const std::optional<PartNameFormat> format_;
  std::vector<std::optional<PartIndex>> held_;  // By replica, made when first needed.
  std::map<Sort, uint64_t> seen_;
  std::vector<LogNode> kept_;
  std::map<std::pair<std::string, Extreme>, Record> records_;
  std::shared_ptr<LogNode> last_;
  int64_t omitted_ = 0;
  int64_t omitted_young_ = 0;
  int64_t omitted_others_ = 0;  // Those that are not fetches.
};

}  // namespace zkch
