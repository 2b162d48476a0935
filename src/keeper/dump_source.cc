#include "keeper/dump_source.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "base/status.h"
#include "keeper/dump_format.h"
#include "keeper/path_cover.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

// Paths are remembered by their hashes, which keeps the memory small.
size_t DumpPathKey(std::string_view path) { return absl::Hash<std::string_view>()(path); }

class DumpSource final : public TreeSource {
 public:
  explicit DumpSource(RereadableFile file) : file_(std::move(file)) {}

  // Checks what loading it would, and counts the children of each node.
  absl::Status Index(const Control& control) {
    absl::flat_hash_set<size_t> seen;
    DumpHandlers handlers;
    handlers.header = [&](SourceInfo& info) {
      info_ = std::move(info);
      return absl::OkStatus();
    };
    handlers.node = [&](const DumpLine& line) {
      const std::string& path = line.item.path;
      const size_t key = DumpPathKey(path);
      if (line.item.unreadable) unreadable_.insert(key);
      if (!seen.insert(key).second) {
        // A node that could be read but not listed comes twice.
        return line.item.unreadable ? absl::OkStatus() : BadInput("{} is there already", path);
      }
      if (path == info_.origin.root) return absl::OkStatus();
      const size_t parent = DumpPathKey(ParentPath(path));
      if (!seen.contains(parent)) return BadInput("{} has no parent", path);
      ++children_[parent];
      return absl::OkStatus();
    };
    ZKCH_ASSIGN_OR_RETURN(InputStream in, file_.Read());
    ZKCH_RETURN_IF_ERROR(ParseDump(in, handlers, "checking", control));
    // Older dumps do not name the server, but may hold its own nodes.
    if (ServerKind& server = info_.origin.server;
        server == ServerKind::kUnknown && info_.chroot.empty()) {
      if (seen.contains(DumpPathKey("/zookeeper/quota"))) server = ServerKind::kZooKeeper;
      if (seen.contains(DumpPathKey("/keeper/api_version"))) server = ServerKind::kKeeper;
    }
    return absl::OkStatus();
  }

  const SourceInfo& info() const override { return info_; }

  absl::Status ForEach(const Names& roots, const Visitor& visit, const Control& control) override
      try {
    const PathCover wanted(roots);
    absl::flat_hash_set<size_t> gaps_visited;
    absl::Status visited;
    DumpHandlers handlers;
    handlers.header = [](SourceInfo&) { return absl::OkStatus(); };
    handlers.node = [&](DumpLine& line) {
      SourceNode& item = line.item;
      if (!roots.empty() && !wanted.Covers(item.path)) return absl::OkStatus();
      const size_t key = DumpPathKey(item.path);
      if (unreadable_.contains(key)) {
        if (!gaps_visited.insert(key).second) return absl::OkStatus();
        item = {item.path, {}, {{}, NodeAcl::State::kNotRecorded}, true};
      } else {
        NodeStat& stat = item.node.stat;
        const auto children = children_.find(key);
        stat.num_children = children == children_.end() ? 0 : children->second;
        stat.cversion = SettledChildVersion(
            stat.cversion, line.children.value_or(stat.num_children), stat.num_children);
      }
      visited = visit(item);
      return visited;
    };
    ZKCH_ASSIGN_OR_RETURN(InputStream in, file_.Read());
    const absl::Status parsed = ParseDump(in, handlers, "reading", control);
    return visited.ok() ? parsed : visited;
  } catch (...) {
    return CaughtException();
  }

 private:
  RereadableFile file_;
  SourceInfo info_;
  absl::flat_hash_map<size_t, int32_t> children_;
  absl::flat_hash_set<size_t> unreadable_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<TreeSource>> OpenDumpSource(RereadableFile file,
                                                           const Control& control) {
  auto source = std::make_unique<DumpSource>(std::move(file));
  ZKCH_RETURN_IF_ERROR(source->Index(control));
  return source;
}

}  // namespace zkch
