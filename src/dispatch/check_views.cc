// The views that judge the tree.
#include <absl/time/clock.h>

#include <algorithm>

#include "base/status.h"
#include "check/alike_tasks.h"
#include "dispatch/view_call.h"
#include "zkch/monitor/page.h"
#include "zkch/report/lifecycle.h"
#include "zkch/report/metrics.h"
#include "zkch/report/script.h"
#include "zkch/report/statements.h"
#include "zkch/statements.h"

namespace zkch {
namespace {

absl::StatusOr<Diagnosis> DiagnoseForView(const ViewCall& call, bool folded) {
  const CheckOptions& check = call.request.check;
  return call.client().DiagnoseByTable(folded ? CountingAlikeTasks(check) : check,
                                       call.request.scan, call.control);
}

Viewed FinishReport(const ViewCall& call, const Report& report, bool found) {
  call.Warn(report.warnings);
  ZKCH_RETURN_IF_ERROR(WriteReport(report, call.request.format, call.request.verbose, call.sink));
  return ViewResult{report.status(), found};
}

LifecycleOptions LifecycleOfView(const ViewRequest& request) {
  LifecycleOptions options = request.lifecycle;
  for (const ServerInventory& given : request.check.evidence.inventories)
    options.inventories.push_back(given.inventory);
  return options;
}

}  // namespace

Viewed RunDoctorView(ViewCall& call) {
  const bool folded = call.request.format == Format::kText && !call.request.verbose;
  ZKCH_ASSIGN_OR_RETURN(const Diagnosis diagnosis, DiagnoseForView(call, folded));
  return FinishReport(call, diagnosis.report, diagnosis.report.alarming());
}

Viewed RunOrphansView(ViewCall& call) {
  ZKCH_ASSIGN_OR_RETURN(
      const Report report,
      call.client().FindOrphans(call.request.check, call.request.scan, call.control));
  return FinishReport(call, report, !report.findings.empty());
}

Viewed RunScriptView(ViewCall& call) {
  if (call.request.hosts.size() != 1) return BadInput("script needs one host");
  ZKCH_ASSIGN_OR_RETURN(const Diagnosis found, DiagnoseForView(call, /*folded=*/false));
  // A script from half a report could restore the wrong replica first.
  ZKCH_RETURN_IF_ERROR(found.report.status());
  call.Warn(found.report.warnings);
  ZKCH_ASSIGN_OR_RETURN(const Script script, MakeScript(found.cluster, found.options, found.report,
                                                        call.request.hosts.front()));
  return call.Finish(RenderScript(script, call.request.format));
}

Viewed RunMetricsView(ViewCall& call) {
  const absl::Time start = absl::Now();
  const absl::StatusOr<Diagnosis> found = DiagnoseForView(call, /*folded=*/true);
  // Neither says anything about Keeper.
  if (absl::IsCancelled(found.status()) || absl::IsInvalidArgument(found.status()))
    return found.status();
  const absl::Status status = found.ok() ? found->report.status() : found.status();
  std::string text = RenderScanMetrics(status.ok(), start, absl::Now());
  if (found.ok()) {
    text += RenderMetrics(found->report, found->cluster, call.request.check,
                          call.request.top.value_or(20));
    text += RenderEnsembleMetrics(found->ensemble);
  } else if (absl::IsUnavailable(status)) {
    const absl::StatusOr<EnsembleView> view = call.client().ViewEnsemble(call.control);
    if (view.ok()) text += RenderEnsembleMetrics(view->state);
  }
  return call.FinishAsText(text, {status});
}

Viewed RunEnsembleView(ViewCall& call) {
  ZKCH_ASSIGN_OR_RETURN(const EnsembleView view, call.source() != nullptr
                                                     ? ViewEnsemble(*call.source(), call.control)
                                                     : call.client().ViewEnsemble(call.control));
  return call.Finish(RenderEnsemble(view, call.request.format),
                     {view.report.status(), view.report.alarming()});
}

Viewed RunPageView(ViewCall& call) {
  const ViewRequest& request = call.request;
  std::optional<LifecycleOptions> retention;
  if (!request.lifecycle.query_logs.empty()) retention = LifecycleOfView(request);
  ZKCH_ASSIGN_OR_RETURN(const Page page, MakePage(call.client(), request.check, request.scan,
                                                  call.control, retention));
  return call.FinishAsText(page.html, {page.status});
}

Viewed RunPreflightView(ViewCall& call) {
  const ViewRequest& request = call.request;
  const auto run = [&](const auto& tree) {
    return RunPreflight(tree, request.sql, {request.check}, request.scan, call.control);
  };
  ZKCH_ASSIGN_OR_RETURN(const Preflight result,
                        call.source() != nullptr ? run(*call.source()) : run(call.client()));
  call.Warn(result.report.warnings);
  return call.Finish(RenderPreflight(result, request.format, request.verbose),
                     {StatusOfGaps(result.report.gaps), !result.clear()});
}

Viewed RunSchemaView(ViewCall& call) {
  const ViewRequest& request = call.request;
  if (request.tables.empty()) return BadInput("schema needs tables");
  SchemaOptions options{.aliases = request.check.evidence.aliases};
  if (!request.replica.empty()) options.replica = request.replica;
  ZKCH_ASSIGN_OR_RETURN(const auto schemas, RebuildSchemasOf(call.client(), request.tables, options,
                                                             request.scan, call.control));
  return call.Finish(RenderSchemas(schemas, request.format));
}

Viewed RunLifecycleView(ViewCall& call) {
  const ViewRequest& request = call.request;
  ZKCH_ASSIGN_OR_RETURN(
      const Lifecycle advice,
      AdviseLifecycle(call.client(), LifecycleOfView(request), request.scan, call.control));
  ViewResult result{
      StatusOfGaps(advice.gaps),
      std::ranges::count(advice.tables, Retention::kAdvised, &TableAdvice::status) > 0};
  if (!advice.complete()) result.status.Update(absl::DataLossError("the query log has bad rows"));
  return call.Finish(RenderLifecycle(advice, request.format, request.verbose), result);
}

}  // namespace zkch
