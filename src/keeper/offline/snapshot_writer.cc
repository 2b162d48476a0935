#include "keeper/offline/snapshot_writer.h"

#include "base/status.h"
#include "base/text.h"
#include "keeper/jute.h"

namespace zkch {
namespace {

std::string AclInJute(const Acl& acl) {
  std::string bytes;
  JuteWriter out(bytes);
  out.Int(static_cast<int32_t>(acl.size()));
  for (const AclEntry& entry : acl) {
    out.Int(entry.permissions).String(entry.scheme).String(entry.id);
  }
  return bytes;
}

// That of /zookeeper/config.
Acl ReadOnlyAcl() { return {{1, "world", "anyone"}}; }

}  // namespace

AclTable::AclTable() { Add(ReadOnlyAcl()); }

void AclTable::Add(const Acl& acl) {
  if (!acl.empty()) ids_.try_emplace(AclInJute(acl), std::ssize(ids_) + 1);
}

std::optional<int64_t> AclTable::IdOf(const Acl& acl) const {
  if (acl.empty()) return kOpenAclId;
  const auto found = ids_.find(AclInJute(acl));
  return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

void AclTable::AppendTo(std::string& out) const {
  JuteWriter(out).Int(static_cast<int32_t>(ids_.size()));
  for (const auto& [bytes, id] : ids_) {
    JuteWriter(out).Long(id);
    out += bytes;
  }
}

bool ZooKeeperAllowsName(std::string_view name) {
  while (!name.empty()) {
    char32_t c = 0;
    const size_t length = DecodeUtf8(name, c);
    if (length == 0 || c < 0x20 || (c >= 0x7f && c <= 0x9f) || (c >= 0xd800 && c <= 0xf8ff) ||
        c >= 0xfff0) {
      return false;
    }
    name.remove_prefix(length);
  }
  return true;
}

SnapshotWriter::SnapshotWriter(File& file, const AclTable& acls)
    : file_(file), acls_(acls), out_(kSnapshotMagic) {
  JuteWriter(out_).Int(2).Long(kWrittenByZkch).Int(0);  // Version 2, and no sessions.
  acls.AppendTo(out_);
}

absl::Status SnapshotWriter::Add(std::string_view path, const Node& node, const Acl& acl) {
  const std::optional<int64_t> acl_id = acls_.IdOf(acl);
  if (!acl_id) return BadInput("the source changed while it was read, at {}", path);
  const NodeStat& stat = node.stat;
  JuteWriter out(out_);
  out.String(path == "/" ? "" : path).String(node.data).Long(*acl_id);
  out.Long(stat.czxid).Long(stat.mzxid).Long(stat.ctime_ms).Long(stat.mtime_ms);
  out.Int(stat.version).Int(stat.cversion).Int(stat.aversion);
  out.Long(0).Long(stat.pzxid);  // No owner.
  return out_.size() < (size_t{256} << 10) ? absl::OkStatus() : Flush();
}

absl::Status SnapshotWriter::Finish() {
  ZKCH_RETURN_IF_ERROR(Add("/zookeeper", {}, {}));
  ZKCH_RETURN_IF_ERROR(Add("/zookeeper/config", {}, ReadOnlyAcl()));
  ZKCH_RETURN_IF_ERROR(Add("/zookeeper/quota", {}, {}));
  JuteWriter(out_).String("/");
  ZKCH_RETURN_IF_ERROR(Flush());
  // Releases since 3.6 may add a digest here, and do not miss it.
  JuteWriter(out_).Long(checksum_).String("/");
  return Flush();
}

absl::Status SnapshotWriter::Flush() {
  checksum_ = Adler32(out_, checksum_);
  ZKCH_RETURN_IF_ERROR(file_.Write(out_));
  out_.clear();
  return absl::OkStatus();
}

}  // namespace zkch
