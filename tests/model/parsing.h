// Expectations that hold for every parser of node values.
#pragma once

#include "support/testing.h"

namespace zkch::test {

template <typename T>
using Parser = absl::StatusOr<T> (*)(std::string_view);

inline auto IsBadInput(const char* text) {
  return FailsWith(absl::StatusCode::kInvalidArgument, text);
}

// Every prefix of `text` is refused as bad input or prints back to itself.
template <typename T>
void ExpectSafeWhenCut(Parser<T> parse, std::string_view text) {
  for (size_t size = 0; size < text.size(); ++size) {
    // A copy, so that a sanitizer sees a read past the cut.
    const std::vector<char> bytes(text.begin(), text.begin() + size);
    const absl::StatusOr<T> cut = parse({bytes.data(), size});
    if (cut.ok()) {
      EXPECT_EQ(ToString(*cut), text.substr(0, size));
    } else {
      EXPECT_EQ(cut.status().code(), absl::StatusCode::kInvalidArgument);
    }
  }
}

// Parses a text that has to print back to itself.
template <typename T>
T RoundTrip(Parser<T> parse, std::string_view text) {
  T value = Must(parse(text));
  EXPECT_EQ(ToString(value), text);
  ExpectSafeWhenCut(parse, text);
  return value;
}

// The same, and the bytes have to come from the members alone.
template <typename T>
T Understood(Parser<T> parse, std::string_view text) {
  T value = RoundTrip(parse, text);
  EXPECT_EQ(value.not_understood, "");
  EXPECT_EQ(value.spelling.original, "");
  return value;
}

}  // namespace zkch::test
