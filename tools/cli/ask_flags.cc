// Asking the ClickHouse servers: the flags, and `zkch inventory`.
#include "base/text.h"
#include "cli/programs.h"
#include "cli/viewing.h"
#include "zkch/model/duration.h"

namespace zkch::cli {

void Common::DeclareAsking(Command& command, Times urls) {
  AskOptions& options = source.clickhouse;
  command.Section("ClickHouse servers to ask");
  command.Option("--clickhouse", "URL", urls, Text(options.urls),
                 "Repeatable; 'http://{host}:8123' is every server in the tree");
  command.Option("--clickhouse-identity-file", "FILE", Times::kOptional,
                 Text(options.identity_file),
                 "USER:PASSWORD; default $CLICKHOUSE_USER, $CLICKHOUSE_PASSWORD");
  command.Option("--clickhouse-ca", "FILE", Times::kOptional, Text(options.ca),
                 "Trust these, not the system's roots");
  command.Option("--clickhouse-timeout", "DURATION", Times::kOptional,
                 Parsed(options.timeout, ParseDuration), "For each question; default --timeout");
}

std::string Common::WithAskFlags(std::string flags) const {
  for (const std::string& word : AskFlags(source.clickhouse)) flags += " " + ShellQuote(word);
  return flags;
}

void DeclareInventory(Command& program) {
  ViewCommand saving(program, "inventory", "Save the servers' answers, for --inventory");
  Command& command = saving.command;
  command.Option("--output", "DIR", Times::kOnce, Text(saving.request.output),
                 "A new or empty directory");
  saving.DeclareAliases();
  saving.view->DeclareAsking(command, Times::kAtLeastOnce);
  saving.view->DeclareSource(command);
  saving.view->DeclareScope(command);
  command.Footer("Exit codes: 0 saved; 2 bad usage or input; 4 some answers are missing.");
}

}  // namespace zkch::cli
