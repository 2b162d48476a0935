// One libFuzzer program for all targets. ZKCH_FUZZ_TARGET names the target. If ZKCH_FUZZ_SEEDS
// names a directory, the target's seeds are written there first.
#include <fmt/format.h>

#include <cstdlib>
#include <fstream>

#include "targets.h"

namespace zkch::fuzz {
namespace {

struct Target {
  std::string_view name;
  void (*run)(std::string_view);
  Seeds (*seeds)();
};

constexpr Target kTargets[] = {
    {"value", FuzzValue, ValueSeeds},
    {"sql", FuzzSql, SqlSeeds},
    {"select", FuzzSelect, SelectSeeds},
    {"multiread", FuzzMultiRead, MultiReadSeeds},
    {"dump", FuzzDump, DumpSeeds},
    {"snapshot", FuzzSnapshot, SnapshotSeeds},
    {"log", FuzzLog, LogSeeds},
    {"keeper", FuzzKeeperSnapshot, KeeperSnapshotSeeds},
    {"changelog", FuzzChangelog, ChangelogSeeds},
    {"plan", FuzzPlan, PlanSeeds},
    {"journal", FuzzJournal, JournalSeeds},
};

const Target& ChosenTarget() {
  const char* name = std::getenv("ZKCH_FUZZ_TARGET");
  std::string known;
  for (const Target& target : kTargets) {
    if (name != nullptr && target.name == name) return target;
    known += fmt::format(" {}", target.name);
  }
  fmt::print(stderr, "set ZKCH_FUZZ_TARGET to one of:{}\n", known);
  std::exit(2);
}

const Target* chosen = nullptr;

}  // namespace

void Require(bool kept, std::string_view promise) {
  if (kept) return;
  fmt::print(stderr, "broken promise: {}\n", promise);
  std::abort();
}

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  chosen = &ChosenTarget();
  const char* directory = std::getenv("ZKCH_FUZZ_SEEDS");
  if (directory == nullptr) return 0;
  size_t number = 0;
  for (const std::string& seed : chosen->seeds()) {
    std::ofstream file(fmt::format("{}/seed-{}", directory, ++number), std::ios::binary);
    Require((file << seed << std::flush).good(), "seeds can be written");
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen->run({reinterpret_cast<const char*>(data), size});
  return 0;
}

}  // namespace zkch::fuzz
