#include "check/part_index.h"

#include <algorithm>

namespace zkch {
namespace {

std::vector<PartName> ParseAllParts(const std::vector<std::string>& names, PartNameFormat format) {
  std::vector<PartName> parts;
  parts.reserve(names.size());
  for (const std::string& name : names) {
    if (auto part = ParsePartName(name, format); part.ok()) parts.push_back(*std::move(part));
  }
  return parts;
}

}  // namespace

PartIndex::PartIndex(std::vector<PartName> parts) {
  std::ranges::sort(parts, {}, &PartName::min_block);
  for (PartName& part : parts) {
    std::vector<Item>& items = partitions_[part.partition_id];
    const int64_t reach = std::max(part.max_block, items.empty() ? INT64_MIN : items.back().reach);
    items.push_back({std::move(part), reach});
  }
}

PartIndex::PartIndex(const std::vector<std::string>& names, PartNameFormat format)
    : PartIndex(ParseAllParts(names, format)) {}

template <typename Predicate>
const PartName* PartIndex::Find(const std::string& partition, int64_t starts_by, int64_t reaches,
                                const Predicate& accept) const {
  const auto found = partitions_.find(partition);
  if (found == partitions_.end()) return nullptr;
  const std::vector<Item>& items = found->second;
  auto item = std::ranges::upper_bound(items, starts_by, {},
                                       [](const Item& each) { return each.part.min_block; });
  while (item != items.begin() && (--item)->reach >= reaches) {
    if (accept(item->part)) return &item->part;
  }
  return nullptr;
}

const PartName* PartIndex::FindContaining(const PartName& part) const {
  return Find(part.partition_id, part.min_block, part.max_block,
              [&](const PartName& other) { return other.Contains(part); });
}

const PartName* PartIndex::FindIntersecting(const PartName& part) const {
  return Find(part.partition_id, part.max_block, part.min_block,
              [&](const PartName& other) { return other.Intersects(part); });
}

std::optional<PartNameFormat> PartFormatOf(const Table& table) {
  if (!table.metadata) return std::nullopt;
  return table.metadata->part_name_format();
}

}  // namespace zkch
