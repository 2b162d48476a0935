#include "zkch/model/sequence.h"

#include <fmt/format.h>

#include "base/text.h"

namespace zkch {

std::optional<int64_t> SequenceNumber(std::string_view name) {
  size_t start = name.find_last_not_of("0123456789") + 1;
  // One dash ends the prefix; only a second one, or one without a prefix, is a sign.
  const std::string_view prefix = name.substr(0, start);
  if (prefix == "-" || prefix.ends_with("--")) --start;
  constexpr size_t kPaddedWidth = 10;
  if (name.size() - start < kPaddedWidth) return std::nullopt;
  return ParseInt(name.substr(start));
}

std::string SequenceName(std::string_view prefix, int64_t number) {
  return fmt::format("{}{:010}", prefix, number);
}

}  // namespace zkch
