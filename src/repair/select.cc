#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "check/leftovers.h"
#include "check/tree_owners.h"
#include "repair/action_kind.h"
#include "repair/like_hosts.h"
#include "repair/select_fixes.h"
#include "repair/select_trees.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

Targets SelectOrphans(const Ownership& ownership, Plan& plan) {
  const Cluster& cluster = ownership.cluster();
  Targets targets;
  size_t suspects = 0;
  const Leftovers leftovers = FindLeftovers(ownership);
  for (const Finding& finding : leftovers.findings) {
    if (!ownership.options().Covers(finding.path)) continue;
    if (const auto held = leftovers.obstacles.find(finding.path);
        held != leftovers.obstacles.end()) {
      plan.skipped.push_back(held->second);
    } else if (finding.verdict == Verdict::kSuspect) {
      ++suspects;
    }
    if (finding.verdict != Verdict::kOrphan) continue;
    const auto takes_it = [&](Action::Type type) {
      return KindOf(type).SelectOrphan(cluster, finding, targets);
    };
    if (std::ranges::any_of(AllActionTypes(), takes_it)) continue;
    plan.skipped.push_back(MakeRefusal(refusal::kNotRecognised, finding.path,
                                       "zkch has no way to remove a " + finding.kind + "."));
  }
  TakeTreesWithTheirLastEntries(ownership, targets);
  if (suspects > 0) {
    plan.notes.push_back(
        fmt::format("Left alone for lack of evidence: {}. zkch-orphans lists them.",
                    Count(suspects, "suspect")));
  }
  return targets;
}

absl::Status SelectNamed(const Cluster& cluster, const std::string& path,
                         const std::optional<Node>& node, Targets& targets, Plan& plan) {
  const bool wants_replica = plan.request.repair == Repair::kDropReplica;
  const Table* table = cluster.FindTable(path);
  const Database* database = cluster.FindDatabase(path);
  if (cluster.FindReplica(path) != nullptr || cluster.FindDatabaseReplica(path) != nullptr) {
    if (!wants_replica) return BadInput("{} is a replica; drop-replica removes one", path);
    targets.Add(cluster.FindReplica(path) != nullptr ? Action::Type::kDropReplica
                                                     : Action::Type::kDropDatabaseReplica,
                path);
  } else if (table != nullptr || database != nullptr) {
    if (wants_replica) {
      return BadInput("{0} is not a replica; its replicas are below {0}/replicas", path);
    }
    if (table != nullptr) targets.AddWhole(*table);
    if (database != nullptr) targets.AddWhole(*database);
  } else if (BlockOnGap(cluster, wants_replica ? OwnerPath(path) : path, plan)) {
    return absl::OkStatus();
  } else if (!node) {
    return Error(absl::StatusCode::kNotFound, "{} does not exist", path);
  } else if (!wants_replica && node->stat.num_children == 0) {
    targets.Add(Action::Type::kRemoveEmptyNode, path);
  } else {
    plan.refusals.push_back(MakeRefusal(
        refusal::kNotRecognised, path,
        fmt::format("It is not shaped like a {}, and zkch removes only what it recognises.",
                    wants_replica ? "replica of a table or database" : "table")));
  }
  return absl::OkStatus();
}

absl::StatusOr<Targets> SelectHosts(const Ownership& ownership, Plan& plan) {
  const Cluster& cluster = ownership.cluster();
  std::set<const Server*> servers;
  for (const ServerName& name : plan.request.hosts) {
    if (plan.blockers.empty() && !OtherTreesName(cluster, name))
      ZKCH_RETURN_IF_ERROR(RequireServer(ownership.servers(), name));
    for (const Server& server : ownership.servers().all()) {
      if (server.Matches(name)) servers.insert(&server);
    }
  }

  Targets targets;
  size_t active = 0;
  const auto add_replica = [&](Action::Type type, const auto& replica) {
    const std::optional<ServerName> address = AddressOf(replica);
    if (!servers.contains(ownership.servers().Of(replica))) return;
    if (!ownership.options().Covers(replica.path)) return;
    const auto names_it = [&](const ServerName& name) {
      return address && NamesServer(name, *address, ownership.options().evidence.aliases);
    };
    if (replica.active) {
      ++active;
    } else if (std::ranges::any_of(plan.request.hosts, names_it)) {
      targets.Add(type, replica.path);
    } else {
      plan.skipped.push_back(MakeRefusal(
          refusal::kUncertainOwner, replica.path,
          address ? FormatMessage("It was last used by {}, which only shares a server UUID with "
                                  "this host. If they are one server, add --host-alias.",
                                  ToString(*address))
                  : "This host may have created it, but it names no host and may have moved. If "
                    "no server has it, remove it with drop-replica."));
    }
  };
  for (const Table& table : cluster.tables) {
    for (const Replica& replica : table.replicas) add_replica(Action::Type::kDropReplica, replica);
  }
  for (const Database& database : cluster.databases) {
    for (const DatabaseReplica& replica : database.replicas)
      add_replica(Action::Type::kDropDatabaseReplica, replica);
  }
  if (active > 0) {
    plan.notes.push_back(fmt::format("Left alone because active: {}.", Count(active, "replica")));
  }

  ReportLeftUnderLikeNames(ownership, servers, plan);
  SelectEntriesOfHosts(ownership, servers, targets, plan);

  const auto removed = [&](const Replica* replica) { return !targets.Keeps(replica->path); };
  const auto gone = [&](const Replica* replica) {
    return ownership.StatedGone(ownership.servers().Of(*replica));
  };
  std::map<std::string_view, uint64_t> kept_locks;
  for (const ZeroCopyLock& lock : cluster.idle_locks) {
    const ReplicaList holders = ownership.Holders(lock);
    if (holders.empty() || !std::ranges::all_of(holders, removed)) continue;
    if (std::ranges::all_of(holders, gone)) {
      targets.Add(Action::Type::kRemoveLocks, lock.path);
    } else {
      ++kept_locks[ParentPath(ParentPath(ParentPath(lock.path)))];
    }
  }
  for (const auto& [directory, count] : kept_locks) {
    plan.skipped.push_back(MakeRefusal(
        refusal::kLockInUse, directory,
        fmt::format("Kept below this node: {}. The server is alive, and its detached tables or "
                    "backups may still use the objects.",
                    Count(count, "zero-copy lock"))));
  }

  const auto is_named = [&](const std::string& host) {
    const Server* server = ownership.servers().OfTaskHost(host);
    return servers.contains(server) && ownership.StatedGone(server);
  };
  for (const DdlQueue& queue : cluster.queues) {
    for (const DdlTask& task : queue.tasks) {
      const std::vector<std::string> owed = task.OwedBy();
      if (queue.database_log || !ownership.options().Covers(task.path)) continue;
      if (std::ranges::none_of(owed, is_named)) continue;
      if (!task.understood()) {
        plan.skipped.push_back(
            MakeRefusal(refusal::kNotUnderstood, task.path, "Its format is not understood."));
      } else if (std::ranges::all_of(owed, is_named)) {
        targets.AddTask(task);
      } else {
        plan.skipped.push_back(
            MakeRefusal(refusal::kOwedByOthers, task.path, "Other hosts still owe it."));
      }
    }
  }
  return targets;
}

// A create with its parents is one edit for each node that is missing.
absl::StatusOr<Targets> SelectEdit(const Request& request, const NodesByPath& named) {
  const std::string& path = request.targets.at(0);
  if (request.repair != Repair::kCreate && !named.at(path)) {
    return Error(absl::StatusCode::kNotFound, "{} does not exist", path);
  }
  Targets targets;
  targets.Add(Action::Type::kEdit, path);
  if (request.repair != Repair::kCreate) return targets;
  if (!request.recursive && !named.at(std::string(ParentPath(path)))) {
    return Error(absl::StatusCode::kNotFound, "{} does not exist; --parents creates it too",
                 ParentPath(path));
  }
  for (const auto& [above, node] : named) {
    if (!node) targets.Add(Action::Type::kEdit, above);
  }
  return targets;
}

}  // namespace

absl::StatusOr<Targets> SelectTargets(const Ownership& ownership, const NodesByPath& named,
                                      Plan& plan) {
  const Request& request = plan.request;
  const Cluster& cluster = ownership.cluster();
  switch (request.repair) {
    case Repair::kClean:
    case Repair::kDropHost:
      for (const Gap& gap : cluster.gaps) {
        if (gap.may_hide_life) plan.blockers.push_back(gap);
        if (!gap.may_hide_life && ownership.options().Covers(gap.path)) plan.gaps.push_back(gap);
      }
      if (request.repair == Repair::kClean) return SelectOrphans(ownership, plan);
      return SelectHosts(ownership, plan);
    case Repair::kRemoveTasks:
    case Repair::kMarkFinished:
      return SelectTasks(ownership, plan);
    case Repair::kRemoveQueueEntries:
      return SelectEntries(ownership, plan);
    case Repair::kFix:
      return SelectFixes(ownership, plan);
    case Repair::kSet:
    case Repair::kCreate:
    case Repair::kRemove:
      return SelectEdit(request, named);
    case Repair::kRestore:
      return BadInput("a restore picks its nodes from its source");
    case Repair::kDropReplica:
    case Repair::kDropTable:
      break;
  }
  Targets targets;
  for (const std::string& path : request.targets) {
    ZKCH_RETURN_IF_ERROR(SelectNamed(cluster, path, named.at(path), targets, plan));
  }
  return targets;
}

}  // namespace zkch
