#include <algorithm>
#include <filesystem>

#include "base/file.h"
#include "base/status.h"
#include "base/text.h"
#include "check/ownership.h"
#include "check/tree_owners.h"
#include "keeper/patience.h"
#include "repair/journal.h"
#include "repair/runner.h"
#include "zkch/service.h"

namespace zkch {
namespace {

// Journals can be large, so their start decides which are read. It has the plan's request.
absl::StatusOr<bool> MayBeDropOf(const std::string& path, const ServerName& host) {
  ZKCH_ASSIGN_OR_RETURN(File file, File::OpenToRead(path));
  std::string start(size_t{64} << 10, '\0');
  ZKCH_ASSIGN_OR_RETURN(const size_t size, file.Read(start.data(), start.size()));
  start = Lower(std::string_view(start).substr(0, std::min(size, start.find('\n'))));
  return start.starts_with(R"({"zkch_journal")") &&
         start.find(R"("command": "drop-host")") != std::string::npos &&
         start.find(Lower(host.host)) != std::string::npos;
}

// Sorted by name, which in the default place is by age.
absl::StatusOr<Names> FilesAmongJournals(const std::string& given) {
  std::filesystem::path directory = given;
  if (given.empty()) {
    ZKCH_ASSIGN_OR_RETURN(directory, StateDirectory());
  }
  Names files;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(directory, error)) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  if (error && !(given.empty() && error == std::errc::no_such_file_or_directory)) {
    return BadInput("cannot list the journals in {}: {}", directory.string(),
                    Lower(error.message()));
  }
  std::ranges::sort(files);
  return files;
}

// kInterrupted, kDone or kUnknown, going by the journals alone.
absl::StatusOr<HostRemoval> RemovalInJournals(const Client& client, const ServerName& host,
                                              const std::string& directory,
                                              const Control& control) {
  const auto is_host = [&](const ServerName& name) {
    return EqualsIgnoreCase(name.host, host.host) &&
           (!name.port || !host.port || name.port == host.port);
  };
  ZKCH_ASSIGN_OR_RETURN(const Names files, FilesAmongJournals(directory));
  HostRemoval removal;
  for (const std::string& file : files) {
    ZKCH_RETURN_IF_ERROR(control.Check());
    ZKCH_ASSIGN_OR_RETURN(const bool candidate, MayBeDropOf(file, host));
    if (!candidate) continue;
    absl::StatusOr<JournalContents> read = ReadJournal(file, /*with_nodes=*/false);
    if (read.status().GetPayload(kJournalNotBegun)) continue;
    ZKCH_ASSIGN_OR_RETURN(const JournalContents run, std::move(read));
    if (run.undo_begun || std::ranges::none_of(run.plan.request.hosts, is_host)) continue;
    ZKCH_ASSIGN_OR_RETURN(const auto foreign, CheckEnsemble(client.tree(), run.plan));
    if (foreign) continue;
    removal = {RemovalState::kDone, file};
    if (run.done.size() == run.plan.actions.size()) continue;
    // Another run may have finished its work.
    for (const Action& action : run.plan.actions) {
      if (action.type == Action::Type::kMarkFinished) continue;
      ZKCH_ASSIGN_OR_RETURN(const bool gone, IsGone(client.tree(), action));
      if (gone) continue;
      ZKCH_ASSIGN_OR_RETURN(const Plan rest, client.PlanResume(file, control));
      if (!rest.actions.empty()) return HostRemoval{RemovalState::kInterrupted, file};
      break;
    }
  }
  return removal;
}

}  // namespace

std::string_view ToString(RemovalState state) {
  constexpr std::string_view kNames[] = {"alive", "pending", "interrupted", "done", "unknown"};
  return kNames[static_cast<size_t>(state)];
}

absl::StatusOr<HostRemoval> CheckHostRemoval(const Client& client, const Request& request,
                                             const std::string& journal_directory,
                                             const Control& control) {
  return Interruptible(control, [&]() -> absl::StatusOr<HostRemoval> {
    if (request.repair != Repair::kDropHost || request.hosts.size() != 1)
      return BadInput("the request must be a drop-host of one host");
    const ServerName& host = request.hosts.front();
    ZKCH_ASSIGN_OR_RETURN(const Cluster cluster, client.Scan(request.scan, control));
    const Servers servers(cluster, request.check.evidence.aliases);
    if (std::ranges::any_of(servers.all(),
                            [&](const Server& one) { return one.alive() && one.Matches(host); })) {
      return HostRemoval{RemovalState::kAlive};
    }
    ZKCH_RETURN_IF_ERROR(Report{.gaps = cluster.gaps}.status());
    const absl::Status known =
        OtherTreesName(cluster, host) ? absl::OkStatus() : RequireServer(servers, host);
    bool passed_over = false;
    if (known.ok()) {
      ZKCH_ASSIGN_OR_RETURN(const Plan plan, client.MakePlan(request, control));
      if (!plan.actions.empty() || !plan.status().ok()) return HostRemoval{RemovalState::kPending};
      ZKCH_RETURN_IF_ERROR(Report{.gaps = plan.gaps}.status());
      passed_over = !plan.skipped.empty();
    }
    // A replica that a run has begun to remove names no host, so no new plan has it.
    ZKCH_ASSIGN_OR_RETURN(HostRemoval removal,
                          RemovalInJournals(client, host, journal_directory, control));
    if (removal.state == RemovalState::kInterrupted) return removal;
    if (passed_over) return HostRemoval{RemovalState::kPending};
    if (known.ok()) removal.state = RemovalState::kDone;
    if (removal.state == RemovalState::kUnknown) removal.hint = Message(known);
    return removal;
  });
}

absl::Status SimulateHostStop(const Client& client, const ServerName& host,
                              const Control& control) {
  return Interruptible(control, [&]() -> absl::Status {
    MemoryTree* const tree = client.memory_tree();
    if (tree == nullptr)
      return BadInput("a host can only be stopped in a dump opened as --writable");
    ZKCH_ASSIGN_OR_RETURN(const Cluster cluster, client.Scan({}, control));
    const Servers servers(cluster);
    ZKCH_RETURN_IF_ERROR(RequireServer(servers, host));
    std::map<int64_t, Names> own;
    std::set<int64_t> of_others;
    for (const Server& server : servers.all()) {
      if (!server.may_be.empty()) continue;  // Its signs of life are another's.
      for (const std::string& path : server.signs_of_life) {
        ZKCH_ASSIGN_OR_RETURN(const Node node, tree->ReadOne(path));
        if (server.Matches(host)) {
          own[node.stat.ephemeral_owner].push_back(path);
        } else {
          of_others.insert(node.stat.ephemeral_owner);
        }
      }
    }
    for (const auto& [session, paths] : own) {
      // In a tree that was made by hand, hosts may share a session.
      for (const std::string& path : paths)
        tree->CommitAs(session, Transaction().Remove(path, kAnyVersion));
      if (!of_others.contains(session)) tree->ExpireSession(session);
    }
    return absl::OkStatus();
  });
}

}  // namespace zkch
