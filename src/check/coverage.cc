#include "check/coverage.h"

#include <algorithm>

#include "base/text.h"
#include "check/part_proof.h"

namespace zkch {
namespace {

void RemoveCovered(std::vector<std::string_view>& names, const PartIndex& index,
                   PartNameFormat format) {
  std::erase_if(names, [&](std::string_view name) {
    const absl::StatusOr<PartName> part = ParsePartName(name, format);
    return part.ok() && index.FindContaining(*part) != nullptr;
  });
}

// Removes what `peer` covers from the sorted `names`, and says whether that was anything.
bool RemoveHeldBy(const Replica& peer, std::optional<PartNameFormat> format,
                  std::vector<std::string_view>& names) {
  const size_t before = names.size();
  std::vector<std::string_view> others;
  std::set_difference(names.begin(), names.end(), peer.parts->begin(), peer.parts->end(),
                      std::back_inserter(others));
  names = std::move(others);
  if (format && !names.empty()) RemoveCovered(names, PartIndex(*peer.parts, *format), *format);
  return names.size() < before;
}

// What pending entries do to parts. A DETACH keeps its parts, in `detached/`.
struct PendingRanges {
  std::vector<PartName> dropped;
  std::vector<PartName> detached;

  void Add(const std::vector<LogNode>& entries, PartNameFormat format) {
    for (const LogNode& node : entries) {
      const std::optional<PartName> range = DropRange(node.entry, format);
      if (!range) continue;
      if (node.entry.type == LogEntryType::kDetach) {
        detached.push_back(*range);
      } else if (node.entry.not_understood.empty()) {
        dropped.push_back(*range);
      }
    }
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
  const PartIndex held(*peer.parts, format);
  return std::ranges::any_of(names, [&](std::string_view name) {
    const absl::StatusOr<PartName> part = ParsePartName(name, format);
    return part.ok() && held.FindIntersecting(*part) != nullptr;
  });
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

std::string SomeParts(const std::vector<std::string_view>& parts, size_t limit) {
  const auto shown = absl::MakeSpan(parts).subspan(0, limit);
  const std::string text = Join({shown.begin(), shown.end()});
  return shown.size() == parts.size()
             ? text
             : text + " and " + std::to_string(parts.size() - limit) + " more";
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
  if (!std::ranges::all_of(table.replicas, [](const Replica& r) { return r.parts.has_value(); })) {
    coverage.needs = {table.path, /*parts=*/true};
    return coverage;
  }

  std::vector<std::string_view>& lost = coverage.lost_parts;
  for (const Replica* replica : removed) {
    const auto added = lost.insert(lost.end(), replica->parts->begin(), replica->parts->end());
    std::inplace_merge(lost.begin(), added, lost.end());
  }
  lost.erase(std::ranges::unique(lost).begin(), lost.end());
  const std::optional<PartNameFormat> format = PartFormatOf(table);
  for (const Replica* peer : healthy) {
    if (RemoveHeldBy(*peer, format, lost) && peer != healthy.front())
      coverage.peers.push_back(peer);
  }
  if (lost.empty() || !format) return coverage;

  // A drop that the log no longer holds may still wait in the replica's own queue.
  DetailRequest needs{table.path, /*parts=*/false, /*log=*/!table.log};
  PendingRanges ranges;
  if (table.log) ranges.Add(*table.log, *format);
  for (const Replica* replica : removed) {
    if (replica->queue) {
      ranges.Add(*replica->queue, *format);
    } else {
      needs.queues.push_back(replica->name);
    }
  }
  RemoveDiscarded(lost, std::move(ranges), *format);
  for (const Replica* peer : healthy) {
    if (lost.empty() || !HoldsSomeOf(*peer, lost, *format)) continue;
    needs.mutations = !table.mutations;
    if (!peer->queue) needs.queues.push_back(peer->name);
    if (table.log && table.mutations && peer->queue) RemoveProven(table, *peer, *format, coverage);
  }
  if (needs.log || needs.mutations || !needs.queues.empty()) coverage.needs = needs;
  return coverage;
}

}  // namespace zkch
