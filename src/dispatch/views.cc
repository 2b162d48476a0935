// The table of views.
#include "zkch/views.h"

#include <set>

#include "base/near_names.h"
#include "base/status.h"
#include "base/text.h"
#include "dispatch/view_call.h"
#include "keeper/patience.h"

namespace zkch {
namespace {

enum class Opens : uint8_t { kClient, kItself };

struct ViewDefinition {
  std::string_view name;
  Viewed (*run)(ViewCall&);
  // Keys, and groups of them in capitals. The bindings take these and no others.
  std::string_view options;
  Opens opens = Opens::kClient;
};

constexpr ViewDefinition kViewDefinitions[] = {
    {"doctor", RunDoctorView, "SCOPE CHECK verbose"},
    {"orphans", RunOrphansView, "SCOPE CHECK verbose"},
    {"script", RunScriptView, "SCOPE CHECK host"},
    {"metrics", RunMetricsView, "SCOPE CHECK top"},
    {"report", RunPageView, "SCOPE CHECK LIFECYCLE"},
    {"ensemble", RunEnsembleView, "", Opens::kItself},
    {"hosts", RunHostsView, "SCOPE host_aliases"},
    {"tables", RunTablesView, "SCOPE"},
    {"replicas", RunReplicasView, "SCOPE table"},
    {"queue", RunQueueView, "SCOPE table"},
    {"mutations", RunMutationsView, "SCOPE table"},
    {"log", RunLogView, "SCOPE table tail follow interval"},
    {"parts", RunPartsView, "SCOPE table lineage"},
    {"ddl", RunDdlView, "SCOPE all wait wait_limit host_aliases"},
    {"watch", RunWatchView, "SCOPE CHECK interval max_busy_percent"},
    {"silence", RunSilenceView, "SCOPE hosts wait_limit host_aliases"},
    {"host-removal", RunHostRemovalView, "SCOPE host journal_dir paths host_aliases min_age"},
    {"selftest", RunSelftestView, "path apply"},
    {"simulate-stop", RunSimulateStopView, "host"},
    {"show", RunShowView, "SCOPE path"},
    {"get", RunGetView, "SCOPE path raw"},
    {"ls", RunLsView, "SCOPE path with_stats recursive"},
    {"du", RunDuView, "SCOPE path top"},
    {"preflight", RunPreflightView, "SCOPE sql host_aliases stuck_after verbose", Opens::kItself},
    {"schema", RunSchemaView, "SCOPE tables replica host_aliases"},
    {"lifecycle", RunLifecycleView, "SCOPE LIFECYCLE inventories verbose"},
    {"dump", RunDumpView, "SCOPE output acls"},
    {"diff", RunDiffView, "SCOPE before exact acls", Opens::kItself},
    {"inventory", RunInventoryView, "SCOPE output host_aliases"},
    {"restore-data-dir", RunDataDirectoryView, "RESTORE output apply verbose", Opens::kItself},
};

std::string_view KeysOfGroup(std::string_view word) {
  if (word == "SCOPE") return "root exclude";
  if (word == "CHECK") {
    return "gone_hosts gone_replicas host_aliases inventories min_age tables_root paths "
           "include_owned stuck_after max_buffer max_entries";
  }
  if (word == "LIFECYCLE") {
    return "query_logs window timezone margin cut_length set_aside_users set_aside_queries";
  }
  return word == "RESTORE" ? "source log_dir at targets exclude accept" : word;
}

ViewInfo InfoOfView(const ViewDefinition& view) {
  ViewInfo info{view.name, {"format"}};
  for (const std::string_view word : Split(view.options, ' ')) {
    if (word.empty()) continue;
    for (const std::string_view key : Split(KeysOfGroup(word), ' ')) info.options.push_back(key);
  }
  return info;
}

absl::StatusOr<const ViewDefinition*> DefinitionOfView(std::string_view name) {
  std::set<std::string> known;
  for (const ViewDefinition& view : kViewDefinitions) {
    if (view.name == name) return &view;
    known.emplace(view.name);
  }
  return BadInput("'{}' is not a view. {}", name, SuggestNames(name, known));
}

bool IsEndless(const ViewRequest& request) {
  return request.name == "watch" || (request.name == "log" && request.follow);
}

Viewed DispatchView(const Source* source, const Client* client, const ViewRequest& request,
                    const TextSink& sink, const Control& control) {
  return Interruptible(control, [&]() -> Viewed {
    ZKCH_ASSIGN_OR_RETURN(const ViewDefinition* view, DefinitionOfView(request.name));
    if (!sink) return BadInput("the sink is empty");
    ZKCH_RETURN_IF_ERROR(control.Check());
    // A view that only ends by being cancelled, or that has made a change, still tells all.
    const TextSink stoppable = [&](std::string_view piece) {
      const absl::Status going =
          IsEndless(request) || request.apply ? absl::OkStatus() : control.Check();
      return going.ok() ? sink(piece) : going;
    };
    ViewCall call(source, client, request, stoppable, control);
    if (view->opens == Opens::kClient) ZKCH_RETURN_IF_ERROR(call.Open().status());
    return view->run(call);
  });
}

}  // namespace

std::vector<ViewInfo> ListViews() {
  std::vector<ViewInfo> views;
  for (const ViewDefinition& view : kViewDefinitions) views.push_back(InfoOfView(view));
  return views;
}

bool IsStream(const ViewRequest& request) {
  return IsEndless(request) || (request.name == "dump" && request.output.empty()) ||
         (request.name == "get" && request.raw && request.format == Format::kText);
}

absl::StatusOr<ViewInfo> FindView(std::string_view name) try {
  ZKCH_ASSIGN_OR_RETURN(const ViewDefinition* view, DefinitionOfView(name));
  return InfoOfView(*view);
} catch (...) {
  return CaughtException();
}

absl::StatusOr<ViewResult> RunView(const Client& client, const ViewRequest& request,
                                   const TextSink& sink, const Control& control) {
  return DispatchView(nullptr, &client, request, sink, control);
}

absl::StatusOr<ViewResult> RunView(const Source& source, const ViewRequest& request,
                                   const TextSink& sink, const Control& control) {
  return DispatchView(&source, nullptr, request, sink, control);
}

}  // namespace zkch
