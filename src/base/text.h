// Small string helpers on std::string_view, which Debian's Abseil does not accept.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace zkch {

// The whole of `text` as an integer, or nothing if it is anything else or out of range.
template <typename Int = int64_t>
std::optional<Int> ParseInt(std::string_view text, int base = 10) {
  Int value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value, base);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

// Keeps empty pieces; an empty text gives one empty piece.
std::vector<std::string_view> Split(std::string_view text, char separator);
std::string Join(const std::vector<std::string>& items, std::string_view separator = ", ");
// Joins the first `limit` items and counts the rest: "a, b and 7 more".
inline constexpr size_t kItemsNamed = 5;
std::string JoinSome(const std::vector<std::string>& items, size_t limit = kItemsNamed);
// The same, given only the first of `total` items.
std::string JoinFirst(const std::vector<std::string>& first, size_t total);
std::string_view Trim(std::string_view text);
std::string Lower(std::string_view text);
bool EqualsIgnoreCase(std::string_view a, std::string_view b);
bool IsUuid(std::string_view text);

// "1 task", "2 tasks". `plural` defaults to `singular` with an s.
std::string Count(uint64_t count, std::string_view singular, std::string_view plural = {});

// Decodes the UTF-8 sequence that starts `text`. Returns its length, or 0 if it is not valid.
size_t DecodeUtf8(std::string_view text, char32_t& code_point);
bool IsUtf8(std::string_view text);
// Control characters, and those that reorder or break the text around them.
bool IsUnsafeToDisplay(char32_t code_point);

// One line that is safe on a terminal: unsafe characters and stray bytes become \n, \x1b, ...
std::string Printable(std::string_view text);
// One word for a POSIX shell, quoted only if it has to be.
std::string ShellQuote(std::string_view text);
// The inverse of joining such words with spaces.
std::vector<std::string> ShellWords(std::string_view line);
// A ClickHouse string literal, and an identifier that is backquoted only if it has to be.
std::string SqlString(std::string_view text);
std::string SqlIdentifier(std::string_view text);

}  // namespace zkch
