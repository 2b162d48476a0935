// Guards for replicas, and for the tables and databases that go with their last one.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/coverage.h"
#include "check/obstacles.h"
#include "check/phrases.h"
#include "repair/guards.h"
#include "zkch/keeper/path.h"
#include "zkch/keeper/transaction.h"

namespace zkch {
namespace {

Premise SameVersion(std::string path, const NodeStat& stat) {
  return {std::move(path), stat.czxid, stat.version};
}

Premise SameNode(std::string path, const NodeStat& stat) {
  return {std::move(path), stat.czxid, kAnyVersion};
}

template <typename Owner>
auto TargetsIn(const Owner& owner, const PathSet& paths) {
  std::vector<const typename decltype(owner.replicas)::value_type*> found;
  for (const auto& replica : owner.replicas) {
    if (paths.contains(replica.path)) found.push_back(&replica);
  }
  return found;
}

class ReplicaGuard {
 public:
  ReplicaGuard(const Judge& judge, const Targets& targets, Plan& plan)
      : judge_(judge), cluster_(judge.cluster()), targets_(targets), plan_(plan) {}

  void Run() {
    for (const Table& table : cluster_.tables) GuardTable(table);
    for (const Database& database : cluster_.databases) GuardDatabase(database);
    std::ranges::move(UnmetNeeds(needs_, plan_), std::back_inserter(plan_.refusals));
  }

 private:
  void Refuse(const std::string& path, std::string reason) {
    plan_.refusals.push_back({path, std::move(reason)});
  }

  // Returns false if nothing can waive the objection.
  bool GuardOwner(const std::string& unit, bool active, const char* sign, const Server* server,
                  const std::optional<ServerName>& address, Action& action) {
    const std::string owner = address ? ToString(*address) : "its server";
    if (active) {
      Refuse(action.path, fmt::format("It is active on {}: {}/{} exists. No waiver covers that.",
                                      owner, action.path, sign));
      return false;
    }
    if (BlockOnHiddenLife(cluster_, plan_)) return false;
    const Ruling* listed = judge_.claims().Find(action.path);
    if (listed != nullptr && listed->verdict == Verdict::kOwned) {
      Refuse(action.path, listed->reason + " Drop it there instead.");
      return false;
    }
    if (server == nullptr) return true;
    action.details.push_back(
        fmt::format("{} {}, {}.", address ? "It belongs to" : "It names no host, and may belong to",
                    address ? owner : server->label(),
                    !server->alive()         ? judge_.LastSeen(*server)
                    : server->may_be.empty() ? "which is alive"
                                             : "which may be the live server " + server->may_be));
    if (listed != nullptr && listed->cleared) {
      action.details.push_back(listed->reason);
    } else if (server->alive()) {
      needs_.push_back({Risk::kOwnerAlive, unit, action.path,
                        fmt::format("{} ({}), so the table is probably detached or waiting "
                                    "to be dropped there. A delayed drop would later remove the "
                                    "next replica created at this path.",
                                    Judge::Aliveness(*server), server->signs_of_life.front())});
    }
    return true;
  }

  // Whether the owner holds nothing that would be removed without being recognised.
  template <typename Owner>
  bool GuardShape(const Owner& owner) {
    return GuardObstacle(FindOwnerObstacle(cluster_, owner.path, owner.foreign_children));
  }

  bool GuardObstacle(const std::optional<Refusal>& obstacle) {
    if (obstacle) plan_.refusals.push_back(*obstacle);
    return !obstacle;
  }

  void GuardTable(const Table& table) {
    const ReplicaList removed = TargetsIn(table, targets_.replicas);
    const size_t fenced = TargetsIn(table, targets_.fenced).size();
    if (removed.empty() && !targets_.remains.contains(table.path)) return;
    if (BlockOnGap(cluster_, table.path, plan_)) return;
    if (table.being_dropped) {
      return Refuse(table.path,
                    fmt::format("It is being dropped: a live session holds {}/dropped/lock. "
                                "If that was a killed zkch, resume its journal.",
                                table.path));
    }
    const Coverage coverage = CoverageWithout(judge_, table, removed);
    for (const Replica* replica : removed) GuardReplica(table, *replica, coverage);
    if (removed.size() + fenced < table.replicas.size() || !GuardShape(table)) return;

    Action action{Action::Type::kDropTable, table.path, table.stat.czxid};
    action.judged_zxid = table.stat.pzxid;
    action.summary =
        table.replicas.empty()
            ? "Remove the remains of a table."
            : fmt::format("Remove {}, which goes with its last replica.", TableLabel(table));
    uint64_t locks = 0;
    for (const std::string& key : {table.shared_id, table.path}) {
      const auto found = cluster_.lock_counts.find(key);
      if (found != cluster_.lock_counts.end()) locks += found->second;
    }
    if (locks > 0) {
      needs_.push_back({Risk::kZeroCopy, table.path, table.path,
                        fmt::format("The table has {}. A server that later drops its copy finds no "
                                    "table here, and deletes the shared objects without asking "
                                    "who else uses them.",
                                    Count(locks, "zero-copy lock"))});
    }
    for (const Gap& gap : cluster_.lock_search_gaps.value_or(std::vector<Gap>())) {
      const std::string unseen =
          fmt::format("Zero-copy locks could not be looked for in {}: {}.", gap.path, gap.reason);
      if (gap.path.find("/zero_copy") != std::string::npos) {
        needs_.push_back({Risk::kZeroCopy, table.path, table.path, unseen});
      } else if (std::ranges::count(plan_.notes, unseen) == 0) {
        plan_.notes.push_back(unseen);
      }
    }
    plan_.actions.push_back(std::move(action));
  }

  void GuardReplica(const Table& table, const Replica& replica, const Coverage& coverage) {
    Action action{Action::Type::kDropReplica, replica.path, replica.stat.czxid};
    action.summary = fmt::format("Remove {}replica {} of {}, with {}.",
                                 replica.half_dropped() ? "the half-dropped " : "", replica.name,
                                 TableLabel(table), Count(replica.parts->size(), "part"));
    if (!replica.half_dropped() &&
        !GuardOwner(table.path, replica.active, "is_active", judge_.servers().Of(replica),
                    AddressOf(replica), action)) {
      return;
    }
    if (!GuardObstacle(FindObstacle(cluster_, replica.path))) return;
    action.judged_zxid = replica.parts_stat ? replica.parts_stat->pzxid : 0;
    action.premises = {SameNode(table.path, table.stat),
                       SameVersion(table.path + "/replicas", *table.replicas_stat)};
    if (replica.host) action.premises.push_back(SameVersion(replica.path + "/host", *replica.host));
    std::vector<std::string> peers;
    for (const Replica* peer : coverage.peers) {
      peers.push_back(peer->name + (peer->active ? "" : " (inactive)"));
      action.premises.push_back(SameNode(peer->path + "/host", *peer->host));
      if (peer->is_lost)
        action.premises.push_back(SameVersion(peer->path + "/is_lost", *peer->is_lost));
    }
    std::vector<std::string_view> lost;
    std::set_intersection(coverage.lost_parts.begin(), coverage.lost_parts.end(),
                          replica.parts->begin(), replica.parts->end(), std::back_inserter(lost));
    const auto listed = absl::MakeSpan(lost).subspan(0, Action::kMaxListedParts);
    action.lost_parts = {listed.begin(), listed.end()};
    action.unlisted_lost_parts = std::ssize(lost) - std::ssize(listed);
    if (!lost.empty()) {
      const std::string parts = fmt::format("{} that no surviving, healthy replica covers: {}.",
                                            Count(lost.size(), "part"), SomeParts(lost, 20));
      action.details.push_back("This gives up " + parts);
      needs_.push_back({Risk::kDataLoss, table.path, replica.path, "It holds " + parts});
    } else if (!peers.empty()) {
      action.details.push_back(fmt::format("Its data survives on {}.", Join(peers)));
    }
    if (coverage.strands_others && replica.host && !replica.lost) {
      const std::string stranded =
          "The replicas that remain are all lost, and will have none to clone from.";
      action.details.push_back(stranded);
      needs_.push_back({Risk::kDataLoss, table.path, replica.path, stranded});
    }
    plan_.actions.push_back(std::move(action));
  }

  void GuardDatabase(const Database& database) {
    const auto removed = TargetsIn(database, targets_.replicas);
    if (removed.empty() && !targets_.remains.contains(database.path)) return;
    if (BlockOnGap(cluster_, database.path, plan_)) return;
    for (const DatabaseReplica* replica : removed) {
      Action action{
          Action::Type::kDropDatabaseReplica,
          replica->path,
          replica->stat.czxid,
          {SameNode(database.path, database.stat), SameVersion(replica->path, replica->stat)}};
      action.summary = fmt::format("Remove replica {} of a Replicated database.", replica->name);
      if (GuardOwner(database.path, replica->active, "active", judge_.servers().Of(*replica),
                     AddressOf(*replica), action) &&
          GuardObstacle(FindObstacle(cluster_, replica->path))) {
        plan_.actions.push_back(std::move(action));
      }
    }
    if (removed.size() < database.replicas.size() || !GuardShape(database)) return;
    Action action{Action::Type::kDropDatabase, database.path, database.stat.czxid};
    action.summary = removed.empty()
                         ? "Remove the remains of a Replicated database."
                         : "Remove the Replicated database, which goes with its last replica.";
    if (database.table_count > 0) {
      needs_.push_back({Risk::kDataLoss, database.path, database.path,
                        fmt::format("The database would go, with the definitions of {}.",
                                    Count(static_cast<uint64_t>(database.table_count), "table"))});
    }
    plan_.actions.push_back(std::move(action));
  }

  const Judge& judge_;
  const Cluster& cluster_;
  const Targets& targets_;
  Plan& plan_;
  std::vector<Need> needs_;
};

}  // namespace

std::vector<DetailRequest> DetailsForGuards(const Judge& judge, const Targets& targets) {
  const Cluster& cluster = judge.cluster();
  std::vector<DetailRequest> requests;
  DetailRequest whole;
  const auto inspect = [&](const std::string& path) {
    if (!cluster.inspections.contains(path)) whole.inspect.push_back(path);
  };
  const auto inspect_owner = [&](const auto& owner) {
    const auto removed = TargetsIn(owner, targets.replicas);
    if (removed.empty() && !targets.remains.contains(owner.path)) return false;
    for (const auto* replica : removed) {
      if (!replica->active) inspect(replica->path);
    }
    const bool goes =
        removed.size() + TargetsIn(owner, targets.fenced).size() == owner.replicas.size();
    if (goes) inspect(owner.path);
    return goes;
  };
  for (const Table& table : cluster.tables) {
    whole.locks_outside_root |= inspect_owner(table) && !cluster.lock_search_gaps;
    const ReplicaList removed = TargetsIn(table, targets.replicas);
    if (removed.empty()) continue;
    if (auto needs = CoverageWithout(judge, table, removed).needs) requests.push_back(*needs);
  }
  for (const Database& database : cluster.databases) inspect_owner(database);
  for (const std::string& path : targets.tasks) {
    if (cluster.FindTask(path) != nullptr) inspect(path);
  }
  if (!whole.inspect.empty() || whole.locks_outside_root) requests.push_back(std::move(whole));
  return requests;
}

void GuardReplicas(const Judge& judge, const Targets& targets, Plan& plan) {
  ReplicaGuard(judge, targets, plan).Run();
}

}  // namespace zkch
