#include "base/status.h"
#include "cli/common.h"
#include "cli/lifecycle.h"
#include "cli/programs.h"
#include "zkch/model/duration.h"
#include "zkch/monitor/exporter.h"
#include "zkch/monitor/page.h"

namespace zkch::cli {
namespace {

struct MetricsFlags : Common {
  std::optional<std::string> output;
  std::optional<std::string> listen;
  std::optional<absl::Duration> interval;
  size_t top = 20;
};

absl::StatusOr<std::string> NotEmpty(const std::string& text) {
  if (text.empty()) return BadInput("it cannot be empty");
  return text;
}

absl::Status CheckMetricsOutput(const MetricsFlags& flags, const std::string& config_file) {
  // A configuration that does not load is the scan's to report.
  std::optional<ServerConfig> config;
  if (!config_file.empty()) {
    if (const absl::StatusOr<ServerConfig> loaded = LoadServerConfig(config_file); loaded.ok())
      config = *loaded;
  }
  return flags.CheckOutput(*flags.output, OutputKind::kMetrics, config, {config_file});
}

int ExportOnce(Exporter& exporter, const std::optional<std::string>& output) {
  const Metrics metrics = exporter.Collect(TerminalControl());
  // An interrupted scan says nothing about Keeper.
  if (absl::IsCancelled(metrics.status)) return Fail(metrics.status);
  const absl::Status written = output ? WriteMetrics(*output, metrics) : Print(metrics.text);
  const int code = metrics.status.ok() ? kClean : Fail(metrics.status);
  return written.ok() ? code : Fail(written);
}

int ExportUntilStopped(Exporter& exporter, const MetricsFlags& flags) {
  ServeOptions options{*flags.listen};
  if (flags.interval) options.interval = *flags.interval;
  options.on_listening = [](const std::string& url) { Tell("serving " + url); };
  options.on_change = [](const absl::Status& status) {
    Tell(status.ok() ? "scans succeed again" : "the scan failed: " + Message(status));
  };
  const absl::Status served =
      ServeMetrics(exporter, options, {.cancelled = TerminalControl().cancelled});
  return served.ok() ? kClean : Fail(served);
}

void AddMetrics(Command& program) {
  const auto flags = std::make_shared<MetricsFlags>();
  Command command = program.Subcommand("metrics", "Prometheus metrics, once or over HTTP");
  command.Option("--output", "FILE", Times::kOptional, Parsed(flags->output, NotEmpty),
                 "Replace this file instead of printing");
  command.Option("--listen", "[HOST:]PORT", Times::kOptional, Parsed(flags->listen, NotEmpty),
                 "Serve /metrics; HOST defaults to 127.0.0.1");
  command.Option("--interval", "DURATION", Times::kOptional, Parsed(flags->interval, ParseDuration),
                 "With --listen, the pause between scans; default 1m");
  command.Option("--top", "N", Times::kOptional, Parsed(flags->top, ParsePositive),
                 "How many logs and queues get their own series; default 20");
  flags->DeclareDiagnosis(command);
  command.Footer("Findings do not change the exit code; a failed scan does.");
  command.Action([flags] {
    if (flags->listen && flags->output)
      return Fail(BadInput("give either --listen or --output, not both"));
    if (flags->interval && !flags->listen) return Fail(BadInput("--interval needs --listen"));
    const absl::StatusOr<Source> source = flags->ResolveSource();
    if (!source.ok()) return Fail(source.status());
    if (flags->output) {
      const absl::Status replaceable = CheckMetricsOutput(*flags, source->config);
      if (!replaceable.ok()) return Fail(replaceable);
    }
    if (const int code = flags->ResolveNames(); code != kClean) return code;
    Exporter exporter(*source, flags->check, flags->scan, flags->top);
    return flags->listen ? ExportUntilStopped(exporter, *flags)
                         : ExportOnce(exporter, flags->output);
  });
}

void AddReport(Command& program) {
  const auto common = std::make_shared<Common>();
  const auto output = std::make_shared<std::string>();
  Command command = program.Subcommand("report", "One HTML page for the incident channel");
  command.Option("--output", "FILE", Times::kOnce, Parsed(*output, NotEmpty), "Where to write it");
  common->DeclareDiagnosis(command);
  const auto lifecycle = std::make_shared<LifecycleOptions>();
  command.Section("Retention advice");
  DeclareQueryLogFlags(command, Times::kAny, *lifecycle);
  command.Footer("Findings do not change the exit code; an incomplete page does.");
  command.Action([common, output, lifecycle] {
    return common->WithClient([&](const Client& client, const Control& control) -> int {
      const absl::Status replaceable =
          common->CheckOutput(*output, OutputKind::kPage, client.config(), lifecycle->query_logs);
      if (!replaceable.ok()) return Fail(replaceable);
      std::optional<LifecycleOptions> retention;
      if (!lifecycle->query_logs.empty()) retention = WithInventories(*lifecycle, *common);
      const absl::StatusOr<Page> page =
          MakePage(client, common->check, common->scan, control, retention);
      const absl::Status written = page.ok() ? WritePage(*output, *page) : page.status();
      if (!written.ok()) return Fail(written);
      Tell("wrote " + *output);
      return page->status.ok() ? kClean : Fail(page->status);
    });
  });
}

}  // namespace

void DeclareMonitoring(Command& program) {
  program.Section("Monitor");
  AddMetrics(program);
  AddReport(program);
}

}  // namespace zkch::cli
