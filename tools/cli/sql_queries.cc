// `zkch sql ranges` and `zkch sql global`.
#include "base/text.h"
#include "cli/common.h"
#include "cli/sql.h"
#include "zkch/config/schema_file.h"
#include "zkch/report/ranges.h"
#include "zkch/sql/select.h"

namespace zkch::cli {
namespace {

int PrintGlobal(const std::string& sql) {
  const absl::StatusOr<std::string> rewritten = MakeGlobal(sql);
  if (!rewritten.ok()) return Fail(rewritten.status());
  if (*rewritten != sql) {
    Tell(
        "warning: GLOBAL changes the result if the right side reads a table that is not "
        "Distributed. With --schema, those are left alone.");
  }
  return Finish(*rewritten, kClean);
}

int PrintGlobal(const std::string& sql, const std::string& schema, const std::string& database) {
  const absl::StatusOr<Relations> relations = ReadSchemaFile(schema, database);
  if (!relations.ok()) return Fail(relations.status());
  const absl::StatusOr<GlobalRewrite> rewrite = MakeGlobal(sql, *relations, database);
  if (!rewrite.ok()) return Fail(rewrite.status());
  if (!rewrite->local.empty())
    Tell("no GLOBAL was added where a local table is read: " + Join(rewrite->local));
  if (!rewrite->unknown.empty())
    Tell("no GLOBAL was added where a name is not in the schema: " + Join(rewrite->unknown));
  return Finish(rewrite->sql, kClean);
}

}  // namespace

void AddSqlRanges(Command& group) {
  struct Arguments {
    Common common;
    std::string file = "-";
    std::string schema;
    std::string now;
    std::string time_zone = "UTC";
    std::string database = "default";
  };
  const auto given = std::make_shared<Arguments>();
  Command command =
      group.Subcommand("ranges", "The tables that a query reads, and the days it can touch");
  command.Option("FILE", "", Times::kOptional, Text(given->file), "Default: standard input");
  command.Option("--schema", "FILE", Times::kOnce, Text(given->schema),
                 "JSON with each table's partition key and columns");
  command.Option("--now", "TIME", Times::kOptional, Text(given->now),
                 "For now() and today(); default: the present");
  command.Option("--database", "DB", Times::kOptional, Text(given->database),
                 "For names without one; default: default");
  command.Option("--timezone", "ZONE", Times::kOptional, Text(given->time_zone),
                 "The ClickHouse server's; default UTC");
  given->common.DeclareFormat(command);
  command.Action([given] {
    const absl::StatusOr<RangeOptions> options =
        ParseRangeOptions(given->now, given->time_zone, given->database);
    if (!options.ok()) return Fail(options.status());
    const absl::StatusOr<Relations> relations = ReadSchemaFile(given->schema, given->database);
    if (!relations.ok()) return Fail(relations.status());
    const absl::StatusOr<std::string> sql = ReadSql(given->file);
    if (!sql.ok()) return Fail(sql.status());
    const absl::StatusOr<QueryRanges> ranges = FindRanges(*sql, *relations, *options);
    if (!ranges.ok()) return Fail(ranges.status());
    return Finish(RenderRanges(*ranges, given->common.format), kClean);
  });
}

void AddSqlGlobal(Command& group) {
  struct Arguments {
    std::string file = "-";
    std::string schema;
    std::string database = "default";
  };
  const auto given = std::make_shared<Arguments>();
  Command command =
      group.Subcommand("global", "A query with its JOINs and IN subqueries made GLOBAL");
  command.Option("FILE", "", Times::kOptional, Text(given->file), "Default: standard input");
  command.Option("--schema", "FILE", Times::kOptional, Text(given->schema),
                 "As for ranges; what reads a local table is then left alone");
  command.Option("--database", "DB", Times::kOptional, Text(given->database),
                 "For names without one; default: default");
  command.Action([given] {
    const absl::StatusOr<std::string> sql = ReadSql(given->file);
    if (!sql.ok()) return Fail(sql.status());
    if (given->schema.empty()) return PrintGlobal(*sql);
    return PrintGlobal(*sql, given->schema, given->database);
  });
}

}  // namespace zkch::cli
