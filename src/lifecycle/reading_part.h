// Tells from a logged statement's words whether it reads, and where.
#pragma once

#include <cstdint>
#include <string_view>

namespace zkch::lifecycle {

// Both are empty if it does not read. They point into the statement.
struct ReadingPart {
  std::string_view select;
  std::string_view unanalysed;
};

ReadingPart ReadingPartOf(std::string_view sql);

enum class Verb : uint8_t {
  kInsert,
  kCreate,
  kChange,  // ALTER, DELETE or UPDATE.
  kOther,
};
Verb VerbOf(std::string_view sql);

// Whether the server logged only its beginning. Recent releases say so at its end.
bool WasCut(std::string_view sql, size_t cut_length);

}  // namespace zkch::lifecycle
