// For a program that keeps running: watching findings, reconciling the removal of a host, and
// testing both without a server. Errors are as in zkch.h. Nothing here writes to a server.
#pragma once

#include <map>
#include <set>

#include "zkch/zkch.h"

namespace zkch {

// A finding is known by its kind and path.
struct FindingChanges {
  std::vector<Finding> appeared;
  std::vector<Finding> changed;  // They have another severity or verdict now.
  std::vector<Finding> cleared;  // As they were last seen.
  // Why the scan failed or was partial. Findings may then appear, but none changes or clears.
  absl::Status status;
};

// Compares each diagnosis with those before it. Not thread-safe.
class FindingTracker {
 public:
  // A finding that only a ClickHouse server's answer showed also stays while that server is silent.
  FindingChanges Update(const absl::StatusOr<Diagnosis>& diagnosis);

 private:
  struct Seen {
    Finding finding;
    std::set<std::string> witnesses;  // The servers that answered, unless Keeper alone shows it.
  };

  std::map<FindingId, Seen> seen_;
};

struct WatchOptions {
  CheckOptions check;
  ScanOptions scan;
  absl::Duration interval = absl::Minutes(1);  // The shortest pause between scans.
  // After a slow scan the pause grows, so that scans take at most this share of the time.
  uint32_t max_busy_percent = 10;
};

// Runs the doctor on the calling thread until `control` ends it, and then returns OK. `on_change`
// gets the first result, and each later one in which a finding or the code of the status differs.
// It may use the client; an error from it ends the watch and is returned. A failed scan is tried
// again, unless the first one rejects its options.
absl::Status WatchFindings(const Client& client, const WatchOptions& options,
                           const std::function<absl::Status(const FindingChanges&)>& on_change,
                           const Control& control);

enum class RemovalState : uint8_t {
  kAlive,        // The host shows signs of life. Wait: see Client::AwaitSilence.
  kPending,      // Something of it is left. Plan and apply; the plan says what stands in the way.
  kInterrupted,  // A run stopped half way. Resume its journal.
  kDone,         // Nothing of it is left, and the tree or a journal shows that it existed.
  kUnknown,      // Neither the tree nor a journal names it.
};

// "alive", "pending", "interrupted", "done", "unknown"
std::string_view ToString(RemovalState state);

struct HostRemoval {
  RemovalState state = RemovalState::kUnknown;
  std::string journal;  // Of the run that was interrupted, or that removed the host.
  std::string hint;     // For kUnknown: the names that may have been meant.
};

// How far the drop-host in `request`, which names one host, has come. A removed host may leave no
// trace in Keeper, so the journals of this ensemble in `journal_directory` are read too; if that
// is empty, those in the default place. Fails if something that it needs cannot be read.
absl::StatusOr<HostRemoval> CheckHostRemoval(const Client& client, const Request& request,
                                             const std::string& journal_directory = "",
                                             const Control& control = {});

// For tests, on a writable source only: ends the host's sessions, as if its server were killed.
absl::Status SimulateHostStop(const Client& client, const ServerName& host,
                              const Control& control = {});

}  // namespace zkch
