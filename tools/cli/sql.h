// `zkch sql`: the commands that read SQL and need no tree.
#pragma once

#include "cli/options.h"

namespace zkch::cli {

// The contents of a file, or of standard input for "-".
absl::StatusOr<std::string> ReadSql(const std::string& file);

void AddSqlRanges(Command& group);
void AddSqlGlobal(Command& group);
void DeclareSqlGroup(Command& program);

}  // namespace zkch::cli
