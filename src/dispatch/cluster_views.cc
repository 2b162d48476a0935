// The views of hosts, tables and DDL.
#include "base/status.h"
#include "base/text.h"
#include "dispatch/long_entries.h"
#include "dispatch/view_call.h"
#include "report/write_views.h"
#include "zkch/view/ddl_wait.h"

namespace zkch {
namespace {

absl::StatusOr<Cluster> ScanForView(const ViewCall& call) {
  return call.client().Scan(call.request.scan, call.control);
}

template <typename T>
Viewed FinishListing(const ViewCall& call, const T& view,
                     absl::Status (*write)(const T&, Format, const TextSink&)) {
  ZKCH_RETURN_IF_ERROR(write(view, call.request.format, call.sink));
  return ViewResult{StatusOfGaps(view.gaps)};
}

absl::StatusOr<Cluster> ScanForViewOfTable(const ViewCall& call) {
  const ViewRequest& request = call.request;
  if (request.table.empty()) return BadInput("{} needs a table", request.name);
  return call.client().ScanTable(request.table, request.scan, call.control);
}

// `write` takes the cluster, the selection, the format and the sink.
template <typename Writer>
Viewed RunViewOfTable(const ViewCall& call, TableAspect aspect, const Writer& write) {
  const ViewRequest& request = call.request;
  const bool of_all =
      request.table.empty() && (aspect == TableAspect::kQueue || aspect == TableAspect::kMutations);
  ZKCH_ASSIGN_OR_RETURN(Cluster cluster, of_all ? ScanForView(call) : ScanForViewOfTable(call));
  ZKCH_ASSIGN_OR_RETURN(const Selection selection,
                        of_all ? SelectAllTables(cluster) : SelectTables(cluster, request.table));
  if (ShowsManyEntries(request, aspect, selection))
    return StreamEntries(call, aspect, cluster, selection);
  TreeReader& tree = call.client().tree();
  ZKCH_RETURN_IF_ERROR(aspect == TableAspect::kLog && request.tail
                           ? LoadLogTail(tree, selection, *request.tail, cluster, call.control)
                           : LoadFor(aspect, tree, selection, cluster, call.control));
  ZKCH_RETURN_IF_ERROR(write(cluster, selection, request.format, call.sink));
  return ViewResult{StatusOfGaps(GapsOf(cluster, selection))};
}

Viewed FollowLogView(const ViewCall& call) {
  const ViewRequest& request = call.request;
  if (!call.client().connected())
    return BadInput("--follow needs a server: a dump does not change");
  const absl::Duration interval = request.interval.value_or(absl::Seconds(1));
  if (interval <= absl::ZeroDuration()) return BadInput("--interval must be above 0");
  ZKCH_ASSIGN_OR_RETURN(const Cluster cluster, ScanForViewOfTable(call));
  ZKCH_ASSIGN_OR_RETURN(const Selection selection, SelectTables(cluster, request.table));
  ZKCH_ASSIGN_OR_RETURN(
      LogFollower follower,
      LogFollower::Start(call.client().tree(), selection, call.control, request.tail.value_or(0)));
  call.Note(fmt::format("waiting for new entries in {}{}", Count(selection.tables.size(), "log"),
                        FlagOr("; Ctrl-C ends", "")));
  ViewResult result;
  const auto write = [&](const LogPoll& poll) {
    result.status.Update(StatusOfGaps(poll.gaps));
    return call.sink(RenderLogPoll(poll, request.format, selection.tables.size() > 1));
  };
  ZKCH_RETURN_IF_ERROR(write({.gaps = GapsOf(cluster, selection)}));
  ZKCH_RETURN_IF_ERROR(follower.Run(interval, write, call.control));
  return result;
}

Viewed AwaitDdlView(const ViewCall& call) {
  const ViewRequest& request = call.request;
  DdlWaitOptions options{request.scan, request.check.evidence.aliases, request.all};
  if (request.wait_limit) options.limit = *request.wait_limit;
  // A dump does not change.
  if (!call.client().connected()) options.limit = absl::ZeroDuration();
  options.on_change = [&](const DdlView& view) { call.Note(RenderDdlProgress(view)); };
  ZKCH_ASSIGN_OR_RETURN(const DdlView view, AwaitDdl(call.client().tree(), options, call.control));
  ZKCH_RETURN_IF_ERROR(WriteDdl(view, request.format, call.sink));
  return ViewResult{StatusOfGaps(view.gaps), view.unfinished() > 0};
}

}  // namespace

Viewed RunHostsView(ViewCall& call) {
  ZKCH_ASSIGN_OR_RETURN(const Cluster cluster, ScanForView(call));
  ZKCH_ASSIGN_OR_RETURN(const CheckOptions asked,
                        call.client().WithAnswers(cluster, call.request.check, {}, call.control));
  return FinishListing(call, ViewHostsAsked(cluster, asked.evidence), WriteHosts);
}

Viewed RunTablesView(ViewCall& call) {
  ZKCH_ASSIGN_OR_RETURN(const Cluster cluster, ScanForView(call));
  return FinishListing(call, ViewTables(cluster), WriteTables);
}

Viewed RunReplicasView(ViewCall& call) {
  return RunViewOfTable(call, TableAspect::kReplicas, WriteReplicas);
}

Viewed RunQueueView(ViewCall& call) {
  return RunViewOfTable(call, TableAspect::kQueue, WriteQueue);
}

Viewed RunMutationsView(ViewCall& call) {
  return RunViewOfTable(call, TableAspect::kMutations, WriteMutations);
}

Viewed RunLogView(ViewCall& call) {
  if (call.request.follow) return FollowLogView(call);
  return RunViewOfTable(call, TableAspect::kLog, WriteLog);
}

Viewed RunPartsView(ViewCall& call) {
  const std::optional<std::string>& part = call.request.lineage;
  if (!part) return RunViewOfTable(call, TableAspect::kParts, WriteParts);
  const auto trace = [&](const Cluster& cluster, const Selection& selection, Format format,
                         const TextSink& sink) {
    return WriteLineage(cluster, selection, *part, format, sink);
  };
  return RunViewOfTable(call, TableAspect::kLineage, trace);
}

Viewed RunDdlView(ViewCall& call) {
  const ViewRequest& request = call.request;
  if (request.wait_limit && !request.wait) return BadInput("--wait-limit needs --wait");
  ZKCH_ASSIGN_OR_RETURN(Cluster cluster, ScanForView(call));
  if (request.wait) return AwaitDdlView(call);
  ZKCH_RETURN_IF_ERROR(LoadDatabaseLogs(call.client().tree(), /*all=*/true, cluster, call.control));
  return FinishListing(call, ViewDdl(cluster, request.all, request.check.evidence.aliases),
                       WriteDdl);
}

}  // namespace zkch
