#include "check/replica_steps.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/creating.h"
#include "check/phrases.h"

namespace zkch {
namespace {

// Naming the path is its own evidence, but only an inventory clears a server that is alive.
std::vector<std::string> DropWords(const Ownership& ownership, std::string verb, std::string path) {
  return WithEvidenceButNotGone(ownership.options(), {"zkch", std::move(verb), std::move(path)});
}

// The command that removes some replicas, with the waivers that its guards will ask for.
struct ReplicaRemoval {
  RemedyStep step;
  std::vector<std::string> conditions;  // What the waivers state: "those parts may be given up".
  std::string lost_parts;               // A sentence, or empty.
  bool judged = true;                   // False if the parts have not been read.
};

ReplicaRemoval RemovalOf(const Ownership& ownership, const Table& table,
                         const ReplicaList& replicas, const std::string& path) {
  const Coverage coverage = CoverageWithout(ownership, table, replicas);
  ReplicaRemoval removal{.judged = !coverage.needs};
  std::vector<std::string> words =
      DropWords(ownership, path == table.path ? "drop-table" : "drop-replica", path);
  const auto accept = [&](std::string_view risk, std::string condition) {
    words.insert(words.end(), {"--accept", fmt::format("{}={}", risk, table.path)});
    removal.conditions.push_back(std::move(condition));
  };
  const bool loses = !coverage.lost_parts.empty() || coverage.strands_others;
  if (!coverage.lost_parts.empty()) {
    removal.lost_parts =
        fmt::format("No healthy replica covers {}: {}.", Count(coverage.lost_parts.size(), "part"),
                    SomeParts(coverage.lost_parts, 5));
    accept("data-loss", "the rows that no healthy replica has may be given up");
  } else if (coverage.strands_others) {
    accept("data-loss", "the replicas that are marked lost need not recover");
  }
  const auto owner_alive = [&](const Replica* replica) {
    const Server* server = ownership.servers().Of(*replica);
    return replica->host && server != nullptr && server->alive() &&
           !ownership.VerdictOn(*replica).cleared;
  };
  if (std::ranges::any_of(replicas, owner_alive))
    accept("owner-alive",
           "its server has no such table, attached, detached or waiting to be dropped");
  if (replicas.size() == table.replicas.size() && HasZeroCopyLocks(ownership.cluster(), table)) {
    accept("zero-copy", "no server still has its data in object storage");
  }
  removal.step = ZkchStep(ownership.options(), loses ? Effect::kLosesData : Effect::kChanges,
                          std::move(words), removal.lost_parts);
  return removal;
}

void AddOnce(RemedySteps& steps, RemedyStep step) {
  if (std::ranges::count(steps, step) == 0) steps.push_back(std::move(step));
}

// What a suspect's server decides: it can be started, or asked, or stated gone. Returns the flag
// that states it gone, or nothing if that would be refused.
std::optional<std::pair<std::string, std::string>> AdviseOnServer(
    const Ownership& ownership, const Server* server, const OwnerVerdict& verdict,
    const std::string& replica_name, Finding& finding, Leftovers& out) {
  const auto its_own = [&](const ServerInventory& owner) { return server->Matches(owner.server); };
  std::optional<std::pair<std::string, std::string>> statement;
  if (!verdict.to_settle.empty())
    AddOnce(finding.steps, ManualStep(Effect::kReads, verdict.to_settle));
  if (server == nullptr || server->names.empty()) {
    AddOnce(finding.steps,
            ManualStep(Effect::kReads,
                       fmt::format("Look for a server whose table has the replica name {}.",
                                   replica_name)));
    statement = {"--gone-replica", replica_name};
  } else if (ownership.StatedGone(server) || ownership.cluster().FindGapHidingLife() != nullptr) {
    AddOnce(finding.steps,
            ManualStep(Effect::kReads, "Let zkch read what it could not, or --exclude that."));
  } else if (!server->alive() && !ownership.IsRunning(server)) {
    AddOnce(finding.steps,
            ManualStep(Effect::kChanges,
                       fmt::format("Start {} again, and it catches up by itself. If it is running, "
                                   "check that it can reach Keeper.",
                                   server->label())));
    statement = {"--gone-host", server->label()};
  } else if (std::ranges::none_of(ownership.options().evidence.inventories, its_own)) {
    AddOnce(finding.steps,
            ManualStep(Effect::kReads,
                       fmt::format("Only {0} knows whether it is read-only, detached or dropped "
                                   "there. Let zkch ask with --clickhouse URL, or add --inventory "
                                   "{0}=FILE.",
                                   server->label())));
    out.wanted.insert({finding.path, {"--inventory", server->label()}});
  }
  if (statement) out.wanted.insert({finding.path, *statement});
  return statement;
}

std::string Stating(const std::pair<std::string, std::string>& statement) {
  return statement.first == "--gone-host" ? statement.second + " will never return"
                                          : "no server has a replica named " + statement.second;
}

}  // namespace

void AdviseOnOrphans(const Ownership& ownership, const Table& table, const ReplicaList& orphans,
                     Finding& finding) {
  ReplicaRemoval removal = RemovalOf(ownership, table, orphans, finding.path);
  RemedySteps steps{removal.step};
  std::optional<Alternative> create_if_wanted;
  const Replica& replica = *orphans.front();
  const OwnerVerdict verdict = ownership.VerdictOn(replica);
  if (finding.path != table.path && verdict.cleared) {
    const ReplicaCreation creation = CreationOf(ownership, table, replica);
    if (verdict.reinstalled && creation.complete) {
      Append(steps, creation.steps);
    } else if (!creation.steps.empty() && removal.conditions.empty()) {
      create_if_wanted = {SqlHostOf(ownership, replica) + " should have this table again", steps};
      Append(create_if_wanted->steps, creation.steps);
    }
  }
  if (!removal.conditions.empty()) {
    if (!removal.lost_parts.empty()) {
      finding.evidence.push_back(removal.lost_parts);
      steps.front().text.clear();
      finding.steps = {ManualStep(Effect::kReads,
                                  "Its disk or a backup may still hold those parts. To keep their "
                                  "rows, copy them into `detached` on a live replica, and attach "
                                  "them there.")};
    }
    finding.otherwise = {{Join(removal.conditions, ", and "), std::move(steps)}};
    return;
  }
  finding.steps = std::move(steps);
  if (create_if_wanted) finding.otherwise.push_back(*std::move(create_if_wanted));
  // SYSTEM DROP REPLICA checks neither data nor owners, so it is offered only where all guards
  // pass.
  const std::vector<Server>& servers = ownership.servers().all();
  const auto peer = std::ranges::find(table.replicas, true, &Replica::active);
  const auto any =
      std::ranges::find_if(servers, [&](const Server& s) { return ownership.IsRunning(&s); });
  if (verdict.reinstalled) return;
  std::string host = any != servers.end() ? any->label() : "";
  if (peer != table.replicas.end()) host = SqlHostOf(ownership, *peer);
  Alternative by_sql{"zkch may not write to Keeper"};
  if (host.empty()) by_sql.steps = {ManualStep(Effect::kReads, "On any running server, run:")};
  for (const Replica* orphan : orphans) {
    std::string sql = fmt::format("SYSTEM DROP REPLICA {} FROM ZKPATH {}", SqlString(orphan->name),
                                  SqlString(table.path));
    by_sql.steps.push_back(host.empty() ? ManualStep(Effect::kChanges, std::move(sql))
                                        : SqlStep(Effect::kChanges, host, std::move(sql)));
  }
  finding.otherwise.push_back(std::move(by_sql));
}

void AdviseOnOrphan(const Ownership& ownership, const Database& database,
                    const DatabaseReplica& replica, Finding& finding) {
  // No SQL: the form of SYSTEM DROP DATABASE REPLICA that takes a path does not tell the peers.
  std::vector<std::string> words = DropWords(ownership, "drop-replica", replica.path);
  const Server* server = ownership.servers().Of(replica);
  const OwnerVerdict verdict = ownership.VerdictOn(replica);
  std::vector<std::string> conditions;
  if (server != nullptr && server->alive() && !verdict.cleared) {
    words.insert(words.end(), {"--accept", "owner-alive=" + database.path});
    conditions.emplace_back("its server has no such database, attached or detached");
  }
  if (database.replicas.size() == 1 && database.table_count > 0) {
    words.insert(words.end(), {"--accept", "data-loss=" + database.path});
    conditions.emplace_back("the definitions of its tables may be given up");
  }
  RemedySteps steps{ZkchStep(ownership.options(), Effect::kChanges, std::move(words))};
  if (verdict.reinstalled) Append(steps, CreationOf(ownership, database, replica).steps);
  if (conditions.empty()) {
    finding.steps = std::move(steps);
  } else {
    finding.otherwise = {{Join(conditions, ", and "), std::move(steps)}};
  }
}

void AdviseOnSuspect(const Ownership& ownership, const Table& table, const Replica& replica,
                     Finding& finding, Leftovers& out) {
  const Server* server = ownership.OwnerToAskAbout(replica);
  const OwnerVerdict verdict = ownership.VerdictOn(replica);
  const auto statement = AdviseOnServer(ownership, server, verdict, replica.name, finding, out);
  const bool running = replica.address && ownership.IsRunning(server);
  const std::string host = SqlHostOf(ownership, replica);
  if (running && verdict.to_settle.empty()) {
    finding.otherwise.push_back(
        {fmt::format("{} has it read-only in system.replicas", host),
         {SqlStep(Effect::kChanges, host, "SYSTEM RESTART REPLICA " + SqlNameOf(replica))}});
    finding.otherwise.push_back(
        {fmt::format("it is detached on {}, and wanted there", host),
         {SqlStep(Effect::kChanges, host, "ATTACH TABLE " + SqlNameOf(replica))}});
  }
  if (!statement && !running) return;
  if (FindObstacle(ownership.cluster(), replica.path)) return;
  const ReplicaRemoval removal = RemovalOf(ownership, table, {&replica}, replica.path);
  if (!removal.judged) {
    if (!statement) return;
    finding.otherwise.push_back(
        {Stating(*statement),
         {ZkchStep(ownership.options(), Effect::kReads,
                   WithEvidence(ownership.options(), {"zkch-orphans", table.path, statement->first,
                                                      statement->second}))}});
    return;
  }
  Alternative removing{statement ? Stating(*statement) : host + " was reinstalled", {removal.step}};
  for (const std::string& condition : removal.conditions) removing.when += ", and " + condition;
  if (running && table.active_replicas() > 0)
    Append(removing.steps, CreationOf(ownership, table, replica).steps);
  finding.otherwise.push_back(std::move(removing));
}

void AdviseOnSuspect(const Ownership& ownership, const DatabaseReplica& replica, Finding& finding,
                     Leftovers& out) {
  const auto statement = AdviseOnServer(ownership, ownership.OwnerToAskAbout(replica),
                                        ownership.VerdictOn(replica), replica.name, finding, out);
  if (!statement) return;
  const Database& database = *ownership.cluster().FindDatabase(OwnerPath(replica.path));
  Finding as_orphan;
  AdviseOnOrphan(ownership, database, replica, as_orphan);
  Alternative removing{Stating(*statement), std::move(as_orphan.steps)};
  for (Alternative& conditional : as_orphan.otherwise) {
    removing.when += ", and " + conditional.when;
    removing.steps = std::move(conditional.steps);
  }
  finding.otherwise.push_back(std::move(removing));
}

void AdviseOnOwned(const Ownership& ownership, const OwnerVerdict& claim, const Server* server,
                   Finding& finding) {
  AddOnce(finding.steps, ManualStep(Effect::kReads, "Do not remove it: its server still has it."));
  const InventoryItem& item = *claim.item;
  if (item.state != InventoryItem::State::kDetached || item.table.empty() ||
      !ownership.IsRunning(server) || !server->Matches(claim.inventory->server)) {
    return;
  }
  finding.otherwise.push_back(
      {fmt::format("it is wanted on {}", server->label()),
       {SqlStep(Effect::kChanges, server->label(),
                fmt::format("ATTACH TABLE {}.{}", SqlIdentifier(item.database),
                            SqlIdentifier(item.table)))}});
}

}  // namespace zkch
