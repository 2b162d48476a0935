#include "measure.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <sstream>

#include "support/process.h"

namespace zkch::bench {

double Seconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

Run RunTimed(const std::vector<std::string>& argv, int expected_exit) {
  const test::TempDir files;
  std::vector<std::string> timed{
      "sh", "-c",          R"(exec "$@" >/dev/null)", "sh", "/usr/bin/time", "-q", "-f", "%M %U %S",
      "-o", files / "used"};
  timed.insert(timed.end(), argv.begin(), argv.end());
  test::RunResult result;
  const double seconds = Seconds([&] {
    result = test::RunProgram(timed, {{"XDG_STATE_HOME", files.path()}});
  });
  if (result.exit_code != expected_exit) {
    throw std::runtime_error(
        fmt::format("{} exited with {}: {}", argv[0], result.exit_code, result.err));
  }
  double kib = 0;
  double user = 0;
  double system = 0;
  std::istringstream(test::ReadText(files / "used")) >> kib >> user >> system;
  return {seconds, kib / 1024, user + system};
}

Run MedianOfThree(const std::vector<std::string>& argv, int expected_exit) {
  RunTimed(argv, expected_exit);
  std::vector<Run> runs(3);
  for (Run& run : runs) run = RunTimed(argv, expected_exit);
  std::ranges::sort(runs, {}, &Run::seconds);
  return runs[1];
}

void Heading(std::string_view text) {
  fmt::print("\n{}\n", text);
  std::fflush(stdout);
}

void Figure(std::string_view what, std::string_view value) {
  fmt::print("  {:58} {}\n", what, value);
  std::fflush(stdout);
}

void Rate(std::string_view what, size_t nodes, double seconds) {
  Figure(what, fmt::format("{:.0f} nodes/s ({} in {:.2f} s)", static_cast<double>(nodes) / seconds,
                           nodes, seconds));
}

void AtLeast(std::string_view what, double value, double target, std::string_view unit) {
  Figure(what, fmt::format("{:.1f}{} (at least {}: {})", value, unit, target,
                           value >= target ? "met" : "MISSED"));
}

void AtMost(std::string_view what, double value, double target, std::string_view unit) {
  Figure(what, fmt::format("{:.1f}{} (at most {}: {})", value, unit, target,
                           value <= target ? "met" : "MISSED"));
}

}  // namespace zkch::bench
