// All nodes of a tree, reduced to hashes, so that another tree can be laid against it.
#pragma once

#include <absl/hash/hash.h>

#include <algorithm>
#include <deque>

#include "zkch/keeper/origin.h"

namespace zkch {

inline size_t PrintOf(std::string_view bytes) { return absl::Hash<std::string_view>()(bytes); }

// A hash of an ACL, in which the order of the entries does not count.
class AclPrint {
 public:
  explicit AclPrint(const NodeAcl& acl) {
    if (!acl.known()) return;
    size_t sum = 0;
    for (const AclEntry& entry : acl.entries) {
      sum += absl::HashOf(entry.permissions, entry.scheme, entry.id);
    }
    bits_ = static_cast<uint32_t>(sum) << 2 | kKnown;
    if (acl.state == NodeAcl::State::kAssumed) bits_ |= kAssumed;
  }

  bool known() const { return (bits_ & kKnown) != 0; }
  bool assumed() const { return (bits_ & kAssumed) != 0; }
  bool DiffersFrom(AclPrint other) const {
    return known() && other.known() && bits_ >> 2 != other.bits_ >> 2;
  }

 private:
  static constexpr uint32_t kKnown = 1;
  static constexpr uint32_t kAssumed = 2;

  uint32_t bits_ = 0;
};

struct NodePrint {
  size_t path = 0;
  size_t value = 0;
  AclPrint acl;
  int32_t version = 0;
  int32_t cversion = 0;
  int32_t children = 0;
};

// Add all, Seal, and then Claim.
class NodePrints {
 public:
  void Add(const NodePrint& print) { prints_.push_back(print); }

  void Seal() {
    std::ranges::sort(prints_, {}, &NodePrint::path);
    claimed_.resize(prints_.size());
  }

  // Null if there is no such node.
  const NodePrint* Claim(std::string_view path) {
    const size_t index = IndexOf(path);
    if (index == prints_.size()) return nullptr;
    claimed_[index] = true;
    return &prints_[index];
  }

  bool IsUnclaimed(std::string_view path) const {
    const size_t index = IndexOf(path);
    return index < prints_.size() && !claimed_[index];
  }
  bool AllClaimed() const { return std::ranges::find(claimed_, false) == claimed_.end(); }

 private:
  size_t IndexOf(std::string_view path) const {
    const size_t key = PrintOf(path);
    const auto found = std::ranges::lower_bound(prints_, key, {}, &NodePrint::path);
    if (found == prints_.end() || found->path != key) return prints_.size();
    return static_cast<size_t>(found - prints_.begin());
  }

  std::deque<NodePrint> prints_;  // A vector would need three times the memory while it grows.
  std::vector<bool> claimed_;
};

}  // namespace zkch
