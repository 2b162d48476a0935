// The views that save a copy of something, or compare one.
#include "base/json.h"
#include "base/status.h"
#include "base/text.h"
#include "dispatch/view_call.h"
#include "zkch/report/answers.h"
#include "zkch/report/data_directory.h"
#include "zkch/report/views.h"
#include "zkch/view/exact_diff.h"

namespace zkch {
namespace {

// One side of an exact diff. The client, if any, must outlive the stream.
absl::StatusOr<std::unique_ptr<TreeSource>> StreamOfSide(ViewCall& side) {
  if (const Source* source = side.source(); source != nullptr && !source->from.empty()) {
    OfflineOptions offline = source->offline;
    if (!offline.on_note) offline.on_note = source->connection.on_note;
    return OpenTreeSource(source->from, offline, side.control);
  }
  ZKCH_ASSIGN_OR_RETURN(const Client* client, side.Open());
  const ViewRequest& request = side.request;
  return ViewAsSource(client->tree(), {request.scan.root, request.scan.exclude, request.acls});
}

// A client that it opens is closed again, so that two dumps are never in memory together.
absl::StatusOr<Cluster> ClusterOfSide(const ViewCall& call, const Source* source) {
  if (source == nullptr) return ScanForDiff(call.client().tree(), call.request.scan, call.control);
  ZKCH_ASSIGN_OR_RETURN(const Client client, Client::Open(*source, call.control));
  return ScanForDiff(client.tree(), call.request.scan, call.control);
}

absl::StatusOr<ClusterDiff> DiffOfView(ViewCall& call) {
  const ViewRequest& request = call.request;
  if (!request.before) return BadInput("diff needs the tree as it was before");
  if (request.exact) {
    ViewCall before(&*request.before, nullptr, request, call.sink, call.control);
    ZKCH_ASSIGN_OR_RETURN(const std::unique_ptr<TreeSource> a, StreamOfSide(before));
    ZKCH_ASSIGN_OR_RETURN(const std::unique_ptr<TreeSource> b, StreamOfSide(call));
    return DiffExactly(*a, *b, {.paths = {request.scan.root}, .exclude = request.scan.exclude},
                       call.control);
  }
  ZKCH_ASSIGN_OR_RETURN(const Cluster a, ClusterOfSide(call, &*request.before));
  ZKCH_ASSIGN_OR_RETURN(const Cluster b, ClusterOfSide(call, call.source()));
  // One empty side is a difference; two are the wrong root.
  ZKCH_RETURN_IF_ERROR(RequireClickHouse(a.empty() ? b : a, request.scan));
  return DiffClusters(a, b);
}

}  // namespace

Viewed RunDumpView(ViewCall& call) {
  const ViewRequest& request = call.request;
  const DumpOptions options{request.scan.root, request.scan.exclude, request.acls};
  TreeReader& tree = call.client().tree();
  const bool to_file = !request.output.empty();
  ZKCH_ASSIGN_OR_RETURN(const DumpSummary summary,
                        to_file ? SaveDump(tree, request.output, options, call.control)
                                : WriteDump(tree, call.sink, options, call.control));
  if (to_file) {
    call.Note(fmt::format("wrote {} to {}", Count(summary.nodes, "node"), request.output));
  }
  if (summary.acls_assumed > 0) {
    call.Note(
        FormatMessage("note: every ACL that was read is the same, so it is assumed for {} more; "
                      "--acls all reads each, which takes much longer",
                      Count(summary.acls_assumed, "node")));
  }
  if (summary.acls_hidden > 0) {
    call.Note(
        fmt::format("note: the server withheld the ACL of {}; for a backup, use an identity that "
                    "has the admin right",
                    Count(summary.acls_hidden, "node")));
  }
  if (!summary.unreadable.empty()) {
    return absl::PermissionDeniedError("the dump is incomplete; no permission to read " +
                                       JoinSome(summary.unreadable));
  }
  if (!to_file || !call.json()) return ViewResult{};
  return call.Finish(PrettyJson({{"schema", 1},
                                 {"nodes", summary.nodes},
                                 {"acls_assumed", summary.acls_assumed},
                                 {"acls_hidden", summary.acls_hidden}}));
}

Viewed RunDiffView(ViewCall& call) {
  ZKCH_ASSIGN_OR_RETURN(const ClusterDiff diff, DiffOfView(call));
  return call.Finish(RenderDiff(diff, call.request.format),
                     {StatusOfGaps(diff.gaps), !diff.differences.empty()});
}

Viewed RunDataDirectoryView(ViewCall& call) {
  const ViewRequest& request = call.request;
  const AskOptions& servers =
      call.source() != nullptr ? call.source()->clickhouse : call.client().clickhouse();
  ZKCH_ASSIGN_OR_RETURN(const Request asked,
                        WithServersParts(servers, request.restore, call.control));
  ZKCH_ASSIGN_OR_RETURN(const DataDirectoryRestore restore,
                        RestoreToDataDirectory(asked, request.output, request.apply, call.control));
  call.Warn(restore.plan.warnings);
  return call.Finish(RenderDataDirectory(restore, request.format, request.verbose),
                     {restore.plan.status()});
}

Viewed RunInventoryView(ViewCall& call) {
  const ViewRequest& request = call.request;
  if (request.output.empty()) return BadInput("inventory needs an output directory");
  ZKCH_ASSIGN_OR_RETURN(const SavedAnswers saved,
                        call.client().SaveAnswers(request.output, request.check.evidence.aliases,
                                                  request.scan, call.control));
  ViewResult result{StatusOfGaps(saved.gaps)};
  if (saved.files.empty()) result.status.Update(absl::UnavailableError("no server answered"));
  if (!call.json()) return call.Finish(RenderSavedAnswers(saved), result);
  json::array gaps;
  for (const Gap& gap : saved.gaps) gaps.push_back({{"path", gap.path}, {"reason", gap.reason}});
  return call.Finish(PrettyJson({{"schema", 1},
                                 {"files", JsonStrings(saved.files)},
                                 {"complete", saved.complete()},
                                 {"gaps", gaps},
                                 {"unseen", JsonStrings(saved.unseen)}}),
                     result);
}

}  // namespace zkch
