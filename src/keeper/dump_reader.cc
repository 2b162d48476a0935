#include "keeper/dump_reader.h"

#include "base/status.h"
#include "keeper/dump_format.h"
#include "keeper/errors.h"

namespace zkch {

absl::StatusOr<std::unique_ptr<MemoryTree>> ReadDump(InputStream& in, const Control& control) {
  auto tree = std::make_unique<MemoryTree>();
  std::vector<std::pair<std::string, int32_t>> child_counts;
  DumpHandlers handlers;
  handlers.header = [&](SourceInfo& info) {
    tree->SetNow(info.captured);
    tree->SetChroot(info.chroot);
    tree->SetOrigin(info.origin);
    const std::string& root = info.origin.root;
    for (size_t end = root.find('/', 1); end != std::string::npos; end = root.find('/', end + 1)) {
      ZKCH_RETURN_IF_ERROR(tree->Insert(root.substr(0, end), {}));
    }
    return absl::OkStatus();
  };
  handlers.node = [&](DumpLine& line) {
    SourceNode& item = line.item;
    if (line.children) child_counts.emplace_back(item.path, *line.children);
    absl::Status inserted = tree->Insert(item.path, std::move(item.node), std::move(item.acl));
    if (!item.unreadable) return inserted;
    // A node that could be read but not listed comes twice.
    tree->SetUnreadable(item.path, Annotate(NoPermission(item.path), "when the dump was made"));
    return absl::IsAlreadyExists(inserted) ? absl::OkStatus() : inserted;
  };
  ZKCH_RETURN_IF_ERROR(ParseDump(in, handlers, "loading", control));
  for (const auto& [path, counted] : child_counts) {
    const absl::StatusOr<Node> node = tree->ReadOne(path);
    if (!node.ok() || node->stat.num_children == counted) continue;
    tree->SetChildVersion(
        path, SettledChildVersion(node->stat.cversion, counted, node->stat.num_children));
  }
  return tree;
}

absl::StatusOr<std::unique_ptr<MemoryTree>> LoadDump(const std::string& path,
                                                     const Control& control) try {
  ZKCH_ASSIGN_OR_RETURN(InputStream in, InputStream::Open(path));
  return ReadDump(in, control);
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
