#include "lifecycle/names.h"

#include <algorithm>

#include "base/text.h"

namespace zkch::lifecycle {

std::string StemOf(std::string_view table) {
  constexpr std::string_view kRoles[] = {
      "all",    "buf",        "buffer", "cluster", "d",       "dist", "distr", "distributed",
      "global", "l",          "local",  "merge",   "mv",      "rep",  "repl",  "replica",
      "shard",  "replicated", "v",      "view",    "sharded", "vw"};
  const std::string lower = Lower(table);
  std::string stem;
  for (const std::string_view word : Split(lower, '_')) {
    if (std::ranges::count(kRoles, word) == 0) stem += word;
  }
  return stem.empty() ? lower : stem;
}

}  // namespace zkch::lifecycle
