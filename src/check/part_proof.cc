#include "check/part_proof.h"

#include <algorithm>

#include "zkch/keeper/path.h"

namespace zkch {
namespace {

// Bounds the recursion. A longer chain of merges counts as unproven.
constexpr int kLongestProof = 500;

}  // namespace

PartProver::PartProver(const Table& table, const Replica& peer, PartNameFormat format)
    : format_(format), held_(*peer.parts, format) {
  for (const std::string& name : *peer.parts) {
    if (const absl::StatusOr<PartName> part = ParsePartName(name, format); part.ok())
      starts_.insert({{part->partition_id, part->min_block}, *part});
  }
  for (const MutationNode& node : *table.mutations) {
    for (const auto& [partition, number] : node.mutation.block_numbers)
      mutations_[{partition, number}] = {ChildPath(table.path, "mutations/" + node.name),
                                         node.stat};
  }
  // The log goes first: an entry of a queue is removed as soon as it has run.
  AddRecipes(ChildPath(table.path, "log"), *table.log);
  AddRecipes(ChildPath(peer.path, "queue"), *peer.queue);
  for (const LogNode& node : *peer.queue) {
    if (node.entry.type != LogEntryType::kGet && node.entry.type != LogEntryType::kAttach) continue;
    if (const absl::StatusOr<PartName> part = ParsePartName(node.entry.new_part, format); part.ok())
      awaited_.insert(*part);
  }
}

void PartProver::AddRecipes(const std::string& directory, const std::vector<LogNode>& entries) {
  for (const LogNode& node : entries) {
    const LogEntry& entry = node.entry;
    if (entry.type != LogEntryType::kMerge && entry.type != LogEntryType::kMutate) continue;
    const absl::StatusOr<PartName> part = ParsePartName(entry.new_part, format_);
    if (!part.ok() || entry.source_parts.empty() || !entry.not_understood.empty()) continue;
    recipes_.insert({*part, {{ChildPath(directory, node.name), node.stat}, &entry.source_parts}});
  }
}

bool PartProver::Proves(const PartName& part, int depth) {
  if (held_.FindContaining(part) != nullptr) return true;
  if (part.IsPatch() || awaited_.contains(part) || depth > kLongestProof) return false;
  if (const auto known = proofs_.find(part); known != proofs_.end())
    return known->second.has_value();
  std::optional<Proof> proof = FromBlocks(part);
  if (!proof || !AddMutation(part, *proof)) {
    proof = FromRecipe(part, depth);
    if (proof && !AddMutation(part, *proof)) proof.reset();
  }
  return (proofs_[part] = std::move(proof)).has_value();
}

std::optional<PartProver::Proof> PartProver::FromBlocks(const PartName& part) const {
  Proof proof;
  for (int64_t block = part.min_block;; block = proof.sources.back().max_block + 1) {
    const PartName* best = nullptr;
    for (auto [item, end] = starts_.equal_range({part.partition_id, block}); item != end; ++item) {
      const PartName& own = item->second;
      if (own.max_block >= block && part.Contains(own) && (best == nullptr || *best < own))
        best = &own;
    }
    if (best == nullptr) return std::nullopt;
    proof.sources.push_back(*best);
    if (best->max_block == part.max_block) return proof;
  }
}

std::optional<PartProver::Proof> PartProver::FromRecipe(const PartName& part, int depth) {
  const auto recipe = recipes_.find(part);
  if (recipe == recipes_.end()) return std::nullopt;
  Proof proof{.grounds = {recipe->second.entry}};
  for (const std::string& name : *recipe->second.sources) {
    const absl::StatusOr<PartName> source = ParsePartName(name, format_);
    if (!source.ok() || *source == part || !part.Contains(*source) || !Proves(*source, depth + 1))
      return std::nullopt;
    proof.sources.push_back(*source);
  }
  // A merge's name runs from its first source to its last.
  if (std::ranges::min(proof.sources, {}, &PartName::min_block).min_block != part.min_block ||
      std::ranges::max(proof.sources, {}, &PartName::max_block).max_block != part.max_block) {
    return std::nullopt;
  }
  return proof;
}

bool PartProver::AddMutation(const PartName& part, Proof& proof) const {
  const auto lacks_it = [&](const PartName& source) {
    return source.DataVersion() < part.mutation;
  };
  if (std::ranges::none_of(proof.sources, lacks_it)) return true;
  const auto mutation = mutations_.find({part.partition_id, part.mutation});
  if (mutation == mutations_.end()) return false;
  proof.grounds.push_back(mutation->second);
  return true;
}

std::vector<NodeRef> PartProver::Grounds() const {
  std::vector<NodeRef> grounds;
  for (const auto& [part, proof] : proofs_) {
    if (proof) grounds.insert(grounds.end(), proof->grounds.begin(), proof->grounds.end());
  }
  return grounds;
}

}  // namespace zkch
