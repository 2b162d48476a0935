#include "restore/spooled_source.h"

#include "base/file.h"
#include "base/status.h"
#include "keeper/jute.h"
#include "keeper/path_cover.h"

namespace zkch {
namespace {

void AppendSpooled(const SourceNode& item, std::string& block) {
  const NodeStat& stat = item.node.stat;
  JuteWriter out(block);
  out.String(item.path).String(item.node.data);
  out.Long(stat.czxid).Long(stat.mzxid).Long(stat.pzxid).Long(stat.ctime_ms).Long(stat.mtime_ms);
  out.Long(stat.ephemeral_owner).Int(stat.version).Int(stat.cversion).Int(stat.aversion);
  out.Int(stat.num_children).Long(stat.stored_sequence).Byte(item.unreadable ? 1 : 0);
  out.Byte(static_cast<uint8_t>(item.acl.state)).Int(static_cast<int32_t>(item.acl.entries.size()));
  for (const AclEntry& entry : item.acl.entries) {
    out.Int(entry.permissions).String(entry.scheme).String(entry.id);
  }
}

SourceNode ReadSpooled(JuteReader& in) {
  SourceNode item;
  item.path = in.String();
  item.node.data = in.String();
  item.node.stat = {in.Long(), in.Long(), in.Long(), in.Long(), in.Long(), in.Long(),
                    in.Int(),  in.Int(),  in.Int(),  in.Int(),  in.Long()};
  item.unreadable = in.Byte() != 0;
  item.acl.state = static_cast<NodeAcl::State>(in.Byte());
  item.acl.entries.resize(in.Count(12));
  for (AclEntry& entry : item.acl.entries) {
    entry.permissions = in.Int();
    entry.scheme = in.String();
    entry.id = in.String();
  }
  return item;
}

class SpooledSource final : public TreeSource {
 public:
  explicit SpooledSource(std::unique_ptr<TreeSource> source)
      : info_(source->info()), source_(std::move(source)) {}

  const SourceInfo& info() const override { return info_; }

  absl::Status ForEach(const Names& roots, const Visitor& visit, const Control& control) override {
    if (file_) return Replay(*file_, roots, visit, control);
    return roots.empty() ? Record(visit, control) : source_->ForEach(roots, visit, control);
  }

 private:
  absl::Status Record(const Visitor& visit, const Control& control) {
    constexpr size_t kBlockBytes = size_t{1} << 20;
    ZKCH_ASSIGN_OR_RETURN(File file, File::Temporary());
    block_sizes_.clear();
    std::string block;
    const auto flush = [&] {
      block_sizes_.push_back(block.size());
      return file.Write(std::exchange(block, {}));
    };
    const auto keep = [&](SourceNode& item) {
      AppendSpooled(item, block);
      if (block.size() >= kBlockBytes) ZKCH_RETURN_IF_ERROR(flush());
      return visit(item);
    };
    ZKCH_RETURN_IF_ERROR(source_->ForEach({}, keep, control));
    ZKCH_RETURN_IF_ERROR(flush());
    file_ = std::move(file);
    source_.reset();
    return absl::OkStatus();
  }

  absl::Status Replay(File& file, const Names& roots, const Visitor& visit,
                      const Control& control) const {
    const PathCover wanted(roots);
    uint64_t offset = 0;
    uint64_t nodes = 0;
    std::string block;
    for (const size_t size : block_sizes_) {
      block.resize(size);
      ZKCH_ASSIGN_OR_RETURN(const size_t read, file.ReadAt(offset, block.data(), size));
      if (read != size) return absl::DataLossError("a temporary file is cut short");
      offset += size;
      for (JuteReader in(block); in.left() > 0; ++nodes) {
        SourceNode item = ReadSpooled(in);
        if (!in.ok()) return absl::DataLossError("a temporary file is damaged");
        if (roots.empty() || wanted.Covers(item.path)) ZKCH_RETURN_IF_ERROR(visit(item));
      }
      ZKCH_RETURN_IF_ERROR(control.Checkpoint("reading", nodes));
    }
    return absl::OkStatus();
  }

  const SourceInfo info_;
  std::unique_ptr<TreeSource> source_;  // Until there is a file.
  std::optional<File> file_;
  std::vector<size_t> block_sizes_;
};

}  // namespace

std::unique_ptr<TreeSource> SpoolSource(std::unique_ptr<TreeSource> source) {
  return std::make_unique<SpooledSource>(std::move(source));
}

}  // namespace zkch
