// What the function behind a view is given. To add a view, write one, declare it here, and give it
// a row in views.cc.
#pragma once

#include "zkch/views.h"

namespace zkch {

using Viewed = absl::StatusOr<ViewResult>;

class ViewCall {
 public:
  // One of `source` and `client` is null.
  ViewCall(const Source* source, const Client* client, const ViewRequest& asked,
           const TextSink& output, const Control& stop);

  // Opens the source when first asked.
  absl::StatusOr<const Client*> Open();
  // Valid once Open has succeeded, which it has for a view whose row says kClient.
  const Client& client() const { return *client_; }
  // Null if the caller gave a client.
  const Source* source() const { return source_; }

  bool json() const { return request.format == Format::kJson; }
  void Note(const std::string& note) const;
  void Warn(const std::vector<std::string>& warnings) const;
  // Writes `text`, and returns `result` unless that failed.
  Viewed Finish(std::string_view text, ViewResult result = {}) const;
  // The same for a view that has one form: in JSON it is the field "text".
  Viewed FinishAsText(std::string_view text, ViewResult result = {}) const;

  const ViewRequest& request;
  const Control& control;
  const TextSink& sink;

 private:
  const Source* source_;
  const Client* client_;
  std::optional<Client> opened_;
};

// DataLoss if there are any.
absl::Status StatusOfGaps(const std::vector<Gap>& gaps);

// cluster_views.cc
Viewed RunHostsView(ViewCall& call);
Viewed RunTablesView(ViewCall& call);
Viewed RunReplicasView(ViewCall& call);
Viewed RunQueueView(ViewCall& call);
Viewed RunMutationsView(ViewCall& call);
Viewed RunLogView(ViewCall& call);
Viewed RunPartsView(ViewCall& call);
Viewed RunDdlView(ViewCall& call);

// node_views.cc
Viewed RunShowView(ViewCall& call);
Viewed RunGetView(ViewCall& call);
Viewed RunLsView(ViewCall& call);
Viewed RunDuView(ViewCall& call);

// copy_views.cc
Viewed RunDumpView(ViewCall& call);
Viewed RunDiffView(ViewCall& call);
Viewed RunDataDirectoryView(ViewCall& call);
Viewed RunInventoryView(ViewCall& call);

// check_views.cc
Viewed RunDoctorView(ViewCall& call);
Viewed RunOrphansView(ViewCall& call);
Viewed RunScriptView(ViewCall& call);
Viewed RunMetricsView(ViewCall& call);
Viewed RunEnsembleView(ViewCall& call);
Viewed RunPageView(ViewCall& call);
Viewed RunPreflightView(ViewCall& call);
Viewed RunSchemaView(ViewCall& call);
Viewed RunLifecycleView(ViewCall& call);

// service_views.cc
Viewed RunWatchView(ViewCall& call);
Viewed RunSilenceView(ViewCall& call);
Viewed RunHostRemovalView(ViewCall& call);
Viewed RunSelftestView(ViewCall& call);
Viewed RunSimulateStopView(ViewCall& call);

}  // namespace zkch
