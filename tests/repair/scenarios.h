// One small case of each kind of plan, and what a server may do to it meanwhile.
#pragma once

#include "repair/fixture.h"

namespace zkch::test {

// Each changes the tree as a server would, and returns the subtree that is alive now, if any.
using Intrusion = std::function<std::optional<std::string>(MemoryTree&)>;

// So that even a small plan has many steps to fail at.
inline constexpr size_t kSmallSteps = 700;

struct Scenario {
  std::string name;
  std::function<Request(MemoryTree&)> build;
  Names gone;  // After an undisturbed run.
  size_t min_steps;
  Intrusion wake;
  Intrusion replace;
  size_t max_bytes = kSmallSteps;  // Of a transaction.
  // For what the values of the nodes do not show, once a run is finished.
  std::function<void(MemoryTree&)> expect_at_end;
};

inline void PrintTo(const Scenario& scenario, std::ostream* out) { *out << scenario.name; }

// The first drops a replica beside a live peer, and the second a table's last replica.
std::vector<Scenario> Scenarios();

}  // namespace zkch::test
