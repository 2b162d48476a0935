// The front door of the library.
//
//   absl::StatusOr<zkch::Client> client = zkch::Client::Open({.server = "keeper-1:9181"});
//   absl::StatusOr<zkch::Report> report = client->FindOrphans();
//   absl::StatusOr<zkch::Plan> plan = client->MakePlan({.repair = zkch::Repair::kClean});
//   zkch::Outcome outcome = client->Apply(*plan);
//
// Errors are values. InvalidArgument and NotFound: the caller's input is wrong.
// FailedPrecondition: a guard refused. Anything else: the work could not be finished.
#pragma once

#include <memory>

#include "zkch/check/doctor.h"
#include "zkch/check/orphans.h"
#include "zkch/cluster/scan.h"
#include "zkch/cluster/usage.h"
#include "zkch/config/inventory.h"
#include "zkch/keeper/connection.h"
#include "zkch/keeper/dump.h"
#include "zkch/keeper/offline.h"
#include "zkch/repair/executor.h"
#include "zkch/repair/planner.h"

namespace zkch {

std::string_view Version();

// Where the tree is. Exactly one of `server` and `from` is set.
struct Source {
  std::string server;  // HOST[:PORT][,...][/chroot]
  std::string from;    // A dump. It can be checked and planned on, but not changed.

  // The longest wait for a connection, and for the next reply.
  absl::Duration timeout = absl::Seconds(10);

  // As in ConnectOptions.
  Reader reader = Reader::kAutomatic;
  double max_rate = 0;
  std::function<void(const std::string& note)> on_note;
  std::string identity;
  TlsOptions tls;

  OfflineOptions offline;  // For a data directory in `from`.
};

struct Diagnosis {
  Report report;
  Cluster cluster;  // What the report rests on, with the details that the checks needed.
};

// Owns one connection, or one loaded dump. Thread-safe; calls on one client share its connection.
// Only Apply, Resume and Undo write.
class Client {
 public:
  static absl::StatusOr<Client> Open(const Source& source, const Control& control = {});

  // Valid as long as the client.
  TreeReader& tree() const { return *tree_; }

  // Also fails, with Unavailable, if there is nothing of ClickHouse's in the tree.
  absl::StatusOr<Cluster> Scan(const ScanOptions& scan = {}, const Control& control = {}) const;

  absl::StatusOr<Report> FindOrphans(const CheckOptions& check = {}, const ScanOptions& scan = {},
                                     const Control& control = {}) const;

  // The leftovers, and all else that is stuck or about to be.
  absl::StatusOr<Diagnosis> Diagnose(const CheckOptions& check = {}, const ScanOptions& scan = {},
                                     const Control& control = {}) const;

  // Scans until none of the hosts shows a sign of life, or `patience` is over, and says which.
  absl::StatusOr<bool> AwaitSilence(const Request& request, absl::Duration patience,
                                    const Control& control = {}) const;

  // As the functions of the same names in repair/. Given several servers, these also refuse if the
  // servers disagree.
  absl::StatusOr<Plan> MakePlan(const Request& request, const Control& control = {}) const;
  absl::StatusOr<Plan> PlanResume(const std::string& journal, const Control& control = {}) const;
  absl::StatusOr<Plan> PlanUndo(const std::string& journal, const Control& control = {}) const;
  Outcome Apply(const Plan& plan, const RunOptions& options = {}) const;
  Outcome Resume(const std::string& journal, const RunOptions& options = {}) const;
  Outcome Undo(const std::string& journal, const RunOptions& options = {}) const;

 private:
  Client(std::unique_ptr<TreeWriter> tree, std::optional<ConnectOptions> live)
      : tree_(std::move(tree)), live_(std::move(live)) {}

  absl::StatusOr<Plan> WithMembersCompared(absl::StatusOr<Plan> plan) const;
  Outcome Run(const absl::StatusOr<Plan>& plan, const std::function<Outcome()>& run) const;

  std::unique_ptr<TreeWriter> tree_;
  std::optional<ConnectOptions> live_;
};

}  // namespace zkch
