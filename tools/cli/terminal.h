// Output, progress, Ctrl-C and exit codes.
#pragma once

#include <absl/status/status.h>

#include <string>
#include <string_view>
#include <vector>

#include "zkch/keeper/control.h"

namespace zkch::cli {

enum ExitCode : int { kClean = 0, kFindings = 1, kBadInput = 2, kRefused = 3, kIncomplete = 4 };

int ExitCodeOf(const absl::Status& status);

void SetProgramName(std::string name);

bool StdoutIsTerminal();

// To standard output, as it is.
absl::Status Print(std::string_view text);
// Prints `text`, and returns `code` unless that failed.
int Finish(std::string_view text, int code);

// One line each to standard error.
void Tell(std::string_view message);
void Warn(const std::vector<std::string>& warnings);
// Tells the error, and returns its exit code.
int Fail(const absl::Status& status);

// Tells the current exception, and exits with kIncomplete. It is also the terminate handler, for an
// exception on another thread or in a destructor, and for one that found no memory to be thrown.
[[noreturn]] void ExitOnException() noexcept;

// Shows progress if standard error is a terminal, and turns the first Ctrl-C into a cancellation.
Control TerminalControl();

}  // namespace zkch::cli
