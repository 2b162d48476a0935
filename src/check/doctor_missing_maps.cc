// KeeperMap tables that a server has attached, while Keeper lacks their tree or their entry in it.
#include <fmt/format.h>

#include <map>
#include <set>

#include "base/text.h"
#include "check/doctor_checks.h"
#include "check/tree_claims.h"

namespace zkch {
namespace {

void AddMissingMap(DoctorFindings& findings, const TreeClaims::Claim& claim,
                   const SharedTree* tree) {
  const InventoryItem& item = *claim.item;
  const std::string host = ToString(claim.owner->server);
  const std::string& path = tree != nullptr ? tree->path : claim.path;
  const std::string summary = fmt::format(
      "{} has the KeeperMap table {}.{}, but Keeper has no {} for it, so its queries fail.", host,
      item.database, item.table, tree != nullptr ? "entry" : "tree");
  if (findings.Find(path, {"missing-in-keeper"})) return;
  Finding& finding = findings.Add("missing-in-keeper", path, Severity::kCritical,
                                  "Tables that Keeper has lost", summary);
  finding.evidence = {
      "A table dropped since, or one whose keeper_map_path_prefix names another Keeper, would look "
      "the same. If a SELECT from it works, all is well."};
  finding.steps = {ManualStep(
      Effect::kChanges,
      tree != nullptr
          ? "The rows are still there. First create the table again under another name, with the "
            "same engine and columns, and check that it has them. Only then drop the old table: "
            "the last one to be dropped takes the rows along."
          : "The rows were only in Keeper. Put the tree back with zkch undo, or with zkch restore "
            "from a dump, and then detach and attach the table.")};
}

}  // namespace

void CheckMissingKeeperMaps(DoctorFindings& findings) {
  const Cluster& cluster = findings.cluster();
  // The server puts its own prefix before the path, so the tree may be anywhere.
  if (!cluster.complete() || cluster.root != "/" || !cluster.excluded.empty()) return;
  if (findings.options().evidence.inventories.empty()) return;
  const ServerUuids uuids(findings.ownership());
  const TreeClaims claims(findings.ownership(), uuids);
  std::map<const TreeClaims::Claim*, const SharedTree*> trees;
  std::map<std::string, std::set<std::string>> servers_by_table;
  for (const SharedTree& tree : cluster.keeper_maps) {
    for (const TreeClaims::Claim* claim : claims.AtPathOf(tree)) trees.emplace(claim, &tree);
    for (const TreeUser& user : tree.users)
      servers_by_table[user.table_uuid].insert(user.server_uuid);
  }
  for (const TreeClaims::Claim& claim : claims.all()) {
    if (claim.engine != "KeeperMap" || claim.path.empty() ||
        claim.item->state != InventoryItem::State::kAttached) {
      continue;
    }
    // A UUID that is not known may be that of any entry.
    const std::set<std::string>& servers = servers_by_table[Lower(claim.item->uuid)];
    if (servers.contains(claim.server_uuid) || servers.contains("") ||
        (claim.server_uuid.empty() && !servers.empty())) {
      continue;
    }
    const auto tree = trees.find(&claim);
    if (tree == trees.end()) {
      AddMissingMap(findings, claim, nullptr);
    } else if (!claim.item->uuid.empty()) {
      AddMissingMap(findings, claim, tree->second);
    }
  }
}

}  // namespace zkch
