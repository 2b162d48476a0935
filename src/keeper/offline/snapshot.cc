#include "keeper/offline/snapshot.h"

#include "keeper/jute.h"
#include "keeper/offline/record_parser.h"

namespace zkch {
namespace {

// After the checksum in each seal: the string "/".
constexpr std::string_view kSealEnd("\0\0\0\1/", 5);
constexpr size_t kSealBytes = 8 + kSealEnd.size();

// A TTL node keeps its lifetime where the owner would be, under this prefix.
bool HasTtlPrefix(int64_t owner) { return static_cast<uint64_t>(owner) >> 40 == 0xff0000; }

class SnapshotParser : private RecordParser {
 public:
  // Without a visitor, the nodes go into the snapshot's tree.
  SnapshotParser(InputStream& in, const Control& control, SnapshotVisitor visit = {})
      : RecordParser(in, control), visit_(std::move(visit)) {}

  absl::StatusOr<Snapshot> Run() && {
    ReadHeader();
    ReadSessions();
    ReadAcls();
    ReadNodes();
    ReadSeal();
    ZKCH_RETURN_IF_ERROR(status_);
    while (status_.ok() && !Peek(1).empty()) ReadTrailer();
    // The tree is whole and checked, even if a trailer is not.
    if (!status_.ok() && !absl::IsOutOfRange(status_)) return status_;
    return std::move(snapshot_);
  }

 private:
  void ReadHeader() {
    const std::string_view magic = Summed(Take(4));
    // A crash can leave a file that has its size but not yet its content.
    if (magic == std::string_view("\0\0\0\0", 4)) Unfinished();
    if (magic != kSnapshotMagic) Fail(0, "this is not a ZooKeeper snapshot");
    if (const int32_t version = Int(); version != 2) {
      Fail(4, fmt::format("the snapshot has format version {}, and zkch reads version 2", version));
    }
    Long();  // The database's id.
  }

  void ReadSessions() {
    for (int32_t count = Int(); count > 0 && Proceed(); --count) {
      if (const int64_t id = Long(); HasTtlPrefix(id)) sessions_like_ttl_.insert(id);
      Int();
    }
  }

  void ReadAcls() {
    for (int32_t count = Int(); count > 0 && Proceed(); --count) {
      const int64_t id = Long();
      Acl acl;
      for (int32_t entries = Int(); entries > 0 && Proceed(); --entries) {
        acl.push_back({Int(), std::string(String()), std::string(String())});
      }
      acls_[id] = WithoutOpenAcl(std::move(acl));
    }
  }

  // The table is written before the nodes, so it lacks an ACL that came into use meanwhile. The
  // log then has it.
  NodeAcl AclWithId(int64_t id) const {
    const auto found = acls_.find(id);
    return found == acls_.end() ? NodeAcl{{}, NodeAcl::State::kHidden} : NodeAcl{found->second};
  }

  void ReadNodes() {
    for (bool first = true; Proceed(); first = false) {
      const uint64_t offset = in_.offset();
      const std::string path(String());
      if (first != path.empty()) return Fail(offset, "the root must come first, and only once");
      if (path == "/") return;
      Node node{std::string(String())};
      NodeAcl acl = AclWithId(Long());
      node.stat = ReadStat();
      if (!status_.ok()) return;
      const std::string_view name = first ? std::string_view("/") : path;
      const absl::Status added = visit_ ? visit_(name, std::move(node), std::move(acl))
                                        : snapshot_.tree.Add(name, std::move(node), std::move(acl));
      if (!added.ok()) Fail(offset, Message(added));
    }
  }

  NodeStat ReadStat() {
    JuteReader in(Summed(Take(60)));
    NodeStat stat{.czxid = in.Long(), .mzxid = in.Long()};
    stat.ctime_ms = in.Long();
    stat.mtime_ms = in.Long();
    for (int32_t* version : {&stat.version, &stat.cversion, &stat.aversion}) *version = in.Int();
    const int64_t owner = in.Long();
    // Clients see no owner on containers and TTL nodes.
    const bool ttl = HasTtlPrefix(owner) && !sessions_like_ttl_.contains(owner);
    stat.ephemeral_owner = ttl || owner == INT64_MIN ? 0 : owner;
    stat.pzxid = in.Long();
    snapshot_.newest_zxid = std::max({snapshot_.newest_zxid, stat.czxid, stat.mzxid, stat.pzxid});
    snapshot_.newest_time_ms = std::max({snapshot_.newest_time_ms, stat.ctime_ms, stat.mtime_ms});
    return stat;
  }

  // A zxid with a digest of the tree, or from 3.9 a zxid alone.
  void ReadTrailer() {
    const int64_t zxid = Long();
    if (!Peek(kSealBytes).ends_with(kSealEnd)) {
      if (Int() < 2) {
        String();
      } else {
        Long();
      }
    }
    ReadSeal();
    if (status_.ok()) snapshot_.end_zxid = std::max(snapshot_.end_zxid, zxid);
  }

  void ReadSeal() {
    const uint64_t offset = in_.offset();
    const int64_t computed = checksum_;
    const bool matches = Long() == computed;
    if (Summed(Take(kSealEnd.size())) != kSealEnd || !matches) {
      Fail(offset, "the checksum here does not match the bytes before it");
    }
  }

  std::string_view Summed(std::string_view bytes) {
    checksum_ = Adler32(bytes, checksum_);
    return bytes;
  }

  int32_t Int() { return JuteReader(Summed(Take(4))).Int(); }
  int64_t Long() { return JuteReader(Summed(Take(8))).Long(); }

  std::string_view String() {
    const uint64_t offset = in_.offset();
    const auto size = static_cast<uint32_t>(Int());
    if (size == UINT32_MAX) return {};
    return Summed(TakeRecord(offset, size));
  }

  SnapshotVisitor visit_;
  uint32_t checksum_ = Adler32({});
  std::set<int64_t> sessions_like_ttl_;
  std::map<int64_t, Acl> acls_{{kOpenAclId, {}}};
  Snapshot snapshot_;
};

}  // namespace

absl::StatusOr<Snapshot> ReadSnapshot(InputStream& in, const Control& control) {
  return SnapshotParser(in, control).Run();
}

absl::Status StreamSnapshot(InputStream& in, const SnapshotVisitor& visit, const Control& control) {
  return SnapshotParser(in, control, visit).Run().status();
}

}  // namespace zkch
