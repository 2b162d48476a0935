#include "cli/terminal.h"

#include <absl/time/clock.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>
#include <system_error>

#include "base/status.h"
#include "base/text.h"

namespace zkch::cli {
namespace {

std::atomic<bool> interrupted = false;
bool progress_shown = false;

std::string& ProgramName() {
  static std::string name;
  return name;
}

void WriteToStderr(const std::string& text) { std::fwrite(text.data(), 1, text.size(), stderr); }

void ClearProgress() {
  if (std::exchange(progress_shown, false)) WriteToStderr("\r\x1b[K");
}

void CatchSignals() {
  struct sigaction action {};
  action.sa_handler = [](int) { interrupted = true; };
  // A second Ctrl-C kills at once, which the journal allows for.
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // A limit on file size is then an error that the journal reports.
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace

int ExitCodeOf(const absl::Status& status) {
  if (status.ok()) return kClean;
  if (absl::IsInvalidArgument(status) || absl::IsNotFound(status)) return kBadInput;
  return absl::IsFailedPrecondition(status) ? kRefused : kIncomplete;
}

void SetProgramName(std::string name) { ProgramName() = std::move(name); }

bool StdoutIsTerminal() { return isatty(STDOUT_FILENO) != 0; }

absl::Status Print(std::string_view text) {
  ClearProgress();
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) {
    return absl::OkStatus();
  }
  return absl::ResourceExhaustedError("cannot write to standard output: " +
                                      Lower(std::generic_category().message(errno)));
}

int Finish(std::string_view text, int code) {
  const absl::Status printed = Print(text);
  return printed.ok() ? code : Fail(printed);
}

void Tell(std::string_view message) {
  ClearProgress();
  WriteToStderr(fmt::format("{}: {}\n", ProgramName(), Printable(message)));
}

void Warn(const std::vector<std::string>& warnings) {
  constexpr size_t kShown = 10;
  for (size_t i = 0; i < std::min(warnings.size(), kShown); ++i) Tell("warning: " + warnings[i]);
  if (warnings.size() > kShown) {
    Tell(fmt::format("{} more warnings; --format json lists all", warnings.size() - kShown));
  }
}

int Fail(const absl::Status& status) {
  Tell(Message(status));
  return ExitCodeOf(status);
}

void ExitOnException() noexcept {
  // Nothing here may allocate.
  const char* reason = "out of memory";
  try {
    if (std::current_exception()) throw;
    if (errno != ENOMEM) reason = "an internal error ended the program";
  } catch (const std::bad_alloc&) {
    reason = "out of memory";
  } catch (const std::exception& error) {
    reason = error.what();
  } catch (...) {
    reason = "unexpected exception";
  }
  std::fprintf(stderr, "%s: %s\n", ProgramName().c_str(), reason);
  std::_Exit(kIncomplete);
}

Control TerminalControl() {
  CatchSignals();
  Control control;
  control.cancelled = [] { return interrupted.load(); };
  if (isatty(STDERR_FILENO) == 0) return control;
  control.on_progress = [next = absl::Now() +
                                absl::Milliseconds(500)](const Progress& progress) mutable {
    if (absl::Now() < next) return;
    next = absl::Now() + absl::Milliseconds(200);
    progress_shown = true;
    WriteToStderr(fmt::format(
        "\r\x1b[K{}{}", progress.activity,
        progress.nodes == 0
            ? "..."
            : ": " +
                  Count(progress.nodes, progress.activity.ends_with("queries") ? "row" : "node")));
  };
  return control;
}

}  // namespace zkch::cli
