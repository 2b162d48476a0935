// Characters and backslash escapes as ClickHouse reads them.
#pragma once

#include <absl/strings/ascii.h>

#include <string>
#include <string_view>

#include "base/text.h"

namespace zkch {

inline bool IsSqlWordChar(char c) { return absl::ascii_isalnum(c) || c == '_'; }

// Appends the meaning of the escape that starts `text` with a backslash. Returns its length.
inline size_t DecodeSqlEscape(std::string_view text, std::string& out) {
  constexpr std::string_view kLetters = "0abefnrtv\\'\"`/=";
  constexpr std::string_view kMeanings("\0\a\b\x1b\f\n\r\t\v\\'\"`/=", kLetters.size());
  if (text.size() < 2) return 1;
  if (text[1] == 'x' && text.size() >= 4) {
    if (const auto byte = ParseInt<uint8_t>(text.substr(2, 2), 16)) {
      out += static_cast<char>(*byte);
      return 4;
    }
  }
  if (const size_t known = kLetters.find(text[1]); known != std::string_view::npos) {
    out += kMeanings[known];
  } else if (text[1] != 'N') {
    // Kept whole, so that LIKE patterns and regular expressions need no doubling.
    out += text.substr(0, 2);
  }
  return 2;
}

}  // namespace zkch
