#include "support/keeper_storage.h"

#include <absl/time/clock.h>
#include <fmt/format.h>

#include <algorithm>

#include "zkch/keeper/path.h"

namespace zkch::test {
namespace {

std::pair<std::string, std::string> StorageKey(std::string_view path) {
  if (path == "/") return {};
  return {std::string(ParentPath(path)), std::string(BaseName(path))};
}

// Nothing if no entry is valid. An open node's list is empty.
std::optional<Acl> AclAsKeeperStoresIt(const KeeperCaller& caller, const Acl& given) {
  Acl stored;
  for (const AclEntry& entry : given) {
    if (entry.scheme == "auth") {
      for (const std::string& id : caller.digests)
        stored.push_back({entry.permissions, "digest", id});
    } else if ((entry.scheme == "world" && entry.id == "anyone") ||
               (entry.scheme == "digest" && std::ranges::count(entry.id, ':') == 1)) {
      stored.push_back(entry);
    }
  }
  if (stored.empty() && !given.empty()) return std::nullopt;
  const auto open = [](const AclEntry& entry) {
    return entry.scheme == "world" && entry.permissions == wire::kAll;
  };
  return std::ranges::all_of(stored, open) ? Acl() : stored;
}

}  // namespace

KeeperStorage::KeeperStorage(KeeperFlaw flaw) : flaw_(flaw) { entries_[{}] = {}; }

KeeperStorage::Entry* KeeperStorage::Find(std::string_view path) {
  if (!ValidatePath(path).ok()) return nullptr;
  const auto found = entries_.find(StorageKey(path));
  return found == entries_.end() ? nullptr : &found->second;
}

Names KeeperStorage::Children(std::string_view path) const {
  Names names;
  for (auto it = entries_.lower_bound({std::string(path), ""});
       it != entries_.end() && it->first.first == path; ++it) {
    names.push_back(it->first.second);
  }
  // Keeper keeps them in a hash set.
  std::ranges::sort(names, {}, std::hash<std::string>());
  if (flaw_ == KeeperFlaw::kLongListingIsCut && names.size() > 256) names.resize(256);
  return names;
}

void KeeperStorage::Place(const std::string& path, Entry entry) {
  NodeStat& stat = entry.node.stat;
  zxid_ = std::max({zxid_, stat.mzxid, stat.pzxid});
  const Entry* old = Find(path);
  stat.num_children = old == nullptr ? 0 : old->node.stat.num_children;
  if (old == nullptr) ++entries_.at(StorageKey(ParentPath(path))).node.stat.num_children;
  entries_[StorageKey(path)] = std::move(entry);
}

bool KeeperStorage::Allows(const KeeperCaller& caller, std::string_view path, int32_t rights) {
  const Entry* entry = Find(path);
  if (entry == nullptr || entry->acl.empty()) return true;
  return std::ranges::any_of(entry->acl, [&](const AclEntry& item) {
    return (item.permissions & rights) != 0 &&
           (item.scheme == "world" || caller.digests.contains(item.id));
  });
}

bool KeeperStorage::Allows(const KeeperCaller& caller, const Operation& operation) {
  switch (operation.type) {
    case Operation::Type::kCreate:
      return Allows(caller, ParentPath(operation.path), wire::kCreate);
    case Operation::Type::kRemove:
      return Allows(caller, ParentPath(operation.path), wire::kDelete);
    case Operation::Type::kSet:
      return Allows(caller, operation.path, wire::kWrite);
    case Operation::Type::kCheck:
      break;
  }
  return Allows(caller, operation.path, wire::kRead);
}

void KeeperStorage::Begin() {
  ++zxid_;
  undo_.clear();
}

void KeeperStorage::RollBack() {
  for (; !undo_.empty(); undo_.pop_back()) {
    auto& [key, before] = undo_.back();
    if (before) {
      entries_[key] = *std::move(before);
    } else {
      entries_.erase(key);
    }
  }
}

KeeperStorage::Entry& KeeperStorage::Change(std::string_view path) {
  const auto [place, added] = entries_.try_emplace(StorageKey(path));
  undo_.emplace_back(place->first, added ? std::nullopt : std::optional(place->second));
  return place->second;
}

int32_t KeeperStorage::Apply(const KeeperCaller& caller, Operation& operation) {
  using enum KeeperFlaw;
  using enum Operation::Type;
  if (IsAtOrUnder(operation.path, "/keeper")) return wire::kBadArguments;
  if (operation.type == kCreate) return Create(caller, operation);
  const Entry* entry = Find(operation.path);
  if (entry == nullptr) {
    return operation.type == kCheck && flaw_ == kCheckPassesAbsentNode ? 0 : wire::kNoNode;
  }
  const NodeStat& stat = entry->node.stat;
  if (flaw_ == kMultiMissesItsCreates && operation.type != kRemove && stat.czxid == zxid_)
    return wire::kNoNode;
  const bool ignored = (operation.type == kCheck && flaw_ == kCheckIgnoresVersion) ||
                       (operation.type == kSet && flaw_ == kSetIgnoresVersion) ||
                       (operation.type == kRemove && flaw_ == kRemoveIgnoresVersion);
  if (!ignored && operation.version != kAnyVersion && operation.version != stat.version)
    return wire::kBadVersion;
  if (operation.type == kSet) Set(operation);
  if (operation.type != kRemove) return 0;
  if (stat.num_children > 0 && flaw_ != kRemoveIgnoresChildren) return wire::kNotEmpty;
  Remove(operation.path);
  return 0;
}

int32_t KeeperStorage::Create(const KeeperCaller& caller, Operation& operation) {
  using enum KeeperFlaw;
  const std::string parent_path(ParentPath(operation.path));
  const Entry* found = Find(parent_path);
  if (found == nullptr) return wire::kNoNode;
  if (found->node.stat.ephemeral()) return wire::kNoChildrenForEphemerals;
  if (operation.sequential) operation.path += fmt::format("{:010}", found->counter);
  if (Find(operation.path) != nullptr)
    return flaw_ == kCreateIgnoresExisting ? 0 : wire::kNodeExists;
  if (!ValidatePath(operation.path).ok()) return wire::kBadArguments;
  std::optional<Acl> acl = AclAsKeeperStoresIt(caller, operation.acl);
  if (!acl) return wire::kInvalidAcl;

  Entry& parent = Change(parent_path);
  if (operation.sequential || flaw_ != kCounterSkipsPlainCreates) ++parent.counter;
  if (flaw_ != kCreateKeepsCversion) ++parent.node.stat.cversion;
  if (flaw_ != kCreateKeepsPzxid) parent.node.stat.pzxid = zxid_;
  ++parent.node.stat.num_children;
  const int64_t now = absl::ToUnixMillis(absl::Now());
  const NodeStat stat{zxid_, zxid_, zxid_, now, now, operation.ephemeral ? caller.session : 0};
  if (operation.ephemeral) owners_.insert(caller.session);
  Change(operation.path) = {{operation.data, stat}, *std::move(acl), 0, caller.session};
  return 0;
}

// Unlike on ZooKeeper, the parent's pzxid stays.
void KeeperStorage::Remove(const std::string& path) {
  for (const std::string& name : Children(path)) Remove(ChildPath(path, name));
  Entry& parent = Change(ParentPath(path));
  if (flaw_ != KeeperFlaw::kRemoveKeepsCversion) ++parent.node.stat.cversion;
  if (flaw_ == KeeperFlaw::kCounterFallsOnRemove) --parent.counter;
  --parent.node.stat.num_children;
  Change(path);
  entries_.erase(StorageKey(path));
}

// Unlike on ZooKeeper, the parent's cversion rises.
void KeeperStorage::Set(const Operation& operation) {
  Node& node = Change(operation.path).node;
  node.data = operation.data;
  node.stat.mtime_ms = absl::ToUnixMillis(absl::Now());
  if (flaw_ != KeeperFlaw::kSetKeepsVersion) ++node.stat.version;
  if (flaw_ != KeeperFlaw::kSetKeepsMzxid) node.stat.mzxid = zxid_;
  ++Change(ParentPath(operation.path)).node.stat.cversion;
}

int32_t KeeperStorage::SetAcl(const KeeperCaller& caller, const Operation& operation) {
  if (!Allows(caller, operation.path, wire::kAdmin)) return wire::kNoAuth;
  if (IsAtOrUnder(operation.path, "/keeper")) return wire::kBadArguments;
  Entry* entry = Find(operation.path);
  if (entry == nullptr) return wire::kNoNode;
  if (operation.version != kAnyVersion && operation.version != entry->node.stat.aversion)
    return wire::kBadVersion;
  std::optional<Acl> acl = AclAsKeeperStoresIt(caller, operation.acl);
  if (!acl) return wire::kInvalidAcl;
  entry->acl = *std::move(acl);
  ++entry->node.stat.aversion;
  return 0;
}

void KeeperStorage::RemoveEphemerals(int64_t session) {
  Begin();
  if (owners_.erase(session) == 0 || flaw_ == KeeperFlaw::kEphemeralOutlivesSession) return;
  Names owned;
  for (const auto& [key, entry] : entries_) {
    if (entry.node.stat.ephemeral_owner == session)
      owned.push_back(ChildPath(key.first, key.second));
  }
  for (const std::string& path : owned) Remove(path);
}

}  // namespace zkch::test
