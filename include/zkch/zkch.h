// The front door of the library.
//
//   absl::StatusOr<zkch::Client> client = zkch::Client::Open({.server = "keeper-1:9181"});
//   absl::StatusOr<zkch::Report> report = client->FindOrphans();
//   absl::StatusOr<zkch::Plan> plan = client->MakePlan({.repair = zkch::Repair::kClean});
//   zkch::Outcome outcome = client->Apply(*plan);
//
// These hold for every header, unless it says otherwise:
// - Errors are values. InvalidArgument and NotFound: the caller's input is wrong.
//   FailedPrecondition: a guard refused. Anything else: the work could not be finished.
// - A function that returns a status lets no exception out. One that returns a plain value, and the
//   methods of a tree, can only run out of memory, as the standard library does.
// - Structs are plain values that own their contents. Arguments are not kept after a call,
//   except that a client keeps its source's callbacks.
// - Free functions are thread-safe, and a failed one has changed nothing.
// - Nothing prints, exits or touches signals.
#pragma once

#include <memory>

#include "zkch/ask/ask.h"
#include "zkch/ask/saved.h"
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
#include "zkch/repair/selftest.h"
#include "zkch/report/ensemble.h"
#include "zkch/report/findings.h"
#include "zkch/report/plan.h"
#include "zkch/report/selftest.h"

namespace zkch {

// MAJOR.MINOR.PATCH
std::string_view Version();

// Where the tree is. One of `server`, `from` and `config` is set, or the last two.
struct Source {
  std::string server;  // HOST[:PORT][,...][/chroot]
  // A dump or a ZooKeeper data directory. It can be checked and planned on, but not changed.
  std::string from;
  // ClickHouse's configuration file. Beside `from` it only gives macros, clusters and the DDL path.
  std::string config;
  std::string keeper;  // One of its auxiliary ensembles, instead of the main one.

  // Its `identity` and `tls` override the configuration's. Its `on_note` also hears the
  // configuration's warnings, and what `offline` has no callback for.
  ConnectOptions connection;
  OfflineOptions offline;

  // With `urls`, every call that judges also asks these ClickHouse servers.
  AskOptions clickhouse;

  // With `from`: repairs change the copy in memory, for tests. The file is never written.
  bool writable = false;
};

struct Diagnosis {
  Report report;
  Cluster cluster;         // What the report rests on, with the details that the checks needed.
  CheckOptions options;    // Those that were given, with the servers' answers.
  EnsembleState ensemble;  // No members, if the source is a file.
};

// The request of a restore, with the parts that the ClickHouse servers have now. Its plan then says
// whether the source is behind them. Client::MakePlan does this itself.
absl::StatusOr<Request> WithServersParts(const AskOptions& clickhouse, Request request,
                                         const Control& control = {});

// Asks the members that the source's `server` or `config` names, as AskEnsemble does, and judges
// their answers. It needs no quorum. InvalidArgument for a source that is a file.
absl::StatusOr<EnsembleView> ViewEnsemble(const Source& source, const Control& control = {});

// Owns one connection, or one loaded dump. Thread-safe; calls on one client share its connection.
// Only Apply, Resume, Undo and Selftest write; `const` says only that threads may share it. After
// any failure it stays usable, and connects again by itself. No call may be running when it is
// moved or destroyed; a moved-from client may only be destroyed.
class Client {
 public:
  // Unavailable, with each server's reason, if none answers.
  static absl::StatusOr<Client> Open(const Source& source, const Control& control = {});

  // Valid as long as the client.
  TreeReader& tree() const { return *tree_; }
  const std::optional<ServerConfig>& config() const { return config_; }
  // Whether the tree is a server's, and not one in memory.
  bool connected() const { return live_.has_value(); }
  // The tree of a writable source, for a test to change at will. Otherwise null.
  MemoryTree* memory_tree() const { return memory_tree_; }

  // A path as a person typed it, with the configuration's macros expanded. One that exists with its
  // braces is taken as written; InvalidArgument if both forms exist. No other method expands
  // macros.
  absl::StatusOr<std::string> ExpandPath(const std::string& path) const;

  // Also fails, with Unavailable, if there is nothing of ClickHouse's in the tree.
  absl::StatusOr<Cluster> Scan(const ScanOptions& scan = {}, const Control& control = {}) const;
  // For where an empty tree is to be expected, as before a new cluster's first CREATE.
  absl::StatusOr<Cluster> ScanEvenIfEmpty(const ScanOptions& scan = {},
                                          const Control& control = {}) const;
  // Enough for the views of the tables that `name` means (see SelectTables). Given the path of a
  // table it reads nothing else, so the result says nothing of servers or other tables.
  absl::StatusOr<Cluster> ScanTable(std::string_view name, const ScanOptions& scan = {},
                                    const Control& control = {}) const;

  const AskOptions& clickhouse() const { return clickhouse_; }
  // `check` with the servers' answers, in place of those of an earlier asking. Unchanged if the
  // source names no ClickHouse URL. The methods below do this themselves.
  absl::StatusOr<CheckOptions> WithAnswers(const Cluster& cluster, CheckOptions check,
                                           const Questions& questions = {},
                                           const Control& control = {}) const;
  // Asks the servers all that the doctor and the retention advice use, and saves it.
  absl::StatusOr<SavedAnswers> SaveAnswers(const std::string& directory,
                                           const std::vector<HostAlias>& aliases = {},
                                           const ScanOptions& scan = {},
                                           const Control& control = {}) const;

  // Each of these scans anew. What could not be read, and evidence that the tree contradicts, are
  // part of the result: see Report::status().
  absl::StatusOr<Report> FindOrphans(const CheckOptions& check = {}, const ScanOptions& scan = {},
                                     const Control& control = {}) const;

  // The leftovers, and all else that is stuck or about to be.
  absl::StatusOr<Diagnosis> Diagnose(const CheckOptions& check = {}, const ScanOptions& scan = {},
                                     const Control& control = {}) const;

  // The same in memory that follows the largest table, as the tools do it. The details of each
  // table are dropped once it is checked, so do not count on them in the result's cluster. Of a
  // queue longer than CheckOptions::max_entries it checks a part, and says so in Report::unseen.
  absl::StatusOr<Diagnosis> DiagnoseByTable(const CheckOptions& check = {},
                                            const ScanOptions& scan = {},
                                            const Control& control = {}) const;

  // As the function of the same name.
  absl::StatusOr<EnsembleView> ViewEnsemble(const Control& control = {}) const;

  // Scans until none of the hosts shows a sign of life, or `patience` is over, and says which.
  // Fails as MakePlan does for a host that the tree does not name.
  absl::StatusOr<bool> AwaitSilence(const Request& request, absl::Duration patience,
                                    const Control& control = {}) const;

  // As the functions of the same names in repair/. Given several servers, these also refuse if the
  // servers disagree.
  absl::StatusOr<Plan> MakePlan(const Request& request, const Control& control = {}) const;
  absl::StatusOr<Plan> PlanResume(const std::string& journal, const Control& control = {}) const;
  absl::StatusOr<Plan> PlanUndo(const std::string& journal, const Control& control = {},
                                const UndoScope& scope = {}) const;
  Outcome Apply(const Plan& plan, const RunOptions& options = {}) const;
  Outcome Resume(const std::string& journal, const RunOptions& options = {}) const;
  Outcome Undo(const std::string& journal, const RunOptions& options = {},
               const UndoScope& scope = {}) const;

  // RunSelftest on this client's servers.
  absl::StatusOr<SelftestReport> Selftest(const SelftestOptions& options = {},
                                          const Control& control = {}) const;

 private:
  struct Live {
    EnsembleAddress address;
    ConnectOptions options;
  };

  Client(std::unique_ptr<TreeWriter> tree, std::optional<Live> live,
         std::optional<ServerConfig> config, AskOptions clickhouse)
      : tree_(std::move(tree)),
        live_(std::move(live)),
        config_(std::move(config)),
        clickhouse_(std::move(clickhouse)) {}

  absl::StatusOr<Diagnosis> Examine(const CheckOptions& check, const ScanOptions& scan,
                                    bool keep_details, const Control& control) const;

  // In asking.cc.
  absl::StatusOr<CheckOptions> WithAnswersForDoctor(const Cluster& cluster, CheckOptions check,
                                                    const Control& control) const;
  absl::StatusOr<Request> WithAnswers(Request request, const Control& control) const;
  absl::StatusOr<std::vector<ServerAnswers>> AnswersForRun(const Plan& plan,
                                                           const Control& control) const;
  Outcome RunWithAnswers(const Plan& plan, RunOptions options,
                         const std::function<Outcome(const RunOptions&)>& run) const;

  // With what the caller left open taken from the configuration.
  CheckOptions Configured(CheckOptions check) const;
  absl::StatusOr<Request> Configured(Request request) const;

  absl::StatusOr<Plan> WithMembersCompared(absl::StatusOr<Plan> plan, const Control& control) const;
  Outcome Run(const Plan& plan, const Control& control, const std::function<Outcome()>& run) const;

  std::unique_ptr<TreeWriter> tree_;
  std::optional<Live> live_;
  std::optional<ServerConfig> config_;
  AskOptions clickhouse_;
  MemoryTree* memory_tree_ = nullptr;
};

}  // namespace zkch
