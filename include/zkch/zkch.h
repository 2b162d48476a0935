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
#include "zkch/config/server_config.h"
#include "zkch/keeper/connection.h"
#include "zkch/keeper/dump.h"
#include "zkch/keeper/offline.h"
#include "zkch/repair/executor.h"
#include "zkch/repair/planner.h"

namespace zkch {

std::string_view Version();

// Where the tree is. One of `server`, `from` and `config` is set, or the last two.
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

  // ClickHouse's configuration file, and the auxiliary ensemble to take from it, if any. `identity`
  // and `tls` override it. Beside `from` it only gives macros, clusters and the DDL path.
  std::string config;
  std::string keeper;
};

// How Client::Open connects. `config` is what `source.config` holds, if that is set.
absl::StatusOr<ConnectOptions> ConnectOptionsOf(const Source& source,
                                                const std::optional<ServerConfig>& config);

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
  const std::optional<ServerConfig>& config() const { return config_; }

  // A path as a person typed it, with the configuration's macros expanded. One that exists with its
  // braces is taken as written; InvalidArgument if both forms exist. No other method expands
  // macros.
  absl::StatusOr<std::string> ExpandPath(const std::string& path) const;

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
  Client(std::unique_ptr<TreeWriter> tree, std::optional<ConnectOptions> live,
         std::optional<ServerConfig> config)
      : tree_(std::move(tree)), live_(std::move(live)), config_(std::move(config)) {}

  // With what the caller left open taken from the configuration.
  CheckOptions Configured(CheckOptions check) const;
  absl::StatusOr<Request> Configured(Request request) const;

  absl::StatusOr<Plan> WithMembersCompared(absl::StatusOr<Plan> plan) const;
  Outcome Run(const absl::StatusOr<Plan>& plan, const std::function<Outcome()>& run) const;

  std::unique_ptr<TreeWriter> tree_;
  std::optional<ConnectOptions> live_;
  std::optional<ServerConfig> config_;
};

}  // namespace zkch
