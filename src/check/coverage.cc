#include "check/coverage.h"

#include <algorithm>

#include "base/text.h"
#include "check/listed_parts.h"
#include "check/part_proof.h"

namespace zkch {
namespace {

// The start that the names of all parts of its partition share.
std::string_view PartitionPrefix(std::string_view name, PartNameFormat format) {
  constexpr size_t kMonthDigits = 6;
  return name.substr(0, format == PartNameFormat::kV0 ? kMonthDigits : name.find('_') + 1);
}

// Looks up a peer's parts, and indexes only one partition at a time. Give it names in their order.
class PartitionLookup {
 public:
  PartitionLookup(const Replica& peer, PartNameFormat format) : parts_(peer), format_(format) {}

  bool Covers(std::string_view name) { return Finds(name, &PartIndex::FindContaining); }
  bool Intersects(std::string_view name) { return Finds(name, &PartIndex::FindIntersecting); }

 private:
  bool Finds(std::string_view name, const PartName* (PartIndex::*find)(const PartName&) const) {
    const absl::StatusOr<PartName> part = ParsePartName(name, format_);
    if (!part.ok()) return false;
    if (const std::string_view prefix = PartitionPrefix(name, format_); prefix != prefix_) {
      prefix_ = prefix;
      std::vector<PartName> parts;
      for (size_t i = parts_.LowerBound(prefix); i < parts_.size() && parts_[i].starts_with(prefix);
           ++i) {
        if (auto own = ParsePartName(parts_[i], format_); own.ok())
          parts.push_back(*std::move(own));
      }
      index_.emplace(std::move(parts));
    }
    return ((*index_).*find)(*part) != nullptr;
  }

  const ListedParts parts_;
  const PartNameFormat format_;
  std::string_view prefix_;
  std::optional<PartIndex> index_;
};

// Keeps the order, and calls `goes` for each name in that order.
template <typename Predicate>
void RemoveInOrder(std::vector<std::string_view>& names, Predicate goes) {
  size_t kept = 0;
  for (const std::string_view name : names) {
    if (!goes(name)) names[kept++] = name;
  }
  names.resize(kept);
}

// The names that any of the replicas lists, sorted.
std::vector<std::string_view> PartsOfAny(const ReplicaList& replicas) {
  std::vector<std::string_view> names;
  for (const Replica* replica : replicas) {
    const ListedParts parts(*replica);
    names.reserve(parts.size());
    const size_t known = names.size();
    for (size_t i = 0, next = 0; i < parts.size(); ++i) {
      while (next < known && names[next] < parts[i]) ++next;
      if (next == known || names[next] != parts[i]) names.push_back(parts[i]);
    }
    std::inplace_merge(names.begin(), names.begin() + static_cast<ptrdiff_t>(known), names.end());
  }
  return names;
}

// Removes what `peer` covers from the sorted `names`, and says whether that was anything.
bool RemoveHeldBy(const Replica& peer, std::optional<PartNameFormat> format,
                  std::vector<std::string_view>& names) {
  const size_t before = names.size();
  RemoveInOrder(names, ListedParts(peer).Finder());
  if (format) {
    PartitionLookup held(peer, *format);
    RemoveInOrder(names, [&](std::string_view name) { return held.Covers(name); });
  }
  return names.size() < before;
}

// What pending entries do to parts. A DETACH keeps its parts, in `detached/`.
struct PendingRanges {
  std::vector<PartName> dropped;
  std::vector<PartName> detached;

  void Add(const LoggedDrop& drop) { (drop.detaches ? detached : dropped).push_back(drop.range); }

  // False if neither form is loaded.
  bool Add(const std::vector<LogNode>* entries, const std::optional<std::vector<LoggedDrop>>& drops,
           PartNameFormat format) {
    if (entries != nullptr) {
      for (const LogNode& node : *entries) {
        if (const std::optional<LoggedDrop> drop = DropOf(node.entry, format)) Add(*drop);
      }
    } else if (drops) {
      for (const LoggedDrop& drop : *drops) Add(drop);
    }
    return entries != nullptr || drops;
  }
};

void RemoveDiscarded(std::vector<std::string_view>& names, PendingRanges ranges,
                     PartNameFormat format) {
  if (ranges.dropped.empty()) return;
  const PartIndex dropped(std::move(ranges.dropped));
  const PartIndex detached(std::move(ranges.detached));
  std::erase_if(names, [&](std::string_view name) {
    const absl::StatusOr<PartName> part = ParsePartName(name, format);
    return part.ok() && dropped.FindContaining(*part) != nullptr &&
           detached.FindIntersecting(*part) == nullptr;
  });
}

bool HoldsSomeOf(const Replica& peer, const std::vector<std::string_view>& names,
                 PartNameFormat format) {
  PartitionLookup held(peer, format);
  return std::ranges::any_of(names, [&](std::string_view name) { return held.Intersects(name); });
}

// Takes out of the lost parts those that `peer` has as smaller or unmutated ones.
void RemoveProven(const Table& table, const Replica& peer, PartNameFormat format,
                  Coverage& coverage) {
  // Each is checked in the transaction that fences a replica, which has to fit in one request.
  constexpr size_t kMostGrounds = 2000;
  PartProver prover(table, peer, format);
  std::vector<std::string_view> lost = coverage.lost_parts;
  const size_t proven = std::erase_if(lost, [&](std::string_view name) {
    const absl::StatusOr<PartName> part = ParsePartName(name, format);
    return part.ok() && prover.Proves(*part);
  });
  std::vector<NodeRef> grounds = prover.Grounds();
  grounds.insert(grounds.end(), coverage.grounds.begin(), coverage.grounds.end());
  std::ranges::sort(grounds, {}, &NodeRef::path);
  grounds.erase(std::ranges::unique(grounds, {}, &NodeRef::path).begin(), grounds.end());
  if (proven == 0 || grounds.size() > kMostGrounds) return;
  coverage.lost_parts = std::move(lost);
  coverage.proven_parts += proven;
  coverage.grounds = std::move(grounds);
  if (std::ranges::count(coverage.peers, &peer) == 0) coverage.peers.push_back(&peer);
}

}  // namespace

bool HasZeroCopyLocks(const Cluster& cluster, const Table& table) {
  return cluster.lock_counts.contains(table.shared_id) || cluster.lock_counts.contains(table.path);
}

std::string SomeParts(const std::vector<std::string_view>& parts, size_t limit, size_t unlisted) {
  const auto shown = absl::MakeSpan(parts).subspan(0, limit);
  return JoinFirst({shown.begin(), shown.end()}, parts.size() + unlisted);
}

Coverage CoverageWithout(const Ownership& ownership, const Table& table,
                         const ReplicaList& removed) {
  ReplicaList healthy;
  bool others_remain = false;
  for (const Replica& replica : table.replicas) {
    if (std::ranges::count(removed, &replica) > 0 || !replica.host) continue;
    others_remain |= replica.lost;
    if (replica.lost) continue;
    if (replica.active || ownership.VerdictOn(replica).verdict != Verdict::kOrphan)
      healthy.push_back(&replica);
  }
  std::ranges::stable_partition(healthy, &Replica::active);

  Coverage coverage;
  coverage.strands_others =
      others_remain && healthy.empty() &&
      std::ranges::any_of(removed, [](const Replica* r) { return r->host && !r->lost; });
  if (!healthy.empty()) coverage.peers.push_back(healthy.front());
  if (!std::ranges::all_of(table.replicas, ListedParts::AreLoaded)) {
    coverage.needs = {.table = table.path, .packed_parts = true};
    return coverage;
  }

  std::vector<std::string_view>& lost = coverage.lost_parts;
  lost = PartsOfAny(removed);
  const std::optional<PartNameFormat> format = PartFormatOf(table);
  for (const Replica* peer : healthy) {
    if (RemoveHeldBy(*peer, format, lost) && peer != healthy.front())
      coverage.peers.push_back(peer);
  }
  if (lost.empty() || !format) return coverage;

  // A drop that the log no longer holds may still wait in the replica's own queue.
  DetailRequest needs{table.path};
  PendingRanges ranges;
  needs.log_drops = !ranges.Add(table.log ? &*table.log : nullptr, table.log_drops, *format);
  for (const Replica* replica : removed) {
    const bool has_all = replica->queue && (!replica->omitted || replica->omitted->only_fetches);
    if (!ranges.Add(has_all ? &*replica->queue : nullptr, replica->queue_drops, *format))
      needs.queue_drops.push_back(replica->name);
  }
  RemoveDiscarded(lost, std::move(ranges), *format);
  for (const Replica* peer : healthy) {
    // A proof also rests on what the peer's queue does not hold.
    if (lost.empty() || peer->omitted || !HoldsSomeOf(*peer, lost, *format)) continue;
    needs.parts |= !peer->parts;
    needs.log = !table.log;
    needs.mutations = !table.mutations;
    if (!peer->queue) needs.queues.push_back(peer->name);
    if (peer->parts && table.log && table.mutations && peer->queue)
      RemoveProven(table, *peer, *format, coverage);
  }
  needs.log_drops &= !needs.log;
  if (needs.parts || needs.log || needs.log_drops || needs.mutations || !needs.queues.empty() ||
      !needs.queue_drops.empty()) {
    coverage.needs = needs;
  }
  return coverage;
}

}  // namespace zkch
