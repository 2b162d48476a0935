// HTML in which a string is text unless it was written as a literal.
//
//   Markup("<li>{}</li>", path)  // Escapes the path. An Html argument is taken as it is.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace zkch {

struct Html {
  std::string source;

  Html& operator+=(const Html& more) {
    source += more.source;
    return *this;
  }
};

// Safe in an element and in a double-quoted attribute.
std::string EscapeHtml(std::string_view text);

template <typename T>
std::string MarkupArgument(const T& value) {
  if constexpr (std::is_same_v<T, Html>) {
    return value.source;
  } else {
    return EscapeHtml(fmt::to_string(value));
  }
}

template <typename>
using MarkupString = std::string;

template <typename... Args>
Html Markup(fmt::format_string<MarkupString<Args>...> format, const Args&... args) {
  return {fmt::format(format, MarkupArgument(args)...)};
}

// Keeps line breaks, for a <pre>, and says how much it leaves out beyond `max_bytes`.
Html Excerpt(std::string_view text, size_t max_bytes);

// Contents that the reader, or the filter, opens.
Html Fold(std::string_view heading, const Html& contents, bool open = false);

}  // namespace zkch
