// Prometheus metrics, for a file or over HTTP.
//
//   zkch::Exporter exporter({.server = "keeper-1:9181"});
//   absl::Status written = zkch::WriteMetrics("zkch.prom", exporter.Collect());
//   absl::Status served = zkch::ServeMetrics(exporter, {.address = ":9465"}, control);
#pragma once

#include "zkch/zkch.h"

namespace zkch {

struct Metrics {
  // A valid exposition, whose zkch_scan_success is 1 exactly if `status` is OK. Empty if memory ran
  // out.
  std::string text;
  // Why the scan failed or is incomplete. FailedPrecondition: the tree contradicts the evidence.
  absl::Status status;
};

// Connects when first asked, and anew after a failure. Never writes to Keeper. Not thread-safe.
class Exporter {
 public:
  // `top` is as in RenderMetrics.
  explicit Exporter(Source source, CheckOptions check = {}, ScanOptions scan = {}, size_t top = 20);

  // Scans once.
  Metrics Collect(const Control& control = {});

 private:
  absl::StatusOr<Diagnosis> Diagnose(const Control& control);

  Source source_;
  CheckOptions check_;
  ScanOptions scan_;
  size_t top_;
  std::optional<Client> client_;
};

// Replaces the file atomically, with mode 0644. A failure leaves what was there.
// InvalidArgument if that is a journal, a plan or a dump.
absl::Status WriteMetrics(const std::string& path, const Metrics& metrics);

struct ServeOptions {
  // PORT or :PORT for 127.0.0.1, or HOST:PORT.
  std::string address;
  // The pause between scans.
  absl::Duration interval = absl::Minutes(1);

  // Both run on the calling thread.
  std::function<void(const std::string& url)> on_listening;
  // Told when the outcome of a scan differs from that of the one before, or the first one fails.
  std::function<void(const absl::Status&)> on_change;
};

// Scans on the calling thread until `control` ends it, and then returns OK. Another thread answers
// GET /metrics with the latest result, or 503 before the first: a scrape never causes a scan.
// InvalidArgument if the address cannot be listened on, or the first scan rejects its options.
absl::Status ServeMetrics(Exporter& exporter, const ServeOptions& options, const Control& control);

}  // namespace zkch
