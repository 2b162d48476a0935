#include "keeper/offline/keeper_snapshot.h"

#include <algorithm>
#include <deque>

#include "keeper/file_limits.h"
#include "keeper/offline/compressed_blocks.h"
#include "keeper/offline/little_endian.h"
#include "keeper/offline/record_parser.h"
#include "keeper/offline/txn.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

constexpr int kOldestKeeperSnapshot = 5;
constexpr int kNewestKeeperSnapshot = 8;
constexpr std::string_view kChunkedSnapshotMagic = "CKFS";
// Raft's header starts with a type, the last index, its term and a size.
constexpr size_t kRaftHeaderBytes = 25;

class KeeperSnapshotParser : private RecordParser {
 public:
  using RecordParser::RecordParser;

  absl::StatusOr<KeeperSnapshot> Run() && {
    ReadHeader();
    ReadAcls();
    for (auto count = Number<uint64_t>(); count > 0 && Proceed(); --count) ReadNode();
    ReadSessions();
    if (!Peek(1).empty()) String();  // The ensemble's members.
    if (!Peek(1).empty()) Fail(in_.offset(), "there is more after the end of the snapshot");
    ZKCH_RETURN_IF_ERROR(status_);
    ZKCH_RETURN_IF_ERROR(BuildTree());
    return std::move(snapshot_);
  }

 private:
  struct StoredNode {
    std::string path;
    Node node;
    uint64_t acl_id = 0;
  };

  void ReadHeader() {
    if (Peek(kChunkedSnapshotMagic.size()) == kChunkedSnapshotMagic) {
      return Fail(0, "this is a chunked Keeper snapshot (CKFS), which zkch does not read");
    }
    snapshot_.version = Number<uint8_t>();
    if (snapshot_.version < kOldestKeeperSnapshot || snapshot_.version > kNewestKeeperSnapshot) {
      Fail(0, fmt::format("the Keeper snapshot has version {}, and zkch reads versions {} to {}",
                          snapshot_.version, kOldestKeeperSnapshot, kNewestKeeperSnapshot));
    }
    const std::string_view raft = String();
    if (raft.size() < kRaftHeaderBytes) Fail(1, "Raft's header is too short");
    snapshot_.last_index = LittleEndianAt<uint64_t>(raft, 1);
    Number<int64_t>();                               // The last zxid.
    if (Number<uint8_t>() != 0) Number<uint64_t>();  // A digest of the tree, after its version.
    Number<int64_t>();                               // The next session's id.
  }

  // Nothing is ever stored under the two ids of an open node.
  uint64_t AclId() {
    if (snapshot_.version >= 7) {
      const auto id = Number<uint32_t>();
      return id == UINT32_MAX ? 0 : id;
    }
    const auto id = Number<uint64_t>();
    return id == UINT64_MAX ? 0 : id;
  }

  void ReadAcls() {
    for (auto count = Number<uint64_t>(); count > 0 && Proceed(); --count) {
      const uint64_t id = AclId();
      Acl acl;
      for (auto entries = Number<uint64_t>(); entries > 0 && Proceed(); --entries) {
        const uint64_t offset = in_.offset();
        acl.push_back({Number<int32_t>(), std::string(String()), std::string(String())});
        if (acl.back().scheme.empty()) Fail(offset, "an ACL entry has no scheme");
      }
      acls_.emplace(id, WithoutOpenAcl(std::move(acl)));
    }
  }

  void ReadNode() {
    const uint64_t offset = in_.offset();
    StoredNode& stored = nodes_.emplace_back();
    stored.path = String();
    // Where the file is damaged these bytes may be part of a value, so they are not shown.
    if (!ValidatePath(stored.path).ok()) Fail(offset, "no valid path starts here");
    if (const absl::Status depth = CheckTreeDepth(stored.path); !depth.ok()) {
      Fail(offset, Message(depth));
    }
    stored.node.data = String();
    stored.acl_id = AclId();
    stored.node.stat = ReadStat();
  }

  NodeStat ReadStat() {
    const int version = snapshot_.version;
    if (version == 5) Flag();  // Whether the node is sequential.
    NodeStat stat;
    for (int64_t* field : {&stat.czxid, &stat.mzxid, &stat.ctime_ms, &stat.mtime_ms}) {
      *field = Number<int64_t>();
    }
    for (int32_t* field : {&stat.version, &stat.cversion, &stat.aversion}) {
      *field = Number<int32_t>();
    }
    stat.ephemeral_owner = Number<int64_t>();
    if (version == 5) Number<int32_t>();  // The length of the value.
    Number<int32_t>();                    // The number of children, which may be wrong.
    stat.pzxid = Number<int64_t>();
    const uint64_t offset = in_.offset();
    const int64_t sequence = version >= 7 ? Number<int64_t>() : int64_t{Number<uint32_t>()};
    stat.stored_sequence = stat.ephemeral() ? 0 : sequence;
    if (stat.stored_sequence < 0) Fail(offset, "a sequence counter is negative");
    if (version == 5) Number<uint64_t>();           // The node's size in memory.
    if (version >= 8 && Flag()) Number<int64_t>();  // Its time to live.
    return stat;
  }

  void ReadSessions() {
    for (auto count = Number<uint64_t>(); count > 0 && Proceed(); --count) {
      Take(16);  // The id and the timeout.
      for (auto identities = Number<uint64_t>(); identities > 0 && Proceed(); --identities) {
        String();
        String();
      }
    }
  }

  absl::Status BuildTree() {
    // A parent's path is the start of its children's, so it comes before them.
    std::ranges::sort(nodes_, {}, &StoredNode::path);
    if (nodes_.empty() || nodes_.front().path != "/") {
      return BadInput("{}: the snapshot has no root node", in_.path());
    }
    const auto twice = std::ranges::adjacent_find(nodes_, {}, &StoredNode::path);
    if (twice != nodes_.end()) return BadInput("{}: {} comes twice", in_.path(), twice->path);
    snapshot_.tree = std::make_unique<MemoryTree>();
    int64_t newest_ms = 0;
    for (uint64_t done = 1; !nodes_.empty(); nodes_.pop_front(), ++done) {
      const NodeStat& stat = nodes_.front().node.stat;
      newest_ms = std::max({newest_ms, stat.ctime_ms, stat.mtime_ms});
      ZKCH_RETURN_IF_ERROR(Place(nodes_.front()));
      if (done % 4096 == 0) ZKCH_RETURN_IF_ERROR(control_.Checkpoint("indexing", done));
    }
    snapshot_.tree->SetNow(absl::FromUnixMillis(newest_ms));
    return absl::OkStatus();
  }

  absl::Status Place(StoredNode& stored) {
    const auto found = acls_.find(stored.acl_id);
    NodeAcl acl =
        found == acls_.end() ? NodeAcl{{}, NodeAcl::State::kHidden} : NodeAcl{found->second};
    absl::Status placed =
        snapshot_.tree->Insert(stored.path, std::move(stored.node), std::move(acl));
    if (placed.ok() && found == acls_.end()) ++snapshot_.without_acl;
    if (!absl::IsNotFound(placed)) return placed;
    // It counts for the nearest node above it that has no parent, or else is one itself.
    for (std::string_view above = ParentPath(stored.path); above != "/";
         above = ParentPath(above)) {
      const auto top = snapshot_.parentless.find(above);
      if (top == snapshot_.parentless.end()) continue;
      ++top->second;
      return absl::OkStatus();
    }
    snapshot_.parentless.emplace(std::move(stored.path), 0);
    return absl::OkStatus();
  }

  template <typename Int>
  Int Number() {
    return LittleEndianAt<Int>(Take(sizeof(Int)));
  }

  bool Flag() {
    const uint64_t offset = in_.offset();
    const auto byte = Number<uint8_t>();
    if (byte > 1) Fail(offset, "a flag is neither 0 nor 1");
    return byte == 1;
  }

  // Its length comes first, seven bits to a byte.
  std::string_view String() {
    const uint64_t offset = in_.offset();
    uint64_t size = 0;
    uint8_t byte = 0x80;
    for (int shift = 0; byte >= 0x80 && shift < 63; shift += 7) {
      byte = Number<uint8_t>();
      size |= uint64_t{byte & 0x7fU} << shift;
    }
    return TakeRecord(offset, byte >= 0x80 ? UINT64_MAX : size);
  }

  std::map<uint64_t, Acl> acls_{{0, {}}};
  std::deque<StoredNode> nodes_;  // Gives its memory back while the tree grows.
  KeeperSnapshot snapshot_;
};

// A small version, the length of Raft's header in one or two bytes, and then its type.
bool StartsPlainKeeperSnapshot(std::string_view head) {
  const auto byte = [&](size_t at) { return LittleEndianAt<uint8_t>(head, at); };
  return head.size() > kRaftHeaderBytes && byte(0) < ' ' && byte(1) >= kRaftHeaderBytes &&
         byte(byte(1) >= 0x80 ? 3 : 2) <= 2;
}

}  // namespace

bool StartsKeeperSnapshot(std::string_view head) {
  return head.starts_with(kChunkedSnapshotMagic) || StartsCompressedBlock(head) ||
         StartsPlainKeeperSnapshot(head);
}

absl::StatusOr<KeeperSnapshot> ReadKeeperSnapshot(InputStream in, const Control& control) {
  ZKCH_ASSIGN_OR_RETURN(const std::string_view head, in.Peek(32));
  if (StartsCompressedBlock(head)) in = UnpackBlocks(std::move(in));
  return KeeperSnapshotParser(in, control).Run();
}

}  // namespace zkch
