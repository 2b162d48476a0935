// Child processes for tests. Everything here throws on failure.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <future>
#include <map>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "support/socket.h"
#include "support/testing.h"

namespace zkch::test {

// Changes to the test's own environment; std::nullopt removes a variable.
using Env = std::map<std::string, std::optional<std::string>>;

struct RunResult {
  int exit_code = 0;  // 128 + N if signal N ended the program.
  std::string out;
  std::string err;
};
std::ostream& operator<<(std::ostream& stream, const RunResult& result);

// A running program. It is killed when this object is destroyed or the test program dies.
class Process {
 public:
  // Looks for argv[0] on PATH unless it holds a slash. `input` is the whole standard input.
  explicit Process(const std::vector<std::string>& argv, const Env& env = {},
                   std::string_view input = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  bool Running() const;
  // What it has written so far.
  std::string out() const { return ReadText(files_ / "out"); }
  std::string err() const { return ReadText(files_ / "err"); }

  // Sends the signal without waiting. Harmless once the program has ended.
  void Kill(int signal = SIGKILL) const;
  // May be called again. Throws if the program is still running after ten minutes.
  RunResult Wait() const;

  // WaitUntil, but gives up at once, quoting the program's output, if the program ends.
  void WaitUntilReady(const std::function<bool()>& ready, std::string_view what) const;

 private:
  TempDir files_;
  std::string name_;
  pid_t pid_ = -1;
  std::shared_future<int> exit_code_;
};

RunResult RunProgram(const std::vector<std::string>& argv, const Env& env = {},
                     std::string_view input = {});

// Runs one of the project's programs without the user's ZKCH_* variables. Unless `env` says
// otherwise, XDG_STATE_HOME is a directory that lasts as long as the test program, and ZKCH_CONFIG
// names a missing file.
RunResult Tool(std::string_view name, const std::vector<std::string>& args, const Env& env = {},
               std::string_view input = {});
// The same, left running.
Process StartTool(std::string_view name, const std::vector<std::string>& args, const Env& env = {},
                  std::string_view input = {});

// Polls until `done`. Throws, naming `what`, after two minutes.
void WaitUntil(const std::function<bool()>& done, std::string_view what);

}  // namespace zkch::test
