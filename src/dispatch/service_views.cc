// The calls of zkch/service.h, waiting for silence, and the selftest.
#include "base/json.h"
#include "base/status.h"
#include "base/text.h"
#include "dispatch/view_call.h"
#include "zkch/service.h"

namespace zkch {
namespace {

Request DropOfHostsInView(const ViewRequest& request) {
  return {.repair = Repair::kDropHost,
          .hosts = request.hosts,
          .scan = request.scan,
          .check = request.check};
}

std::string RenderFindingChanges(const FindingChanges& changes, Format format) {
  json::object object{
      {"schema", 1}, {"complete", changes.status.ok()}, {"error", Message(changes.status)}};
  std::string text;
  if (!changes.status.ok()) text = Printable("incomplete: " + Message(changes.status)) + "\n";
  for (const auto& [event, findings] : {std::pair{"appeared", &changes.appeared},
                                        {"changed", &changes.changed},
                                        {"cleared", &changes.cleared}}) {
    const std::string report = RenderReport({.findings = *findings}, Format::kJson);
    object[event] = json::parse(report).at("findings");
    for (const Finding& finding : *findings) {
      text += Printable(fmt::format("{}: [{}] {} {}", event, ToString(finding.severity),
                                    finding.kind, finding.path)) +
              "\n";
    }
  }
  if (format == Format::kJson) return JsonLine(object);
  return text.empty() ? "complete: nothing has changed\n" : text;
}

}  // namespace

Viewed RunWatchView(ViewCall& call) {
  const ViewRequest& request = call.request;
  WatchOptions options{request.check, request.scan};
  options.interval = request.interval.value_or(options.interval);
  options.max_busy_percent = request.max_busy_percent.value_or(options.max_busy_percent);
  const auto write = [&](const FindingChanges& changes) {
    return call.sink(RenderFindingChanges(changes, request.format));
  };
  ZKCH_RETURN_IF_ERROR(WatchFindings(call.client(), options, write, call.control));
  return ViewResult{};
}

Viewed RunSilenceView(ViewCall& call) {
  const ViewRequest& request = call.request;
  if (request.hosts.empty()) return BadInput("silence needs hosts");
  const absl::Duration limit = request.wait_limit.value_or(absl::InfiniteDuration());
  ZKCH_ASSIGN_OR_RETURN(const bool silent, call.client().AwaitSilence(DropOfHostsInView(request),
                                                                      limit, call.control));
  const std::string text =
      silent ? "No sign of life is left.\n" : "There are still signs of life.\n";
  return call.Finish(call.json() ? PrettyJson({{"schema", 1}, {"silent", silent}}) : text,
                     {.found = !silent});
}

Viewed RunHostRemovalView(ViewCall& call) {
  const ViewRequest& request = call.request;
  if (request.hosts.size() != 1) return BadInput("host-removal needs one host");
  ZKCH_ASSIGN_OR_RETURN(const HostRemoval removal,
                        CheckHostRemoval(call.client(), DropOfHostsInView(request),
                                         request.journal_dir, call.control));
  const std::string_view state = ToString(removal.state);
  const ViewResult result{.found = removal.state != RemovalState::kDone};
  if (call.json()) {
    return call.Finish(PrettyJson({{"schema", 1},
                                   {"state", state},
                                   {"journal", removal.journal},
                                   {"hint", removal.hint}}),
                       result);
  }
  const std::string more = removal.journal + removal.hint;
  return call.Finish(fmt::format("{}{}{}\n", state, more.empty() ? "" : ": ", Printable(more)),
                     result);
}

Viewed RunSelftestView(ViewCall& call) {
  SelftestOptions options{.apply = call.request.apply};
  if (!call.request.path.empty()) options.parent = call.request.path;
  ZKCH_ASSIGN_OR_RETURN(const SelftestReport report, call.client().Selftest(options, call.control));
  // Whatever stopped it, it has begun: that is neither bad input nor a refusal.
  ViewResult result{report.status, report.any_failed()};
  if (!report.status.ok() && call.control.Check().ok())
    result.status = absl::UnavailableError(report.status.message());
  return call.Finish(RenderSelftest(report, call.request.format), result);
}

Viewed RunSimulateStopView(ViewCall& call) {
  if (call.request.hosts.size() != 1) return BadInput("simulate-stop needs one host");
  ZKCH_RETURN_IF_ERROR(SimulateHostStop(call.client(), call.request.hosts.front(), call.control));
  return call.FinishAsText("It has stopped.\n");
}

}  // namespace zkch
