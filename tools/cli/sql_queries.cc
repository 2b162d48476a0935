// `zkch sql ranges` and `zkch sql global`.
#include "cli/common.h"
#include "cli/sql.h"
#include "zkch/config/schema_file.h"
#include "zkch/report/ranges.h"
#include "zkch/sql/select.h"

namespace zkch::cli {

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
  const auto file = std::make_shared<std::string>("-");
  Command command =
      group.Subcommand("global", "A query with its JOINs and IN subqueries made GLOBAL");
  command.Option("FILE", "", Times::kOptional, Text(*file), "Default: standard input");
  command.Action([file] {
    const absl::StatusOr<std::string> sql = ReadSql(*file);
    if (!sql.ok()) return Fail(sql.status());
    const absl::StatusOr<std::string> rewritten = MakeGlobal(*sql);
    return rewritten.ok() ? Finish(*rewritten, kClean) : Fail(rewritten.status());
  });
}

}  // namespace zkch::cli
