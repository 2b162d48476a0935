#include "cli/sql.h"

#include "base/file.h"
#include "cli/common.h"
#include "zkch/report/statements.h"

namespace zkch::cli {
namespace {

constexpr size_t kMaxSqlBytes = size_t{64} << 20;

void AddSqlDdl(Command& group) {
  const auto common = std::make_shared<Common>();
  const auto file = std::make_shared<std::string>("-");
  Command command =
      group.Subcommand("ddl", "The verb, targets, cluster and engine of each statement");
  command.Option("FILE", "", Times::kOptional, Text(*file), "Default: standard input");
  common->DeclareFormat(command);
  command.Action([common, file] {
    const absl::StatusOr<std::string> sql = ReadSql(*file);
    if (!sql.ok()) return Fail(sql.status());
    const absl::StatusOr<std::vector<Statement>> statements = SummarizeScript(*sql);
    if (!statements.ok()) return Fail(statements.status());
    return Finish(RenderStatements(*statements, common->format), kClean);
  });
}

}  // namespace

absl::StatusOr<std::string> ReadSql(const std::string& file) {
  return ReadWholeFile(file == "-" ? "/dev/stdin" : file, kMaxSqlBytes);
}

void DeclareSqlGroup(Command& program) {
  Command group = program.Subcommand("sql", "Read SQL, without a server");
  group.Section("Commands");
  AddSqlDdl(group);
  AddSqlRanges(group);
  AddSqlGlobal(group);
}

}  // namespace zkch::cli
