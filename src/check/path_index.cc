#include "check/path_index.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/text.h"

namespace zkch {
namespace {

// It depends only on what follows, so it holds in each path that contains `text` too.
bool StartsSuffix(std::string_view text) {
  constexpr size_t kUuidBytes = 36;
  return !absl::ascii_isalnum(text.front()) || IsUuid(text.substr(0, kUuidBytes));
}

}  // namespace

PathIndex::PathIndex(const std::vector<std::string_view>& paths) {
  for (size_t i = 0; i < paths.size(); ++i) {
    whole_.push_back({paths[i], i});
    for (std::string_view rest = paths[i]; !rest.empty(); rest.remove_prefix(1)) {
      if (StartsSuffix(rest)) suffixes_.push_back({rest, i});
    }
  }
  std::ranges::sort(whole_, {}, &Suffix::text);
  std::ranges::sort(suffixes_, {}, &Suffix::text);
}

std::span<const PathIndex::Suffix> PathIndex::Containing(std::string_view text, bool at_end) const {
  while (!text.empty() && !StartsSuffix(text)) text.remove_prefix(1);
  if (text.empty()) return whole_;
  const size_t compared = at_end ? std::string_view::npos : text.size();
  const auto found = std::ranges::equal_range(
      suffixes_, text, {}, [&](const Suffix& suffix) { return suffix.text.substr(0, compared); });
  return {found.begin(), found.end()};
}

// A path holds all the text between the macros, so the rarest piece of it is enough to look for.
void PathIndex::AddEndingIn(std::string_view pattern, std::vector<size_t>& out) const {
  std::span<const Suffix> fewest = whole_;
  for (bool last = false; !last;) {
    const size_t open = pattern.find('{');
    const size_t close = pattern.find('}', open);
    last = close == std::string_view::npos;
    const std::span<const Suffix> found =
        Containing(last ? pattern : pattern.substr(0, open), last);
    if (found.size() < fewest.size()) fewest = found;
    if (!last) pattern.remove_prefix(close + 1);
  }
  for (const Suffix& suffix : fewest) out.push_back(suffix.path);
}

void PathIndex::AddEndsOf(std::string_view text, std::vector<size_t>& out) const {
  for (size_t at = text.find('/'); at != std::string_view::npos; at = text.find('/', at + 1)) {
    for (const Suffix& path : std::ranges::equal_range(whole_, text.substr(at), {}, &Suffix::text))
      out.push_back(path.path);
  }
}

void PathIndex::AddContaining(std::string_view text, std::vector<size_t>& out) const {
  for (const Suffix& suffix : Containing(text, /*at_end=*/false)) out.push_back(suffix.path);
}

}  // namespace zkch
