// Writes a ClickHouse Keeper's files as its source describes them.
#pragma once

#include <algorithm>
#include <random>

#include "keeper/offline/city_hash.h"
#include "support/testing.h"
#include "zkch/keeper/tree_source.h"

namespace zkch::test {

struct KeeperBytes {
  std::string bytes;

  KeeperBytes& Int(size_t size, uint64_t value) {
    for (size_t i = 0; i < size; ++i) bytes += static_cast<char>(value >> 8 * i);
    return *this;
  }
  KeeperBytes& Text(std::string_view text) {
    size_t size = text.size();
    for (; size >= 0x80; size >>= 7) Int(1, size | 0x80);
    Int(1, size).bytes += text;
    return *this;
  }
};

inline constexpr std::string_view kSessionSecret = "ch:the-hash-of-a-password";

// The nodes come in no order, and their stored numbers of children are wrong. It includes the log
// up to entry 100.
inline std::string KeeperSnapshotOf(std::vector<SourceNode> nodes, int version) {
  std::ranges::shuffle(nodes, std::mt19937(version));
  const size_t id_size = version >= 7 ? 4 : 8;
  KeeperBytes out;
  out.Int(1, version);
  out.Text(KeeperBytes().Int(1, 1).Int(8, 100).Int(8, 3).Int(8, 0).bytes + std::string(120, 'c'));
  out.Int(8, 5000).Int(1, version % 2);
  if (version % 2 == 1) out.Int(8, 0xd16e57);
  out.Int(8, 9);
  const auto closed = [](const SourceNode& item) { return !item.acl.entries.empty(); };
  out.Int(8, std::ranges::count_if(nodes, closed));
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!closed(nodes[i])) continue;
    out.Int(id_size, i + 1).Int(8, nodes[i].acl.entries.size());
    for (const AclEntry& entry : nodes[i].acl.entries) {
      out.Int(4, entry.permissions).Text(entry.scheme).Text(entry.id);
    }
  }
  out.Int(8, nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    const NodeStat& stat = nodes[i].node.stat;
    const uint64_t open = i % 2 == 0 ? 0 : UINT64_MAX;
    const bool has_id = closed(nodes[i]) || !nodes[i].acl.known();
    out.Text(nodes[i].path).Text(nodes[i].node.data).Int(id_size, has_id ? i + 1 : open);
    if (version == 5) out.Int(1, i % 2);
    out.Int(8, stat.czxid).Int(8, stat.mzxid).Int(8, stat.ctime_ms).Int(8, stat.mtime_ms);
    out.Int(4, stat.version).Int(4, stat.cversion).Int(4, stat.aversion);
    out.Int(8, stat.ephemeral_owner);
    if (version == 5) out.Int(4, nodes[i].node.data.size());
    out.Int(4, 77).Int(8, stat.pzxid).Int(version >= 7 ? 8 : 4, stat.stored_sequence);
    if (version == 5) out.Int(8, 200);
    if (version == 8) out.Int(1, i % 2).Int(i % 2 * 8, 60000);
  }
  out.Int(8, 1).Int(8, 8).Int(8, 30000).Int(8, 1).Text("digest").Text(kSessionSecret);
  if (version != 5) out.Text("the members");
  return out.bytes;
}

// Blocks that are not compressed, of 100 bytes each, so that fields cross them.
inline std::string InKeeperBlocks(std::string_view plain) {
  KeeperBytes out;
  for (size_t at = 0; at < plain.size(); at += 100) {
    const std::string_view piece = plain.substr(at, 100);
    KeeperBytes block;
    block.Int(1, 2).Int(4, piece.size() + 9).Int(4, piece.size()).bytes += piece;
    const Hash128 checksum = CityHash128(block.bytes);
    out.Int(8, checksum.low).Int(8, checksum.high).bytes += block.bytes;
  }
  return out.bytes;
}

}  // namespace zkch::test
