// Compares a type as someone wrote it with one that ClickHouse has stored.
#pragma once

#include <string>
#include <string_view>

namespace zkch {

// True only if ClickHouse surely takes them for different types. INT is Int32. What is not
// understood, or empty, differs from nothing.
bool TypesSurelyDiffer(std::string_view a, std::string_view b);

// The next two take types as ClickHouse stores them.
// True only if `to` surely holds every value of `from`.
bool AlwaysFits(std::string_view from, std::string_view to);
// `type`, made Nullable if `other` is.
std::string WithNullsOf(std::string_view other, std::string_view type);

}  // namespace zkch
