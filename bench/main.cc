// usage: zkch-bench [--scale FACTOR] [SCENARIO]...
#include <algorithm>
#include <exception>
#include <map>

#include "measure.h"
#include "scenarios.h"

int main(int argc, char** argv) try {
  const std::map<std::string, void (*)(double)> scenarios{
      {"asking", zkch::bench::BenchAsking},     {"copy", zkch::bench::BenchCopy},
      {"counters", zkch::bench::BenchCounters}, {"dump", zkch::bench::BenchDump},
      {"host", zkch::bench::BenchHost},         {"lifecycle", zkch::bench::BenchLifecycle},
      {"removal", zkch::bench::BenchRemoval},   {"restore", zkch::bench::BenchRestore},
      {"huge", zkch::bench::BenchHuge},         {"long", zkch::bench::BenchLong},
      {"s3queue", zkch::bench::BenchS3Queue},   {"sick", zkch::bench::BenchSick},
      {"tables", zkch::bench::BenchTables}};
  std::vector<std::string> chosen(argv + 1, argv + argc);
  double scale = 1;
  if (chosen.size() >= 2 && chosen[0] == "--scale") {
    scale = std::stod(chosen[1]);
    chosen.erase(chosen.begin(), chosen.begin() + 2);
  }
  for (const std::string& name : chosen) {
    if (!scenarios.contains(name)) throw std::runtime_error("there is no scenario " + name);
  }
  for (const auto& [name, run] : scenarios) {
    if (chosen.empty() || std::ranges::count(chosen, name) > 0) run(scale);
  }
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "zkch-bench: {}\n", error.what());
  return 1;
}
