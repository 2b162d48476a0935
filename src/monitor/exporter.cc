#include "zkch/monitor/exporter.h"

#include <absl/time/clock.h>

#include <algorithm>
#include <chrono>

#include "base/file.h"
#include "base/output_file.h"
#include "base/status.h"
#include "base/text.h"
#include "check/alike_tasks.h"
#include "monitor/http/server.h"
#include "zkch/report/metrics.h"

namespace zkch {
namespace {

absl::StatusOr<HostPort> ParseListenAddress(std::string_view text) {
  const std::string_view port = text.substr(text.starts_with(':') ? 1 : 0);
  if (ParseInt<uint16_t>(port).value_or(0) != 0)
    return HostPort{"127.0.0.1", ParseInt<uint16_t>(port)};
  absl::StatusOr<HostPort> address = ParseHostPort(text);
  if (address.ok() && address->port) return address;
  return BadInput(
      "the address to listen on must be PORT, :PORT or HOST:PORT, with a port from 1 to 65535");
}

bool ToldToStop(const Control& control) { return !control.Check().ok(); }

// On the steady clock, so that setting the time back does not stop the scans.
void PauseBetweenScans(absl::Duration pause, const Control& control) {
  const auto start = std::chrono::steady_clock::now();
  while (!ToldToStop(control)) {
    const absl::Duration left = pause - absl::FromChrono(std::chrono::steady_clock::now() - start);
    if (left <= absl::ZeroDuration()) return;
    absl::SleepFor(std::min(left, absl::Milliseconds(100)));
  }
}

absl::StatusOr<Diagnosis> DiagnoseWithMacros(const Client& client, CheckOptions check,
                                             ScanOptions scan, const Control& control) {
  std::vector<std::string*> paths{&scan.root, &check.tables_root};
  for (std::string& path : scan.exclude) paths.push_back(&path);
  for (std::string& path : check.paths) paths.push_back(&path);
  for (std::string* path : paths) {
    ZKCH_ASSIGN_OR_RETURN(*path, client.ExpandPath(*path));
  }
  return client.DiagnoseByTable(CountingAlikeTasks(check), scan, control);
}

}  // namespace

Exporter::Exporter(Source source, CheckOptions check, ScanOptions scan, size_t top)
    : source_(std::move(source)), check_(std::move(check)), scan_(std::move(scan)), top_(top) {}

absl::StatusOr<Diagnosis> Exporter::Diagnose(const Control& control) {
  if (!client_) {
    ZKCH_ASSIGN_OR_RETURN(client_, Client::Open(source_, control));
  }
  absl::StatusOr<Diagnosis> diagnosis = DiagnoseWithMacros(*client_, check_, scan_, control);
  // By the next scan a server may have a new address, and a dump new contents.
  if (!diagnosis.ok() || !source_.from.empty()) client_.reset();
  return diagnosis;
}

Metrics Exporter::Collect(const Control& control) try {
  const absl::Time start = absl::Now();
  const absl::StatusOr<Diagnosis> diagnosis = Diagnose(control);
  const absl::Status status = diagnosis.ok() ? diagnosis->report.status() : diagnosis.status();
  std::string text = RenderScanMetrics(status.ok(), start, absl::Now());
  if (diagnosis.ok()) {
    text += RenderMetrics(diagnosis->report, diagnosis->cluster, check_, top_);
    text += RenderEnsembleMetrics(diagnosis->ensemble);
  } else if (absl::IsUnavailable(status)) {
    // Without a quorum there is no scan, and the members still answer.
    Source quiet = source_;
    quiet.connection.on_note = nullptr;
    const absl::StatusOr<EnsembleView> view = ViewEnsemble(quiet, control);
    if (view.ok()) text += RenderEnsembleMetrics(view->state);
  }
  return {std::move(text), status};
} catch (...) {
  return {.status = CaughtException()};
}

absl::Status WriteMetrics(const std::string& path, const Metrics& metrics) try {
  ZKCH_RETURN_IF_ERROR(CheckOutputFile(path, OutputKind::kMetrics));
  return ReplaceFile(path, 0644, [&](File& file) { return file.Write(metrics.text); });
} catch (...) {
  return CaughtException();
}

absl::Status ServeMetrics(Exporter& exporter, const ServeOptions& options,
                          const Control& control) try {
  if (options.interval <= absl::ZeroDuration()) return BadInput("the interval must be above zero");
  ZKCH_ASSIGN_OR_RETURN(const HostPort address, ParseListenAddress(options.address));
  ZKCH_ASSIGN_OR_RETURN(const std::unique_ptr<MetricsServer> server, MetricsServer::Start(address));
  if (options.on_listening) options.on_listening(server->url());

  absl::Status previous;
  for (bool first = true; !ToldToStop(control); first = false) {
    Metrics metrics = exporter.Collect(control);
    if (ToldToStop(control)) break;
    if (first && absl::IsInvalidArgument(metrics.status)) return metrics.status;
    server->Publish(std::move(metrics.text));
    if (metrics.status != previous && options.on_change) options.on_change(metrics.status);
    previous = metrics.status;
    PauseBetweenScans(options.interval, control);
  }
  return absl::OkStatus();
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
