// Asking the ClickHouse servers: the flags, and `zkch inventory`.
#include "base/text.h"
#include "cli/common.h"
#include "cli/programs.h"
#include "zkch/model/duration.h"
#include "zkch/report/answers.h"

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
  const auto common = std::make_shared<Common>();
  const auto output = std::make_shared<std::string>();
  Command command = program.Subcommand("inventory", "Save the servers' answers, for --inventory");
  command.Option("--output", "DIR", Times::kOnce, Text(*output), "A new or empty directory");
  command.Option("--host-alias", "A=B", Times::kAny,
                 Parsed(common->check.evidence.aliases, ParseHostAlias),
                 "Two names are one server");
  common->DeclareAsking(command, Times::kAtLeastOnce);
  common->DeclareSource(command);
  common->DeclareScope(command);
  command.Footer("Exit codes: 0 saved; 2 bad usage or input; 4 some answers are missing.");
  command.Action([common, output] {
    return common->WithClient([&](const Client& client, const Control& control) {
      const absl::StatusOr<SavedAnswers> saved =
          client.SaveAnswers(*output, common->check.evidence.aliases, common->scan, control);
      if (!saved.ok()) return Fail(saved.status());
      return Finish(RenderSavedAnswers(*saved), saved->complete() ? kClean : kIncomplete);
    });
  });
}

}  // namespace zkch::cli
