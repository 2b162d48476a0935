// usage: health_check SERVER|CAPTURE
//
// A service that checks Keeper in the background. Each line of standard input stands for a request
// to its health endpoint, and the end of the input for its shutdown.
#include <absl/time/clock.h>
#include <zkch/zkch.h>

#include <condition_variable>
#include <filesystem>
#include <iostream>
#include <mutex>
#include <thread>

class HealthCheck {
 public:
  explicit HealthCheck(zkch::Source source) : source_(std::move(source)) {}

  // The latest result. Waits only for the first.
  std::string Latest() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !latest_.empty(); });
    return latest_;
  }

 private:
  std::string CheckOnce(const std::stop_token& stop) const {
    zkch::Control control;
    control.deadline = absl::Now() + absl::Seconds(30);
    control.cancelled = [&] { return stop.stop_requested(); };

    absl::StatusOr<zkch::Client> client = zkch::Client::Open(source_, control);
    if (!client.ok()) return "unknown: " + client.status().ToString();
    absl::StatusOr<zkch::Diagnosis> diagnosis = client->DiagnoseByTable({}, {}, control);
    if (!diagnosis.ok()) return "unknown: " + diagnosis.status().ToString();

    const zkch::Report& report = diagnosis->report;
    if (!report.status().ok()) return "unknown: " + report.status().ToString();
    if (!report.alarming()) return "healthy";
    std::string answer = "unhealthy:";
    for (const zkch::Finding& finding : report.findings) {
      if (finding.severity != zkch::Severity::kInfo) answer += " " + finding.kind;
    }
    return answer;
  }

  void Loop(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      std::string result = CheckOnce(stop);
      std::unique_lock lock(mutex_);
      latest_ = std::move(result);
      changed_.notify_all();
      changed_.wait_for(lock, stop, std::chrono::minutes(1), [] { return false; });
    }
  }

  const zkch::Source source_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::string latest_;
  // Last, so that it is destroyed first: that cancels a running check, and waits for it.
  std::jthread thread_{[this](const std::stop_token& stop) { Loop(stop); }};
};

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: health_check SERVER|CAPTURE\n";
    return 2;
  }
  zkch::Source source;
  std::error_code unreadable;
  (std::filesystem::exists(argv[1], unreadable) ? source.from : source.server) = argv[1];

  HealthCheck health(source);
  for (std::string request; std::getline(std::cin, request);) {
    std::cout << health.Latest() << std::endl;
  }
  return 0;
}
