#include "lifecycle/names.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <optional>

#include "base/text.h"

namespace zkch::lifecycle {
namespace {

constexpr size_t kMaxPatternBytes = 200;

bool IsAscii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c > 0 && c < 127; });
}

// The part of RE2 that POSIX reads alike. A counted repeat becomes any number.
std::optional<std::string> AsPosix(std::string_view text) {
  if (text.size() > kMaxPatternBytes || !IsAscii(text) || text.find("(?") != std::string::npos)
    return std::nullopt;
  std::string posix;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '[' || text[i] == '{') {
      const size_t close = text.find(text[i] == '[' ? ']' : '}', i);
      if (close == std::string_view::npos || close == i + 1) return std::nullopt;
      const std::string_view inside = text.substr(i + 1, close - i - 1);
      const bool alike =
          text[i] == '['
              ? inside != "^" && inside.find_first_of("[\\") == std::string::npos
              : inside[0] != ',' && inside.find_first_not_of("0123456789,") == std::string::npos;
      if (!alike) return std::nullopt;
      posix += text[i] == '[' ? text.substr(i, close - i + 1) : "*";
      i = close;
    } else if (text[i] != '\\') {
      posix += text[i];
    } else if (const char escaped = ++i < text.size() ? text[i] : '\0'; escaped == 'd') {
      posix += "[0-9]";
    } else if (escaped == 'w' || escaped == '.' || escaped == '_' || escaped == '-') {
      posix += escaped == 'w' ? "[0-9A-Za-z_]" : ".";
    } else {
      return std::nullopt;
    }
  }
  // The C library copies what each + repeats.
  return std::ranges::count(posix, '+') <= 8 ? std::optional(posix) : std::nullopt;
}

}  // namespace

NamePattern::NamePattern(std::string_view expression) {
  const std::optional<std::string> posix = AsPosix(expression);
  understood_ = posix && regcomp(&compiled_, posix->c_str(), REG_EXTENDED | REG_NOSUB) == 0;
}

NamePattern::~NamePattern() {
  if (understood_) regfree(&compiled_);
}

bool NamePattern::Matches(const std::string& name) const {
  return !understood_ || !IsAscii(name) ||
         regexec(&compiled_, name.c_str(), 0, nullptr, 0) != REG_NOMATCH;
}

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
