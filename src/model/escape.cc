#include "zkch/model/escape.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "base/text.h"

namespace zkch {
namespace {

// Letters that follow a backslash, and the bytes they stand for. Writers use the first six.
constexpr std::string_view kEscapeLetters = "0btnfrave\\'\"`/=";
constexpr std::string_view kEscapedBytes("\0\b\t\n\f\r\a\v\x1b\\'\"`/=", kEscapeLetters.size());
constexpr size_t kWrittenEscapes = 6;

std::optional<uint8_t> HexByteAt(std::string_view text, size_t at) {
  if (at + 2 > text.size()) return std::nullopt;
  return ParseInt<uint8_t>(text.substr(at, 2), 16);
}

}  // namespace

std::string EscapeFileName(std::string_view text) {
  std::string out;
  for (const char c : text) {
    if (absl::ascii_isalnum(c) || c == '_') {
      out += c;
    } else {
      out += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return out;
}

std::string UnescapeFileName(std::string_view text) {
  std::string out;
  for (size_t i = 0; i < text.size(); ++i) {
    const std::optional<uint8_t> byte = text[i] == '%' ? HexByteAt(text, i + 1) : std::nullopt;
    out += byte ? static_cast<char>(*byte) : text[i];
    if (byte) i += 2;
  }
  return out;
}

std::string EscapeValue(std::string_view text, char quote) {
  std::string out;
  out.reserve(text.size());
  for (const char c : text) {
    const size_t index =
        c > '\r' ? std::string_view::npos : kEscapedBytes.substr(0, kWrittenEscapes).find(c);
    if (index != std::string_view::npos || c == quote || c == '\\') out += '\\';
    out += index != std::string_view::npos ? kEscapeLetters[index] : c;
  }
  return out;
}

std::string UnescapeValue(std::string_view text) {
  std::string out;
  out.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\' || i + 1 == text.size()) {
      out += text[i];
      continue;
    }
    const char letter = text[++i];
    const std::optional<uint8_t> byte = letter == 'x' ? HexByteAt(text, i + 1) : std::nullopt;
    if (byte) {
      out += static_cast<char>(*byte);
      i += 2;
    } else if (const size_t index = kEscapeLetters.find(letter); index != std::string_view::npos) {
      out += kEscapedBytes[index];
    } else if (letter != 'N') {
      out.append("\\").push_back(letter);
    }
  }
  return out;
}

}  // namespace zkch
