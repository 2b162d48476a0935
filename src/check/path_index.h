// Finds, among many paths, the few that a pattern or a UUID can mean.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace zkch {

// The Add methods append positions in `paths`, in any order and perhaps twice. They may add a path
// that does not fit, and never leave out one that does.
class PathIndex {
 public:
  // The paths are absolute. Their text must outlive the index.
  explicit PathIndex(const std::vector<std::string_view>& paths);

  // Those whose end matches `pattern`, as for MatchesMacros.
  void AddEndingIn(std::string_view pattern, std::vector<size_t>& out) const;
  // Those that are an end of `text`.
  void AddEndsOf(std::string_view text, std::vector<size_t>& out) const;
  void AddContaining(std::string_view text, std::vector<size_t>& out) const;

 private:
  struct Suffix {
    std::string_view text;
    size_t path;
  };

  std::span<const Suffix> Containing(std::string_view text, bool at_end) const;

  // Both are sorted by text.
  std::vector<Suffix> whole_;
  std::vector<Suffix> suffixes_;  // From each punctuation mark, and from the start of each UUID.
};

}  // namespace zkch
