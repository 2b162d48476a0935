#include "cli/lifecycle.h"

#include "cli/programs.h"
#include "cli/viewing.h"
#include "zkch/model/duration.h"

namespace zkch::cli {

void DeclareQueryLogFlags(Command& command, Times logs, LifecycleOptions& options) {
  command.Option("--queries", "FILE...", logs, Text(options.query_logs),
                 "Every server's query log: see lifecycle-sql");
  command.Option("--window", "DURATION", Times::kOptional, Parsed(options.window, ParseDuration),
                 "Counted back from the newest query; default 10d");
  command.Option("--timezone", "ZONE", Times::kOptional, Text(options.timezone),
                 "The ClickHouse server's; default UTC");
  command.Option("--margin", "DURATION", Times::kOptional, Parsed(options.margin, ParseDuration),
                 "Added to the look-back; default a quarter, at least 7d");
  command.Option("--cut-length", "BYTES", Times::kOptional,
                 Parsed(options.cut_length, ParsePositive),
                 "log_queries_cut_to_length; default 100000");
  command.Option("--set-aside-user", "USER", Times::kAny, Text(options.set_aside_users),
                 "Advise although it breaks this user's unbounded queries");
  command.Option("--set-aside-query", "FINGERPRINT", Times::kAny, Text(options.set_aside_queries),
                 "Advise although it breaks these unbounded queries");
}

LifecycleOptions WithInventories(LifecycleOptions options, const Common& common) {
  for (const ServerInventory& given : common.check.evidence.inventories)
    options.inventories.push_back(given.inventory);
  return options;
}

void DeclareLifecycle(Command& program) {
  const auto common = std::make_shared<Viewing>("lifecycle");
  program.Section("Retention");
  Command command =
      program.Subcommand("lifecycle", "Advise how long each table needs to keep its data");
  DeclareQueryLogFlags(command, Times::kAny, common->request.lifecycle);
  command.Option(
      "--inventory", "HOST[:PORT]=PATH", Times::kAny,
      [common](const std::string& text) { return AddInventory(text, common->check.evidence); },
      "Defines views and Distributed tables: see inventory-sql");
  common->DeclareAsking(command);
  common->DeclareSource(command);
  common->DeclareScope(command);
  common->DeclareFormat(command);
  common->DeclareVerbose(command);
  command.Footer(
      "It only advises. Exit codes: 0 no TTL to set; 1 some; 2 bad usage or input;\n"
      "4 an unreadable node, or a bad row in the log.");
  command.Action([common] {
    if (common->request.lifecycle.query_logs.empty() && common->source.clickhouse.urls.empty())
      return Fail(absl::InvalidArgumentError("--queries or --clickhouse is required"));
    return common->Show();
  });
  program.Subcommand("lifecycle-sql", "Print the query whose output --queries takes").Action([] {
    return Finish(QueryLogQuery(), kClean);
  });
}

}  // namespace zkch::cli
