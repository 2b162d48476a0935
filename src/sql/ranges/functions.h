// The functions of ClickHouse that are understood.
#pragma once

#include "sql/ranges/term.h"

namespace zkch::ranges_internal {

struct Clock {
  absl::Time now;
  Zone zone;  // The session's.
};

enum class Role : uint8_t {
  kPlain,
  kIn,
  kNotIn,
  kStateful,  // Its value depends on the rows around.
  kJoinGet,   // Reads the table that its first argument names.
  kCurrentDatabase,
};

struct Call;

struct Function {
  const Term* (*make)(const Call&) = nullptr;
  Op op = Op::kNotNull;
  Unit unit = Unit::kDay;
  int64_t n = 0;
  Role role = Role::kPlain;
  bool reads_clock = false;
};

// Null if nothing is known of it.
const Function* FindFunction(std::string_view name);

const Term* CallFunction(std::string_view name, const Function& function, TermList arguments,
                         const Clock& clock, Terms& terms);

}  // namespace zkch::ranges_internal
