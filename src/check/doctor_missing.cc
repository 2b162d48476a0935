// Tables and Replicated databases that a server has and Keeper does not.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "check/restoring.h"
#include "zkch/keeper/path.h"
#include "zkch/model/duration.h"

namespace zkch {
namespace {

using MissingList = std::vector<const MissingReplica*>;

std::string HostOf(const DoctorFindings& findings, const ServerInventory& owner) {
  const Server* only = nullptr;
  for (const Server& server : findings.ownership().servers().all()) {
    if (!server.Matches(owner.server)) continue;
    if (only != nullptr) return ToString(owner.server);
    only = &server;
  }
  return only != nullptr && !owner.server.port ? only->label() : ToString(owner.server);
}

RestoredReplica ToRestore(const DoctorFindings& findings, const MissingReplica& missing) {
  return {HostOf(findings, *missing.owner), missing.item->database, missing.item->table};
}

Finding& AddMissing(DoctorFindings& findings, const std::string& path, const MissingList& here) {
  std::vector<std::string> hosts;
  std::vector<std::string> evidence;
  for (const MissingReplica* missing : here) {
    hosts.push_back(HostOf(findings, *missing->owner));
    const std::optional<uint64_t> rows = missing->item->rows;
    evidence.push_back(
        fmt::format("So says the inventory of {} of {}{}.", hosts.back(),
                    FormatUtc(absl::FromUnixMillis(missing->owner->inventory.taken_ms)),
                    rows ? ", with " + Count(*rows, "row") : ""));
  }
  const InventoryItem& item = *here.front()->item;
  Finding& finding = findings.Add(
      "missing-in-keeper", path, Severity::kCritical, "Tables that Keeper has lost",
      fmt::format("{} {} the table {}.{}, but Keeper has no replica for it, so it is read-only "
                  "there.",
                  JoinSome(hosts), hosts.size() == 1 ? "has" : "have", item.database, item.table));
  finding.evidence = std::move(evidence);
  finding.evidence.emplace_back(
      item.read_only == true
          ? "If zkch removed the replica, `zkch undo` with that run's journal also brings it back."
          : "A table dropped since, or the wrong Keeper or chroot, would look the same.");
  return finding;
}

// What the inventories say of each table and database.
struct InventoryTotals {
  // By a table's path: the most rows on a replica which Keeper has.
  std::map<std::string_view, std::optional<uint64_t>> rows;
  std::map<std::pair<const ServerInventory*, std::string_view>, size_t> tables;  // By database.

  size_t TablesOf(const MissingReplica* database) const {
    const auto found = tables.find({database->owner, database->item->database});
    return found == tables.end() ? 0 : found->second;
  }
};

InventoryTotals AddUpInventories(const DoctorFindings& findings) {
  InventoryTotals totals;
  for (const ServerInventory& owner : findings.options().evidence.inventories) {
    for (const InventoryItem& item : owner.inventory.items) {
      if (!item.table.empty() && item.state != InventoryItem::State::kDropped)
        ++totals.tables[{&owner, item.database}];
      const Table* table = findings.cluster().FindTable(item.path);
      if (table != nullptr && std::ranges::count(table->replicas, item.replica, &Replica::name) > 0)
        totals.rows[item.path] = std::max(totals.rows[item.path], item.rows);
    }
  }
  return totals;
}

std::optional<uint64_t> RowsInKeeper(const InventoryTotals& totals, const Table& table) {
  if (std::ranges::all_of(table.replicas, [](const Replica& r) { return r.part_count() == 0; }))
    return 0;
  const auto found = totals.rows.find(table.path);
  return found == totals.rows.end() ? std::nullopt : found->second;
}

RemedySteps CountingSteps(const std::vector<RestoredReplica>& replicas, const std::string& why) {
  RemedySteps steps;
  for (const RestoredReplica& replica : replicas) {
    steps.push_back(
        SqlStep(Effect::kReads, replica.host,
                fmt::format("SELECT count() FROM {}.{}", SqlIdentifier(replica.database),
                            SqlIdentifier(replica.table)),
                steps.empty() ? why + " With --clickhouse URL the doctor does that." : ""));
  }
  return steps;
}

// It will clone a peer, and set aside what that lacks.
void AdviseBesidePeers(const DoctorFindings& findings, const InventoryTotals& totals,
                       const Table& table, const MissingList& here, Finding& finding) {
  std::vector<RestoredReplica> peers;
  for (const Replica& peer : table.replicas) {
    if (peer.active && peer.address)
      peers.push_back({findings.ServerLabel(peer), peer.address->database, peer.address->table});
  }
  std::vector<RestoredReplica> replicas;
  const std::optional<uint64_t> theirs = RowsInKeeper(totals, table);
  bool fuller = false;
  bool counted = true;
  for (const MissingReplica* missing : here) {
    replicas.push_back(ToRestore(findings, *missing));
    const std::optional<uint64_t> ours = missing->item->rows;
    fuller |= theirs && ours.value_or(1) > *theirs;
    counted &= ours == 0U || (ours && theirs);
  }
  RemedySteps steps = RestoreSteps(findings.options(), table.path, replicas, peers);
  if (!fuller && counted) {
    finding.steps = std::move(steps);
    return;
  }
  if (!fuller) {
    replicas.insert(replicas.end(), peers.begin(), peers.end());
    finding.steps = CountingSteps(replicas,
                                  "A restore sets aside the rows that the replicas in Keeper lack, "
                                  "so compare them.");
    finding.otherwise = {{"a replica in Keeper has all of its rows", std::move(steps)}};
    return;
  }
  finding.evidence.push_back(fmt::format(
      "The replicas in Keeper have at most {}. A restore now would set the other rows aside.",
      Count(*theirs, "row")));
  finding.steps = {ManualStep(
      Effect::kChanges,
      "First insert the rows that only this server has into a replica that is in Keeper, with "
      "INSERT ... SELECT ... FROM remote(). Then run the doctor with new inventories.")};
  for (RemedyStep& step : steps) {
    if (step.sql.starts_with("SYSTEM RESTORE")) step.effect = Effect::kLosesData;
  }
  finding.otherwise = {{"the rows that only this server has are not wanted", std::move(steps)}};
}

// Nothing of the table is left, so the order matters.
void AdviseFromScratch(const DoctorFindings& findings, const std::string& path,
                       const MissingList& all, Finding& finding) {
  std::vector<RestoredReplica> replicas;
  for (const MissingReplica* missing : all) replicas.push_back(ToRestore(findings, *missing));
  const auto counted = [](const MissingReplica* missing) {
    return missing->item->rows.has_value();
  };
  if (all.size() == 1) {
    finding.steps = {ManualStep(Effect::kReads,
                                "If other servers have this table, give their inventories too "
                                "before you go on: the first replica restored defines the data.")};
  }
  if (all.size() == 1 || std::ranges::all_of(all, counted)) {
    Append(finding.steps, RestoreSteps(findings.options(), path, replicas));
    return;
  }
  finding.steps =
      CountingSteps(replicas, "The first replica restored defines the data, so find the fullest.");
  for (const RestoredReplica& replica : replicas) {
    finding.otherwise.push_back(
        {replica.host + " is the fullest of its shard, or the fullest is restored already",
         RestoreSteps(findings.options(), path, {replica})});
  }
}

// The first replica restored defines the tables, and the others then recover from that.
void AddMissingDatabase(DoctorFindings& findings, const InventoryTotals& totals,
                        const std::string& path, MissingList all) {
  std::ranges::stable_sort(all, std::greater<>(),
                           [&](const MissingReplica* missing) { return totals.TablesOf(missing); });
  std::vector<std::string> hosts;
  RemedySteps steps;
  for (const MissingReplica* missing : all) {
    hosts.push_back(HostOf(findings, *missing->owner));
    steps.push_back(SqlStep(
        Effect::kChanges, hosts.back(),
        "SYSTEM RESTORE DATABASE REPLICA " + SqlIdentifier(missing->item->database),
        steps.empty() ? "A replica then moves each table that Keeper does not define into a "
                        "database whose name ends in _broken_tables or _broken_replicated_tables. "
                        "Older releases lack this statement."
                      : ""));
  }
  const InventoryItem& item = *all.front()->item;
  Finding& finding = findings.Add(
      "missing-in-keeper", ChildPath(path, "replicas/" + item.replica), Severity::kCritical,
      "Databases that Keeper has lost",
      fmt::format("{} {} the Replicated database {}, but Keeper has no replica for it, so it runs "
                  "no DDL there.",
                  JoinSome(hosts), hosts.size() == 1 ? "has" : "have", item.database));
  finding.evidence = {
      "A database dropped since, or the wrong Keeper or chroot, would look the same."};
  const Database* database = findings.cluster().FindDatabase(path);
  if (database != nullptr && std::cmp_less(database->table_count, totals.TablesOf(all.front()))) {
    finding.otherwise = {
        {fmt::format("the tables that only {} has may be set aside", hosts.front()),
         std::move(steps)}};
    return;
  }
  if (database == nullptr && all.size() == 1) {
    finding.steps = {
        ManualStep(Effect::kReads,
                   "If other servers have this database, give their inventories too "
                   "before you go on: the first replica restored defines the tables.")};
  }
  Append(finding.steps, std::move(steps));
}

}  // namespace

void CheckMissingReplicas(DoctorFindings& findings) {
  const Cluster& cluster = findings.cluster();
  // It may be in what was not read.
  if (cluster.FindGapHidingLife() != nullptr) return;
  std::map<std::string, MissingList> by_table;
  std::map<std::string, MissingList> by_database;
  for (const MissingReplica& missing : findings.ownership().claims().missing()) {
    if (!cluster.Scanned(missing.path)) continue;
    (missing.item->table.empty() ? by_database : by_table)[missing.path].push_back(&missing);
  }
  const InventoryTotals totals = AddUpInventories(findings);
  for (const auto& [path, all] : by_database) AddMissingDatabase(findings, totals, path, all);
  for (auto& [path, all] : by_table) {
    std::ranges::stable_sort(all, std::greater<>(), [](const auto* m) { return m->item->rows; });
    const Table* table = cluster.FindTable(path);
    const bool has_peer =
        table != nullptr &&
        std::ranges::any_of(table->replicas, [](const Replica& r) { return r.host.has_value(); });
    // A name that is still a macro stands for several replicas.
    std::map<std::string, MissingList> by_name;
    for (const MissingReplica* missing : all) by_name[missing->item->replica].push_back(missing);
    const auto id = [&, &path = path](const std::string& name) {
      return FindingId{"missing-in-keeper", ChildPath(path, "replicas/" + name)};
    };
    for (const auto& [name, here] : by_name) {
      Finding& finding = AddMissing(findings, id(name).path, here);
      if (has_peer) {
        AdviseBesidePeers(findings, totals, *table, here, finding);
      } else if (name == all.front()->item->replica) {
        AdviseFromScratch(findings, path, all, finding);
      } else {
        finding.cause = id(all.front()->item->replica);
      }
    }
  }

  if (!by_table.empty() || !cluster.tables.empty() || !cluster.complete()) return;
  Finding& finding = findings.Add(
      "no-tables", cluster.root, Severity::kInfo, "Tables that Keeper has lost",
      "ClickHouse has been here, but there is no replicated table. Either it has none, or Keeper "
      "has lost its data.");
  if (findings.options().evidence.inventories.empty()) {
    finding.steps = {ManualStep(Effect::kReads,
                                "To tell which, let zkch ask the servers with --clickhouse URL, or "
                                "add an --inventory for each.")};
  } else {
    finding.group = kReplicationHeading;
    finding.evidence = {"The inventories list no replicated table here either."};
  }
}

}  // namespace zkch
