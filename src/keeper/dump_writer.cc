#include "base/gzip_writer.h"
#include "base/output_file.h"
#include "base/status.h"
#include "keeper/node_json.h"
#include "keeper/patience.h"
#include "zkch/keeper/dump.h"

namespace zkch {

absl::StatusOr<DumpSummary> WriteDump(TreeReader& tree, const DumpSink& sink,
                                      const DumpOptions& options, const Control& control) {
  return Interruptible(control, [&]() -> absl::StatusOr<DumpSummary> {
    ZKCH_RETURN_IF_ERROR(tree.ReadOne(options.root).status());
    json::object header{
        {"zkch_dump", 1}, {"root", options.root}, {"captured_ms", absl::ToUnixMillis(tree.Now())}};
    if (!tree.chroot().empty()) header["chroot"] = tree.chroot();
    std::string out = JsonLine(header);

    DumpSummary summary;
    const auto append = [&](std::string_view path, const Node& node, std::string_view end) {
      out += '{';
      AppendNodeFields(out, path, node);
      out += end;
      ++summary.nodes;
    };
    WalkOptions walk{options.exclude};
    walk.on_unreadable = [&](const std::string& path, const absl::Status&) {
      summary.unreadable.push_back(path);
      append(path, {}, ", \"unreadable\": true}\n");
    };
    const auto visit = [&](std::vector<WalkedNode>& batch) {
      for (const WalkedNode& item : batch) {
        append(item.path, item.node, "}\n");
        if (out.size() < (size_t{256} << 10)) continue;
        ZKCH_RETURN_IF_ERROR(sink(out));
        out.clear();
      }
      return control.Checkpoint("dumping", summary.nodes);
    };
    ZKCH_RETURN_IF_ERROR(Walk(tree, options.root, visit, walk));
    ZKCH_RETURN_IF_ERROR(sink(out + JsonLine({{"nodes", summary.nodes}})));
    return summary;
  });
}

absl::StatusOr<DumpSummary> SaveDump(TreeReader& tree, const std::string& path,
                                     const DumpOptions& options, const Control& control) {
  return Interruptible(control, [&]() -> absl::StatusOr<DumpSummary> {
    ZKCH_RETURN_IF_ERROR(CheckOutputFile(path, OutputKind::kDump));
    absl::StatusOr<DumpSummary> summary;
    ZKCH_RETURN_IF_ERROR(ReplaceFile(path, 0600, [&](File& file) {
      std::optional<GzipWriter> gzip;
      if (path.ends_with(".gz")) gzip.emplace(file);
      const auto sink = [&](std::string_view bytes) {
        return gzip ? gzip->Write(bytes) : file.Write(bytes);
      };
      summary = WriteDump(tree, sink, options, control);
      return summary.ok() && gzip ? gzip->Finish() : summary.status();
    }));
    return summary;
  });
}

}  // namespace zkch
