#include "check/claims.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "check/claim_subjects.h"
#include "zkch/keeper/path.h"
#include "zkch/model/duration.h"

namespace zkch {

namespace {

// An item with its path made comparable.
struct Claimant {
  const InventoryItem* item;
  std::string pattern;
  bool auxiliary = false;
  bool in_use = false;  // By an active replica, so it can own no other.
  bool found = false;
  bool matched = false;
  bool holds_inactive = false;
  bool found_here = false;   // It spells out a replica of the inventory's own server.
  std::vector<size_t> near;  // The subjects that it can have to do with.
};

Claimant MakeClaimant(const InventoryItem& item) {
  Claimant claimant{&item, item.path};
  std::string& pattern = claimant.pattern;
  if (const size_t colon = pattern.find(":/");
      colon != std::string::npos && !pattern.starts_with('/')) {
    claimant.auxiliary = !pattern.starts_with("default:");
    pattern.erase(0, colon + 1);
  }
  // Left as a wildcard, the default path would claim every table.
  for (const auto& [macro, value] :
       {std::pair("{uuid}", item.uuid), std::pair("{database}", item.database),
        std::pair("{table}", item.table)}) {
    const size_t at = pattern.find(macro);
    if (at != std::string::npos && !value.empty())
      pattern.replace(at, std::string_view(macro).size(), value);
  }
  while (pattern.ends_with('/')) pattern.pop_back();
  if (!pattern.empty() && !pattern.starts_with('/') && !pattern.starts_with('{'))
    pattern.insert(0, "/");
  return claimant;
}

// The server and zkch may differ in their chroot, so either path may have more in front.
bool PathMayBe(const Claimant& claimant, std::string_view path) {
  if (claimant.pattern.empty()) return false;
  if (MatchesMacros("{}" + claimant.pattern, path)) return true;
  return claimant.pattern.ends_with(path);
}

// Whether the item names this very replica, with no macro that could stand for another.
bool SpellsOut(const Claimant& claimant, std::string_view replica_path) {
  return claimant.item->replica == BaseName(replica_path) &&
         claimant.pattern.find('{') == std::string::npos &&
         PathMayBe(claimant, OwnerPath(replica_path));
}

OwnerVerdict Claimed(const ServerInventory& owner, const InventoryItem& item) {
  return {.verdict = Verdict::kOwned,
          .reason = fmt::format("The inventory of {} claims it for {}{}{}, which is {}.",
                                ToString(owner.server), item.database,
                                item.table.empty() ? "" : ".", item.table, ToString(item.state)),
          .inventory = &owner,
          .item = &item};
}

using TableNames = std::set<std::pair<std::string_view, std::string_view>>;

// Only a pending drop asks for them, so without one there are none.
TableNames NamesInUse(const Inventory& inventory) {
  constexpr auto kDropped = InventoryItem::State::kDropped;
  TableNames names;
  if (std::ranges::count(inventory.items, kDropped, &InventoryItem::state) == 0) return names;
  for (const InventoryItem& item : inventory.items) {
    if (item.state != kDropped) names.emplace(item.database, item.table);
  }
  for (const InventoryDefinition& each : inventory.definitions)
    names.emplace(each.database, each.table);
  return names;
}

OwnerVerdict Unsettled(std::string reason, std::string to_settle) {
  return {.reason = std::move(reason), .to_settle = std::move(to_settle)};
}

bool IsWholeAndGiven(const Inventory& inventory) {
  return inventory.origin == Inventory::Origin::kGiven && inventory.blind_spot.empty();
}

// Why a server's answers cannot show that it lacks something. Empty if they can.
std::string DoubtOnAnswers(const Inventory& inventory, bool lists_active_replicas) {
  if (inventory.origin == Inventory::Origin::kAskedEarlier) return "the server was not asked again";
  if (!inventory.blind_spot.empty() || lists_active_replicas) return inventory.blind_spot;
  return "it also lacks a replica that is active there";
}

}  // namespace

Claims::Claims(const Cluster& cluster, const Servers& servers, const Evidence& evidence)
    : cluster_(cluster),
      servers_(servers),
      aliases_(evidence.aliases),
      inventories_(evidence.inventories) {
  if (inventories_.empty()) return;
  const ClaimSubjects subjects(cluster, servers);
  for (const ServerInventory& owner : inventories_) {
    std::vector<const Server*> named;
    for (const Server& server : servers.all()) {
      if (server.Matches(owner.server)) named.push_back(&server);
    }
    // A secure port in DDL tasks is another name, but owns nothing.
    std::erase_if(named, [&](const Server* server) {
      return std::ranges::count(subjects.all(), server, &Subject::server) == 0;
    });
    if (named.size() > 1) {
      status_.Update(BadInput("--inventory {0} could be that of {1} or of {2}; give {0}:TCP_PORT",
                              ToString(owner.server), named[0]->label(), named[1]->label()));
      continue;
    }
    const absl::Status before = status_;
    Weigh(owner, named.empty() ? nullptr : named.front(), subjects);
    // Tables come and go while a server is asked. That is no fault of the operator's input.
    if (!IsWholeAndGiven(owner.inventory)) status_ = before;
  }
}

bool Claims::HasWholeInventory(const ServerName& address) const {
  return std::ranges::any_of(inventories_, [&](const ServerInventory& owner) {
    return IsWholeAndGiven(owner.inventory) && NamesServer(owner.server, address, aliases_);
  });
}

void Claims::Decide(const Subject& subject, OwnerVerdict owner_verdict) {
  // Of several inventories, the most careful one counts.
  const auto [found, added] = verdicts_.try_emplace(std::string(subject.path), owner_verdict);
  if (!added && found->second.verdict != Verdict::kOwned &&
      owner_verdict.verdict != Verdict::kOrphan) {
    found->second = std::move(owner_verdict);
  }
}

void Claims::Weigh(const ServerInventory& owner, const Server* server, const ClaimSubjects& index) {
  const std::vector<Subject>& subjects = index.all();
  const Inventory& inventory = owner.inventory;
  const std::string whose = fmt::format("The inventory of {}", ToString(owner.server));
  std::vector<Claimant> claimants;
  std::ranges::transform(inventory.items, std::back_inserter(claimants), MakeClaimant);

  const auto same_name = [](const InventoryItem& item, const Subject& subject) {
    return !subject.table.empty() && Trim(item.database) == Trim(subject.database) &&
           Trim(item.table) == Trim(subject.table);
  };
  const auto same_database = [](const InventoryItem& item, const Subject& subject) {
    return subject.of_database && !item.uuid.empty() && item.uuid == subject.uuid;
  };
  const auto is_own = [&](const Subject& subject) {
    return server != nullptr && subject.address && subject.server == server;
  };
  std::vector<bool> similar_addresses;
  std::vector<bool> named_addresses;
  for (const Subject* subject : index.one_per_address()) {
    similar_addresses.push_back(server != nullptr && servers_.MayBeSame(*subject->server, *server));
    named_addresses.push_back(NamesServer(owner.server, *subject->address, aliases_));
  }
  const auto may_be_own = [&](const Subject& subject) {
    return !subject.address || similar_addresses[subject.address_number];
  };
  const auto may_own = [&](const Claimant& claimant, const Subject& subject) {
    const InventoryItem& item = *claimant.item;
    if (item.table.empty() != subject.of_database) return false;
    if (!is_own(subject) && !item.replica.empty() && !MatchesMacros(item.replica, subject.name))
      return false;
    const std::string_view path = OwnerPath(subject.path);
    return same_name(item, subject) || PathMayBe(claimant, path) ||
           (!item.uuid.empty() &&
            (item.uuid == subject.uuid || path.find(item.uuid) != std::string_view::npos));
  };

  // Cloned images and moved replicas share a server UUID. That is enough to claim, not to clear.
  const auto is_named = [&](const Subject& subject) {
    return subject.address && named_addresses[subject.address_number];
  };

  std::multimap<const Subject*, Claimant*> pairs;
  for (Claimant& claimant : claimants) {
    claimant.near = index.Near(*claimant.item, claimant.pattern);
    for (const size_t i : claimant.near) {
      if (may_be_own(subjects[i]) || claimant.item->replica == subjects[i].name)
        pairs.emplace(&subjects[i], &claimant);
    }
  }
  const auto claimants_near = [&](const Subject& subject) {
    std::vector<Claimant*> near;
    for (auto [each, end] = pairs.equal_range(&subject); each != end; ++each)
      near.push_back(each->second);
    return near;
  };

  const bool has_tables = std::ranges::any_of(
      inventory.items, [](const InventoryItem& item) { return !item.table.empty(); });
  bool sound = true;
  for (const Subject& subject : subjects) {
    if (!may_be_own(subject)) continue;
    bool listed = false;
    for (Claimant* each : claimants_near(subject)) {
      Claimant& claimant = *each;
      const InventoryItem& item = *claimant.item;
      if (!may_own(claimant, subject)) continue;
      listed = claimant.matched = true;
      const bool same_path =
          claimant.pattern.empty() || PathMayBe(claimant, OwnerPath(subject.path));
      claimant.found |= same_path;
      claimant.found_here |= is_named(subject) && SpellsOut(claimant, subject.path);
      // A peer's replica of the same table says nothing about this server's.
      claimant.in_use |= subject.active && is_named(subject) &&
                         item.state == InventoryItem::State::kAttached && same_path &&
                         (same_name(item, subject) || same_database(item, subject)) &&
                         subject.created_ms <= inventory.taken_ms &&
                         (item.uuid.empty() || subject.uuid.empty() || item.uuid == subject.uuid);
    }
    if (listed || !subject.active || !is_named(subject)) continue;
    // An emptied server gets its tables back one by one, and the inventory must last until the
    // last.
    if (!has_tables && subject.created_ms > inventory.taken_ms) continue;
    sound = false;
    status_.Update(BadInput("{} lacks {}, which is active on {}: it is stale, or another server's",
                            inventory.source, subject.path, server->label()));
  }

  const TableNames names_in_use = NamesInUse(inventory);
  const auto claimed = [&](const Claimant& claimant) {
    OwnerVerdict verdict = Claimed(owner, *claimant.item);
    verdict.name_reused = names_in_use.contains({claimant.item->database, claimant.item->table});
    return verdict;
  };

  // An item that spells out another server's replica: the inventory is that server's, or the
  // replica has moved. Either way it cannot clear anything.
  const bool has_replicas = std::ranges::any_of(subjects, is_named);
  const Subject* elsewhere = nullptr;
  for (const auto& [each_subject, each_claimant] : pairs) {
    const Subject& subject = *each_subject;
    const Claimant& claimant = *each_claimant;
    if (!subject.address || is_named(subject)) continue;
    if (claimant.auxiliary || !SpellsOut(claimant, subject.path)) continue;
    // A match that needs a chroot to explain it gives way to an exact one.
    if (claimant.found_here && claimant.pattern != OwnerPath(subject.path)) continue;
    if (!subject.active) Decide(subject, claimed(claimant));
    if (!has_replicas || claimant.item->state != InventoryItem::State::kAttached) continue;
    elsewhere = &subject;
    if (!subject.active) continue;
    status_.Update(BadInput(
        "{} is not the inventory of {}: it lists {}, which is active on {}. If those are two "
        "names of one server, add --host-alias",
        inventory.source, ToString(owner.server), subject.path, ToString(*subject.address)));
  }

  const std::optional<int64_t> new_disk_ms = NewDiskSince(server, index);
  std::set<std::string_view> databases;
  if (inventory.databases) {
    for (const std::string& name : *inventory.databases) databases.insert(Trim(name));
  }
  const std::string use_directory = fmt::format(
      "The server's data directory would tell: give it, or a copy of its metadata, as --inventory "
      "{}=DIR.",
      ToString(owner.server));
  const std::string doubt = DoubtOnAnswers(inventory, sound);
  // A data directory settles what answers leave in doubt, so their doubt must not overrule it.
  const bool only_claims = HasWholeInventory(owner.server);
  // System tables give no path for a table that is not attached.
  const auto untraced = std::ranges::find_if(claimants, [](const Claimant& claimant) {
    return !claimant.matched && claimant.pattern.empty() &&
           claimant.item->state != InventoryItem::State::kAttached;
  });
  for (const Subject& subject : subjects) {
    if (subject.active || !may_be_own(subject)) continue;
    const std::vector<Claimant*> near = claimants_near(subject);
    const auto claim = std::ranges::find_if(
        near, [&](const Claimant* c) { return !c->in_use && may_own(*c, subject); });
    if (claim != near.end()) {
      (*claim)->holds_inactive = true;
      Decide(subject, claimed(**claim));
    } else if (!subject.address || (IsWholeAndGiven(inventory) ? !sound : only_claims)) {
      continue;
    } else if (!is_named(subject)) {
      if (HasInventory(*subject.address)) continue;
      const std::string other = ToString(*subject.address);
      Decide(subject,
             Unsettled(fmt::format("{} lacks it, but it was last used by {}, which only shares a "
                                   "server UUID or has a like name.",
                                   whose, other),
                       fmt::format("If they are one server, add --host-alias {}.",
                                   ShellQuote(ToString(owner.server) + "=" + other))));
    } else if (!doubt.empty()) {
      Decide(subject, Unsettled(fmt::format("{} lacks it, but {}.", whose, doubt), use_directory));
    } else if (elsewhere != nullptr) {
      Decide(subject,
             Unsettled(fmt::format("{} lacks it, but may be another server's: it lists {}, which "
                                   "was last used by {}.",
                                   whose, elsewhere->path, ToString(*elsewhere->address)),
                       "Check which server that inventory was taken on."));
    } else if (subject.uuid.empty() && !subject.of_database && untraced != claimants.end()) {
      Decide(subject,
             Unsettled(fmt::format("{} lacks it, unless it is {}.{} under an earlier name.", whose,
                                   untraced->item->database, untraced->item->table),
                       use_directory));
    } else if (std::max(subject.created_ms, subject.activated_ms) > inventory.taken_ms) {
      Decide(subject, Unsettled(fmt::format("{} lacks it, but is older than it ({}).", whose,
                                            FormatUtc(absl::FromUnixMillis(inventory.taken_ms))),
                                "Export a new inventory from the running server."));
    } else if (new_disk_ms && subject.activated_ms < *new_disk_ms &&
               subject.creator_uuid != server->uuid) {
      Decide(subject, {.verdict = Verdict::kOrphan,
                       .reason = whose + " lacks it, and the server has a new UUID, as after a "
                                         "reinstall on an empty disk.",
                       .cleared = true,
                       .reinstalled = true});
    } else if (inventory.databases && !inventory.no_detached_database &&
               !databases.contains(Trim(subject.database))) {
      Decide(subject, Unsettled(whose + " does not list its database, which may be detached.",
                                use_directory));
    } else {
      Decide(subject, {.verdict = Verdict::kOrphan,
                       .reason = whose + " lacks it.",
                       .cleared = true,
                       .reinstalled = !has_tables});
    }
  }

  for (const Claimant& claimant : claimants) {
    const InventoryItem& item = *claimant.item;
    if (item.state != InventoryItem::State::kDropped || claimant.holds_inactive ||
        !(item.engine.empty() || item.engine.starts_with("Replicated"))) {
      continue;
    }
    for (const size_t i : claimant.near) {
      const Subject& subject = subjects[i];
      // The inventory is older than an UNDROP; or the path holds a UUID, and so was never its own.
      const bool apart =
          subject.uuid == item.uuid ||
          (!subject.uuid.empty() && subject.path.find(subject.uuid) != std::string::npos);
      if (!subject.active || subject.of_database || apart || !is_named(subject)) continue;
      if (claimant.pattern.empty() ? same_name(item, subject)
                                   : PathMayBe(claimant, OwnerPath(subject.path))) {
        drops_over_live_.push_back({&owner, &item, std::string(subject.path)});
      }
    }
  }

  // A database without replicas names no server, so any inventory may claim it.
  for (const Database& database : cluster_.databases) {
    if (!database.replicas.empty()) continue;
    const auto claim = std::ranges::find_if(claimants, [&](const Claimant& c) {
      return c.item->table.empty() &&
             (c.pattern.empty() ? c.item->database == database.name : PathMayBe(c, database.path));
    });
    if (claim != claimants.end()) Decide({database.path}, Claimed(owner, *claim->item));
  }

  for (const Claimant& claimant : claimants) {
    const InventoryItem& item = *claimant.item;
    if (claimant.found || claimant.auxiliary || claimant.pattern.empty() ||
        item.state != InventoryItem::State::kAttached) {
      continue;
    }
    // A database's replica may be registered under another name of its server.
    if (item.table.empty() && std::ranges::any_of(claimant.near, [&](size_t i) {
          return same_database(item, subjects[i]) && MatchesMacros(item.replica, subjects[i].name);
        })) {
      continue;
    }
    const std::vector<std::string_view> paths =
        index.PathsMatching(claimant.pattern, item.table.empty());
    missing_.push_back(
        {&owner, &item, paths.size() == 1 ? std::string(paths.front()) : claimant.pattern});
  }
}

// The server's UUID is a file in its data directory. If it runs with one that created none of its
// inactive replicas, and uses no replica of an earlier one, the directory is new.
std::optional<int64_t> Claims::NewDiskSince(const Server* server,
                                            const ClaimSubjects& index) const {
  if (server == nullptr || server->uuid.empty() || !server->may_be.empty()) return std::nullopt;
  bool had_another = false;
  for (const Replica* replica : index.ReplicasOf(server)) {
    const bool earlier = replica->creator_uuid != server->uuid;
    if (replica->active && earlier) return std::nullopt;
    had_another |= earlier && !replica->creator_uuid.empty();
  }
  if (!had_another) return std::nullopt;
  // The node of its sessions is made at its first start, and stays.
  for (const NodeRef& node : cluster_.empty_uuid_nodes) {
    if (BaseName(node.path) == server->uuid) return node.stat.ctime_ms;
  }
  for (const HostRegistration& host : cluster_.registrations) {
    if (host.active && host.server_uuid == server->uuid) return host.stat.mtime_ms;
  }
  return std::nullopt;
}

bool Claims::HasInventory(const ServerName& address) const {
  return std::ranges::any_of(inventories_, [&](const ServerInventory& owner) {
    return NamesServer(owner.server, address, aliases_);
  });
}

const OwnerVerdict* Claims::Find(std::string_view path) const {
  const auto found = verdicts_.find(path);
  return found == verdicts_.end() ? nullptr : &found->second;
}

}  // namespace zkch
