#include "base/near_names.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"

namespace zkch {
namespace {

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (c == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::vector<std::string> NearNames(std::string_view wanted, const std::set<std::string>& known) {
  const auto without_port = [](std::string_view name) {
    return Lower(name.substr(0, std::min<size_t>(name.rfind(':'), 255)));
  };
  const std::string target = without_port(wanted);
  std::vector<std::pair<size_t, std::string>> ranked;
  for (const std::string& name : known) {
    const std::string candidate = without_port(name);
    const bool prefix = candidate.starts_with(target) || target.starts_with(candidate);
    const size_t distance = candidate == target ? 0
                            : prefix            ? 1
                                                : EditDistance(candidate, target) + 1;
    if (distance <= 3) ranked.emplace_back(distance, name);
  }
  std::ranges::sort(ranked);
  std::vector<std::string> near;
  near.reserve(ranked.size());
  for (auto& item : ranked) near.push_back(std::move(item.second));
  return near;
}

std::string SuggestNames(std::string_view wanted, const std::set<std::string>& known) {
  if (known.empty()) return "The tree names none.";
  const std::vector<std::string> near = NearNames(wanted, known);
  if (near.empty()) return "Known names: " + JoinSome({known.begin(), known.end()}) + ".";
  return "Near names: " + JoinSome(near) + ".";
}

}  // namespace zkch
