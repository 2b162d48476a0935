// A fresh chroot for real servers, and the built tools pointed at it.
#pragma once

#include <fmt/format.h>

#include "support/process.h"
#include "support/trees.h"

namespace zkch::test {

class SiteTest : public ::testing::Test {
 protected:
  // Returns what the tool printed. Any other exit code ends the test.
  std::string Exits(int code, std::vector<std::string> args, const char* tool = "zkch") {
    args.insert(args.end(), {"--server", live_.address()});
    const RunResult result = Tool(tool, args);
    if (result.exit_code != code) throw std::runtime_error(::testing::PrintToString(result));
    return result.out;
  }

  // Runs the command with --apply, and keeps its journal for UndoLast.
  std::string Change(std::vector<std::string> args, const char* tool = "zkch") {
    journal_ = directory_ / std::to_string(++runs_);
    args.insert(args.end(), {"--apply", "--journal", journal_});
    return Exits(0, std::move(args), tool);
  }

  std::string UndoLast(int code = 0) { return Exits(code, {"undo", journal_, "--apply"}); }

  LiveTree live_;

 private:
  TempDir directory_;
  std::string journal_;
  int runs_ = 0;
};

}  // namespace zkch::test
