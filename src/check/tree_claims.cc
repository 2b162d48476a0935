#include "check/tree_claims.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "cluster/host_names.h"
#include "zkch/keeper/path.h"
#include "zkch/model/duration.h"
#include "zkch/sql/lexer.h"
#include "zkch/sql/statement.h"

namespace zkch {
namespace {

// Sets the claim's engine, path and replica as the CREATE statement gives them.
void ReadTreeArguments(std::string_view sql, TreeClaims::Claim& claim) {
  const Statement statement = Summarize(sql);
  claim.engine = statement.engine == "AzureQueue" ? "S3Queue" : statement.engine;
  if (claim.engine == "KeeperMap" && !statement.engine_args.empty()) {
    claim.path = statement.engine_args.front();
  }
  const std::vector<Token> tokens = Tokenize(sql);
  for (size_t i = 2; i < tokens.size(); ++i) {
    if (!tokens[i - 1].Is("=") || tokens[i].kind != TokenKind::kString) continue;
    const Token& name = tokens[i - 2];
    if (name.Is("keeper_path") || name.Is("s3queue_keeper_path") || name.Is("kafka_keeper_path")) {
      claim.path = Unquote(tokens[i]);
    } else if (name.Is("kafka_replica_name")) {
      claim.replica = Unquote(tokens[i]);
    }
  }
}

// The server may put a prefix before the path, and may differ from zkch in its chroot.
bool MayBeTreeAt(const std::string& pattern, std::string_view path) {
  return MatchesMacros("{}" + pattern, path) || pattern.ends_with(path);
}

}  // namespace

std::string TreeClaims::Claim::Describe() const {
  return fmt::format("The inventory of {} claims it for {}.{}, which is {}.",
                     ToString(owner->server), item->database, item->table, ToString(item->state));
}

TreeClaims::TreeClaims(const Ownership& ownership, const ServerUuids& uuids)
    : ownership_(ownership), uuids_(uuids) {
  const Evidence& evidence = ownership.options().evidence;
  if (evidence.inventories.empty()) return;
  for (const ServerInventory& owner : evidence.inventories) AddInventory(owner);
  IndexPaths();
  for (const S3Queue& queue : ownership.cluster().s3queues) {
    for (const TreeUser& user : queue.users) {
      if (user.server_uuid.empty() && by_machine_.try_emplace(user.host).second) {
        for (const ServerInventory& owner : evidence.inventories) {
          if (!owner.server.port && owner.inventory.origin == Inventory::Origin::kGiven &&
              NamesHost(owner.server, user.host, evidence.aliases)) {
            by_machine_[user.host].push_back(&owner);
          }
        }
      }
      if (!user.active() || OnUser(queue, user, {}) != nullptr) continue;
      stale_.insert(InventoriesOf(user).begin(), InventoriesOf(user).end());
    }
  }
}

void TreeClaims::AddInventory(const ServerInventory& owner) {
  const Inventory& inventory = owner.inventory;
  const std::string server_uuid = uuids_.UuidOf(owner);
  by_server_uuid_[server_uuid].push_back(&owner);
  for (const InventoryItem& item : inventory.items) {
    if (item.table.empty() && !item.uuid.empty()) database_uuids_.emplace(&owner, item.uuid);
  }
  if (!inventory.other_tables) return;
  std::map<std::pair<std::string_view, std::string_view>, std::string_view> definitions;
  for (const InventoryDefinition& each : inventory.definitions) {
    definitions[{each.database, each.table}] = each.sql;
  }
  std::map<std::string, std::string> macros;
  const ServerAnswers* answers = FindAnswers(ownership_.options().evidence.answers, owner.server);
  if (answers != nullptr && answers->macros) {
    for (const ServerMacro& macro : *answers->macros) macros["{" + macro.name + "}"] = macro.value;
  }
  for (const InventoryItem& item : *inventory.other_tables) {
    Claim& claim = claims_.emplace_back(Claim{&owner, &item, server_uuid});
    if (!item.uuid.empty()) by_uuids_.try_emplace({Lower(item.uuid), server_uuid}, &claim);
    const auto definition = definitions.find({item.database, item.table});
    if (definition == definitions.end() || item.state == InventoryItem::State::kDropped) continue;
    ReadTreeArguments(definition->second, claim);
    macros["{database}"] = item.database;
    macros["{table}"] = item.table;
    macros["{uuid}"] = item.uuid.empty() ? "{uuid}" : item.uuid;
    claim.replica = absl::StrReplaceAll(claim.replica, macros);
    claim.path = absl::StrReplaceAll(claim.path, macros);
    // An auxiliary ensemble's name may come first. zkch may be reading that one.
    if (const size_t colon = claim.path.find(":/"); colon < claim.path.find('/')) {
      claim.path.erase(0, colon + 1);
    }
    while (claim.path.ends_with('/')) claim.path.pop_back();
    if (!claim.path.empty() && claim.path.find_first_of("/{") != 0) claim.path.insert(0, "/");
  }
}

void TreeClaims::IndexPaths() {
  std::map<std::string_view, size_t> uses;
  for (const Claim& claim : claims_) {
    for (const std::string_view part : Split(claim.path, '/')) ++uses[part];
  }
  for (const Claim& claim : claims_) {
    if (claim.path.empty()) continue;
    std::string_view rarest;
    for (const std::string_view part : Split(claim.path, '/')) {
      if (part.empty() || part.find('{') != std::string_view::npos) continue;
      if (rarest.empty() || uses[part] <= uses[rarest]) rarest = part;
    }
    by_path_part_.emplace(rarest, &claim);
  }
}

std::vector<const TreeClaims::Claim*> TreeClaims::AtPathOf(const SharedTree& tree) const {
  std::vector<const Claim*> found;
  for (const std::string_view part : Split(tree.path, '/')) {  // The first is "".
    for (auto [each, end] = by_path_part_.equal_range(part); each != end; ++each) {
      const Claim& claim = *each->second;
      if (claim.engine == ToString(tree.engine) && MayBeTreeAt(claim.path, tree.path)) {
        found.push_back(&claim);
      }
    }
  }
  return found;
}

const TreeClaims::Claim* TreeClaims::WithUuid(const std::string& table_uuid) const {
  const auto found = by_uuids_.lower_bound({table_uuid, ""});
  return found != by_uuids_.end() && found->first.first == table_uuid ? found->second : nullptr;
}

const TreeClaims::Claim* TreeClaims::OnUser(const SharedTree& tree, const TreeUser& user,
                                            const std::vector<const Claim*>& at_path) const {
  if (user.table_uuid.empty()) {
    // A replica's name that is still a macro would claim those of all servers.
    const auto found = std::ranges::find_if(at_path, [&](const Claim* claim) {
      if (tree.engine == SharedTree::Engine::kKafka) return claim->replica == user.name;
      return claim->item->uuid.empty() && (claim->server_uuid.empty() || user.server_uuid.empty() ||
                                           claim->server_uuid == user.server_uuid);
    });
    return found == at_path.end() ? nullptr : *found;
  }
  if (user.server_uuid.empty()) return WithUuid(user.table_uuid);
  // A table that was created ON CLUSTER has one UUID on all servers.
  for (const std::string& server : {user.server_uuid, std::string()}) {
    const auto found = by_uuids_.find({user.table_uuid, server});
    if (found != by_uuids_.end()) return found->second;
  }
  return nullptr;
}

const std::vector<const ServerInventory*>& TreeClaims::InventoriesOf(const TreeUser& user) const {
  static const std::vector<const ServerInventory*> none;
  const auto& index = user.server_uuid.empty() ? by_machine_ : by_server_uuid_;
  const auto found = index.find(user.server_uuid.empty() ? user.host : user.server_uuid);
  return found == index.end() || found->first.empty() ? none : found->second;
}

std::string TreeClaims::DoubtOn(const ServerInventory& owner, const SharedTree& tree,
                                const TreeUser& user) const {
  const Inventory& inventory = owner.inventory;
  if (inventory.origin == Inventory::Origin::kAskedEarlier) return "the server was not asked again";
  if (!inventory.other_tables) return "it is of an older form, which lists only replicated tables";
  if (!inventory.blind_spot.empty()) return inventory.blind_spot;
  if (stale_.contains(&owner)) return "it also lacks an S3Queue table that is reading there";
  if (user.table_uuid.empty()) return "the entry has no table UUID to look for";
  if (user.server_uuid.empty()) {
    return "the entry has no server UUID, and its machine may run another server";
  }
  if (user.stat.mtime_ms > inventory.taken_ms) {
    return fmt::format("it was taken at {}, before {} was written",
                       FormatUtc(absl::FromUnixMillis(inventory.taken_ms)), user.path);
  }
  // ClickHouse writes the entry before it lists the table.
  if (ownership_.cluster().Age(user.stat.mtime_ms) < ownership_.options().min_age) {
    return "the entry is younger than --min-age, and its CREATE may have been under way";
  }
  // An S3Queue's default path holds its database's UUID.
  if (inventory.databases && !inventory.no_detached_database &&
      !database_uuids_.contains({&owner, BaseName(ParentPath(tree.path))})) {
    return "a detached database would hide the table from it. The server's data directory, given "
           "as --inventory, would tell";
  }
  return "";
}

std::optional<TreeClaims::Absence> TreeClaims::AbsenceOf(const SharedTree& tree,
                                                         const TreeUser& user) const {
  const std::vector<const ServerInventory*>& inventories = InventoriesOf(user);
  if (inventories.empty()) return std::nullopt;
  std::vector<const ServerInventory*> proofs;
  for (const ServerInventory* owner : inventories) {
    if (DoubtOn(*owner, tree, user).empty()) proofs.push_back(owner);
  }
  const std::vector<HostAlias>& aliases = ownership_.options().evidence.aliases;
  const auto proven = [&](const ServerName& server) {
    return std::ranges::any_of(proofs, [&](const ServerInventory* proof) {
      return NamesServer(proof->server, server, aliases);
    });
  };
  // A data directory settles what the same server's answers leave in doubt.
  for (const ServerInventory* owner : inventories) {
    if (!proven(owner->server)) return Absence{owner, DoubtOn(*owner, tree, user)};
  }
  for (const ServerName& server : uuids_.ServersWith(user.server_uuid)) {
    if (proven(server) ||
        std::ranges::any_of(ownership_.options().evidence.gone_hosts, [&](const ServerName& gone) {
          return NamesServer(gone, server, aliases);
        })) {
      continue;
    }
    return Absence{proofs.front(),
                   ToString(server) + " has the same server UUID, and no inventory"};
  }
  std::set<std::string> hosts;
  for (const ServerInventory* proof : proofs) hosts.insert(Lower(proof->server.host));
  if (uuids_.MachinesWith(user.server_uuid) > hosts.size()) {
    return Absence{proofs.front(), "several machines have that server UUID"};
  }
  // A clone that has left no other trace has the same UUID, but its own name.
  const auto is_its_machine = [&](const ServerInventory* proof) {
    const ServerAnswers* answers =
        FindAnswers(ownership_.options().evidence.answers, proof->server);
    return HostsResemble(proof->server.host, user.host) ||
           NamesHost(proof->server, user.host, aliases) ||
           (answers != nullptr && answers->facts.host_name == user.host);
  };
  if (!user.host.empty() && std::ranges::none_of(proofs, is_its_machine)) {
    return Absence{proofs.front(), user.host +
                                       " may be a clone of it. If it is the same machine, "
                                       "say so with --host-alias"};
  }
  return Absence{proofs.front()};
}

}  // namespace zkch
