// Compares a type as someone wrote it with one that ClickHouse has stored.
#pragma once

#include <string_view>

namespace zkch {

// True only if ClickHouse surely takes them for different types. INT is Int32. What is not
// understood, or empty, differs from nothing.
bool TypesSurelyDiffer(std::string_view a, std::string_view b);

}  // namespace zkch
