#include "zkch/statements.h"

#include "cli/programs.h"
#include "cli/sql.h"
#include "cli/viewing.h"
#include "zkch/model/duration.h"
#include "zkch/report/statements.h"

namespace zkch::cli {
namespace {

void AddPreflight(Command& program) {
  const auto common = std::make_shared<Viewing>("preflight");
  Command command =
      program.Subcommand("preflight", "Say why an ON CLUSTER statement would hang or fail");
  command.Option("SQL", "", Times::kOnce, Text(common->request.sql),
                 "Statements, or - for standard input. They are not run");
  common->DeclareSource(command);
  common->DeclareScope(command);
  common->DeclareAsking(command);
  command.Section("Options");
  command.Option("--host-alias", "A=B", Times::kAny,
                 Parsed(common->check.evidence.aliases, ParseHostAlias),
                 "Two names are one server");
  command.Option("--stuck-after", "DURATION", Times::kOptional,
                 Parsed(common->check.stuck_after, ParseDuration),
                 "When a busy host counts as blocked; at most and by default 3m");
  common->DeclareFormat(command);
  common->DeclareVerbose(command);
  command.Footer(kExitCodeHelp);
  command.Action([common] {
    std::string& sql = common->request.sql;
    const absl::StatusOr<std::string> text = sql == "-" ? ReadSql("-") : sql;
    const absl::Status valid = text.ok() ? SummarizeScript(*text).status() : text.status();
    if (!valid.ok()) return Fail(valid);
    sql = *text;
    return common->WithClient(
        [&](const Client& client, const Control& control) { return common->Show(client, control); },
        [&](const absl::Status& failure) {
          const absl::StatusOr<Preflight> result = PreflightAfterFailure(failure);
          if (!result.ok()) return Fail(result.status());
          return Finish(RenderPreflight(*result, common->format, common->verbose), kFindings);
        });
  });
}

void AddSchema(Command& program) {
  ViewCommand schema(program, "schema", "CREATE statements, rebuilt from Keeper");
  schema.command.Option("TABLE", "", Times::kAtLeastOnce, NameOrPath(schema.request.tables),
                        "A path, db.table for all its shards, or HOST[:PORT] for all it has");
  schema.command.Option("--replica", "NAME", Times::kOptional, Text(schema.request.replica),
                        "The new replica's name; default {replica}");
  schema.DeclareAliases();
  schema.DeclareUsual();
}

}  // namespace

void DeclareStatements(Command& program) {
  program.Section("SQL");
  AddPreflight(program);
  AddSchema(program);
  DeclareSqlGroup(program);
}

}  // namespace zkch::cli
