#include "base/name_pattern.h"

#include <algorithm>
#include <optional>

namespace zkch {
namespace {

constexpr size_t kMaxNamePatternBytes = 200;

bool IsPlainAscii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c > 0 && c < 127; });
}

// The part of RE2 that POSIX reads alike. A counted repeat becomes any number.
std::optional<std::string> PatternAsPosix(std::string_view text) {
  if (text.size() > kMaxNamePatternBytes || !IsPlainAscii(text) ||
      text.find("(?") != std::string::npos)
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
  const std::optional<std::string> posix = PatternAsPosix(expression);
  understood_ = posix && regcomp(&compiled_, posix->c_str(), REG_EXTENDED | REG_NOSUB) == 0;
}

NamePattern::~NamePattern() {
  if (understood_) regfree(&compiled_);
}

bool NamePattern::Matches(const std::string& name) const {
  return !understood_ || !IsPlainAscii(name) ||
         regexec(&compiled_, name.c_str(), 0, nullptr, 0) != REG_NOMATCH;
}

}  // namespace zkch
