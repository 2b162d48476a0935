#include "zkch/statements.h"

#include "cli/common.h"
#include "cli/programs.h"
#include "cli/sql.h"
#include "zkch/model/duration.h"
#include "zkch/report/statements.h"

namespace zkch::cli {
namespace {

int ConcludePreflight(const Common& common, const absl::StatusOr<Preflight>& result) {
  if (!result.ok()) return Fail(result.status());
  Warn(result->report.warnings);
  const int code = !result->report.complete() ? kIncomplete : result->clear() ? kClean : kFindings;
  return Finish(RenderPreflight(*result, common.format, common.verbose), code);
}

void AddPreflight(Command& program) {
  const auto common = std::make_shared<Common>();
  const auto sql = std::make_shared<std::string>();
  Command command =
      program.Subcommand("preflight", "Say why an ON CLUSTER statement would hang or fail");
  command.Option("SQL", "", Times::kOnce, Text(*sql),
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
  command.Action([common, sql] {
    const absl::StatusOr<std::string> text = *sql == "-" ? ReadSql("-") : *sql;
    const absl::Status valid = text.ok() ? SummarizeScript(*text).status() : text.status();
    if (!valid.ok()) return Fail(valid);
    return common->WithClient(
        [&](const Client& client, const Control& control) {
          return ConcludePreflight(
              *common, RunPreflight(client, *text, {common->check}, common->scan, control));
        },
        [&](const absl::Status& failure) {
          return ConcludePreflight(*common, PreflightAfterFailure(failure));
        });
  });
}

void AddSchema(Command& program) {
  const auto common = std::make_shared<Common>();
  const auto names = std::make_shared<std::vector<std::string>>();
  const auto options = std::make_shared<SchemaOptions>();
  Command command = program.Subcommand("schema", "CREATE statements, rebuilt from Keeper");
  command.Option("TABLE", "", Times::kAtLeastOnce, NameOrPath(*names),
                 "A path, db.table for all its shards, or HOST[:PORT] for all it has");
  command.Option("--replica", "NAME", Times::kOptional, Text(options->replica),
                 "The new replica's name; default {replica}");
  command.Option("--host-alias", "A=B", Times::kAny, Parsed(options->aliases, ParseHostAlias),
                 "Two names are one server");
  common->DeclareSource(command);
  common->DeclareScope(command);
  common->DeclareFormat(command);
  command.Action([common, names, options] {
    return common->WithClient([&](const Client& client, const Control& control) {
      const auto schemas = RebuildSchemasOf(client, *names, *options, common->scan, control);
      return schemas.ok() ? Finish(RenderSchemas(*schemas, common->format), kClean)
                          : Fail(schemas.status());
    });
  });
}

}  // namespace

void DeclareStatements(Command& program) {
  program.Section("SQL");
  AddPreflight(program);
  AddSchema(program);
  DeclareSqlGroup(program);
}

}  // namespace zkch::cli
