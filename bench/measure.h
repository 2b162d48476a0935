// Timing of programs, and the report.
#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>
#include <vector>

namespace zkch::bench {

struct Run {
  double seconds = 0;
  double peak_mib = 0;
  double cpu_seconds = 0;  // User and system. Unlike `seconds`, a busy machine hardly changes it.
};

double Seconds(const std::function<void()>& work);

// Runs a program with its output discarded. Throws if its exit code is not `expected_exit`.
Run RunTimed(const std::vector<std::string>& argv, int expected_exit = 0);
// The run of median time among three, after one that warms the server up.
Run MedianOfThree(const std::vector<std::string>& argv, int expected_exit = 0);

void Heading(std::string_view text);
void Figure(std::string_view what, std::string_view value);
void Rate(std::string_view what, size_t nodes, double seconds);
void AtLeast(std::string_view what, double value, double target, std::string_view unit);
void AtMost(std::string_view what, double value, double target, std::string_view unit);

}  // namespace zkch::bench
