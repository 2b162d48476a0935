// Which entries of a replica's queue can never run, and may be removed without costing a row. The
// doctor, `zkch fix` and zkch-rmtask share this judgement.
#pragma once

#include <set>

#include "check/part_index.h"

namespace zkch {

struct EntryVerdict {
  enum class State : uint8_t {
    kMayRun,  // Or it is of a kind that is not judged.
    kDead,
    // It can never run, but a peer has rows in its range that this replica lacks. Without the
    // entry, this replica could merge across them, and the result would replace them on the peer.
    kHoldsBackPeersRows,
  };

  State state = State::kMayRun;
  std::string reason;  // One or two sentences.

  bool dead() const { return state == State::kDead; }
};

// "merge 1_0_2_1"
std::string EntryLabel(const LogEntry& entry);

// Needs the parts and the queue of every replica, and `table` must outlive it. Inactive and lost
// replicas count as holding their parts, since the data may yet come from them. The verdict on a
// young entry of an active replica is not certain: the entry may be newer than the lists of parts.
class EntryJudge {
 public:
  explicit EntryJudge(const Table& table);

  EntryVerdict VerdictOn(const Replica& replica, const LogEntry& entry);

  // Whether some replica has the part, or has in its queue all that it takes to make it.
  bool CanBeHad(const PartName& part) const;

 private:
  bool IsHeldOrImported(const PartName& part) const;
  std::vector<std::string> GoneSources(const LogEntry& entry) const;
  const PartIndex& PartsThatItWillLack(const Replica& replica);

  const Table& table_;
  const std::optional<PartNameFormat> format_;
  std::vector<PartName> held_parts_;
  std::optional<PartIndex> held_;
  std::optional<PartIndex> imported_;  // By ATTACH, REPLACE PARTITION and the like.
  std::set<PartName> made_parts_;      // By merges and mutations that have their sources.
  std::optional<PartIndex> made_;
  std::map<const Replica*, PartIndex> lacking_;
};

}  // namespace zkch
