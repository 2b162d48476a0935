#include "base/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

namespace zkch {
namespace {

// Escapes `text` for a quoted form in which \xHH stands for a byte. `quote` may be '\0' for none.
std::string EscapeBytes(std::string_view text, char quote) {
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    char32_t code_point = 0;
    const size_t length = DecodeUtf8(text, code_point);
    const std::string_view bytes = text.substr(0, std::max<size_t>(length, 1));
    if (bytes == "\n") {
      out += "\\n";
    } else if (bytes == "\t") {
      out += "\\t";
    } else if (length == 0 || IsUnsafeToDisplay(code_point)) {
      for (const char c : bytes) out += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    } else {
      if (quote != '\0' && (bytes[0] == quote || bytes[0] == '\\')) out += '\\';
      out += bytes;
    }
    text.remove_prefix(bytes.size());
  }
  return out;
}

bool IsAlnumOr(std::string_view text, std::string_view others) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [&](char c) {
    return absl::ascii_isalnum(c) || others.find(c) != std::string_view::npos;
  });
}

}  // namespace

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t at = text.find(separator); at != std::string_view::npos; at = text.find(separator)) {
    pieces.push_back(text.substr(0, at));
    text.remove_prefix(at + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::string Join(const std::vector<std::string>& items, std::string_view separator) {
  return fmt::format("{}", fmt::join(items, separator));
}

std::string JoinSome(const std::vector<std::string>& items, size_t limit) {
  if (items.size() <= limit) return Join(items);
  return JoinFirst({items.data(), items.data() + limit}, items.size());
}

std::string JoinFirst(const std::vector<std::string>& first, size_t total) {
  if (total == first.size()) return Join(first);
  return fmt::format("{} and {} more", Join(first), total - first.size());
}

std::string_view Trim(std::string_view text) {
  while (!text.empty() && absl::ascii_isspace(text.front())) text.remove_prefix(1);
  while (!text.empty() && absl::ascii_isspace(text.back())) text.remove_suffix(1);
  return text;
}

std::string Lower(std::string_view text) {
  std::string lower(text);
  absl::AsciiStrToLower(&lower);
  return lower;
}

bool EqualsIgnoreCase(std::string_view a, std::string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](char x, char y) {
    return absl::ascii_tolower(x) == absl::ascii_tolower(y);
  });
}

bool IsUuid(std::string_view text) {
  if (text.size() != 36) return false;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool dash = i == 8 || i == 13 || i == 18 || i == 23;
    if (dash ? text[i] != '-' : !absl::ascii_isxdigit(text[i])) return false;
  }
  return true;
}

std::string Count(uint64_t count, std::string_view singular, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", singular);
  return plural.empty() ? fmt::format("{} {}s", count, singular)
                        : fmt::format("{} {}", count, plural);
}

size_t DecodeUtf8(std::string_view text, char32_t& code_point) {
  if (text.empty()) return 0;
  const auto lead = static_cast<unsigned char>(text[0]);
  code_point = lead;
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (text.size() < length) return 0;
  code_point = lead & (0x7FU >> length);
  for (size_t i = 1; i < length; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if ((next & 0xC0U) != 0x80) return 0;
    code_point = (code_point << 6) | (next & 0x3FU);
  }
  constexpr char32_t kSmallest[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code_point >= 0xD800 && code_point <= 0xDFFF;
  return code_point < kSmallest[length] || code_point > 0x10FFFF || surrogate ? 0 : length;
}

bool IsUtf8(std::string_view text) {
  for (size_t at = 0; at < text.size();) {
    char32_t code_point = 0;
    const size_t length =
        static_cast<unsigned char>(text[at]) < 0x80 ? 1 : DecodeUtf8(text.substr(at), code_point);
    if (length == 0) return false;
    at += length;
  }
  return true;
}

bool IsUnsafeToDisplay(char32_t code_point) {
  return code_point < 0x20 || (code_point >= 0x7F && code_point <= 0x9F) ||
         (code_point >= 0x2028 && code_point <= 0x202E) ||
         (code_point >= 0x2066 && code_point <= 0x2069);
}

std::string Printable(std::string_view text) {
  const bool plain = std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
  return plain ? std::string(text) : EscapeBytes(text, '\0');
}

std::string ShellQuote(std::string_view text) {
  if (IsAlnumOr(text, "_-./:,=@%+")) return std::string(text);
  if (Printable(text) != text) return "$'" + EscapeBytes(text, '\'') + "'";
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

std::vector<std::string> ShellWords(std::string_view line) {
  static const RE2 kPiece(R"re((\s*)(?:\$'((?:[^'\\]|\\.)*)'|'([^']*)'|"([^"]*)"|\\(.)|(\S)))re",
                          RE2::Latin1);
  std::vector<std::string> words;
  re2::StringPiece rest(line.data(), line.size());
  std::array<std::string, 6> part;
  while (RE2::Consume(&rest, kPiece, &part[0], &part[1], &part[2], &part[3], &part[4], &part[5])) {
    if (words.empty() || !part[0].empty()) words.emplace_back();
    absl::CUnescape(part[1], &part[1]);
    words.back() += part[1] + part[2] + part[3] + part[4] + part[5];
  }
  return words;
}

std::string SqlString(std::string_view text) { return "'" + EscapeBytes(text, '\'') + "'"; }

std::string SqlIdentifier(std::string_view text) {
  if (IsAlnumOr(text, "_") && !absl::ascii_isdigit(text[0])) return std::string(text);
  return "`" + EscapeBytes(text, '`') + "`";
}

}  // namespace zkch
