#include "base/gzip_writer.h"
#include "base/output_file.h"
#include "base/status.h"
#include "keeper/dump_format.h"
#include "keeper/patience.h"
#include "keeper/walked_source.h"
#include "zkch/keeper/dump.h"

namespace zkch {

absl::StatusOr<DumpSummary> WriteDump(TreeReader& tree, const DumpSink& sink,
                                      const DumpOptions& options, const Control& control) {
  return Interruptible(control, [&]() -> absl::StatusOr<DumpSummary> {
    ZKCH_RETURN_IF_ERROR(tree.ReadOne(options.root).status());
    ZKCH_ASSIGN_OR_RETURN(const std::unique_ptr<TreeSource> source,
                          ViewAsSource(tree, {options.root, options.exclude, options.acls}));
    std::string out = DumpHeaderLine(source->info());
    DumpSummary summary;
    const auto append = [&](const SourceNode& item) {
      AppendDumpLine(out, item);
      ++summary.nodes;
      if (item.unreadable) summary.unreadable.push_back(item.path);
      if (item.acl.state == NodeAcl::State::kAssumed) ++summary.acls_assumed;
      if (item.acl.state == NodeAcl::State::kHidden) ++summary.acls_hidden;
      if (out.size() < (size_t{256} << 10)) return absl::OkStatus();
      absl::Status written = sink(out);
      out.clear();
      return written;
    };
    ZKCH_RETURN_IF_ERROR(source->ForEach({}, append, WithActivity(control, "dumping")));
    ZKCH_RETURN_IF_ERROR(sink(out + DumpTrailerLine(summary.nodes)));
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
