// What a statement is about, as far as its tokens tell. Pure and thread-safe.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace zkch {

// Members that do not apply, or could not be made out, are empty.
struct Statement {
  std::string verb;    // In upper case: CREATE, DROP, ALTER, TRUNCATE, ...
  std::string object;  // TABLE, VIEW, DICTIONARY, DATABASE, USER, ...
  // The tables, views, dictionaries or databases acted on: unquoted, qualified as written.
  std::vector<std::string> targets;
  std::string cluster;
  std::string engine;
  // Source text, unquoted if it is a string literal. May hold secrets.
  std::vector<std::string> engine_args;
};

// Never fails.
Statement Summarize(std::string_view sql);

}  // namespace zkch
