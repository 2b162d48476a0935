// A summary together with where its engine stands in the text, for masking.
#pragma once

#include "sql/secret_rules.h"
#include "zkch/sql/statement.h"

namespace zkch {

struct Outline {
  Statement statement;
  size_t engine_offset = std::string_view::npos;
  std::vector<std::string_view> arguments;  // As written. They point into the text.
};

Outline OutlineOf(std::string_view sql);

// The value of a lone string literal; any other text unchanged.
std::string ArgumentValue(std::string_view source);

}  // namespace zkch
