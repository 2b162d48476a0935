// A plan as a JSON object, as plan files and journals hold it.
#pragma once

#include "base/json.h"
#include "zkch/repair/plan.h"

namespace zkch {

// A value that an edit writes may hold secrets. Files keep it, and what is printed does not.
enum class Secrets : uint8_t { kKept, kWithheld };

json::object EncodePlan(const Plan& plan, Secrets secrets = Secrets::kKept);
absl::StatusOr<Plan> DecodePlan(const json::object& object);

// CRC-32, continuing from `previous`. It shows damage and hand edits, not forgery.
uint32_t Checksum(std::string_view bytes, uint32_t previous = 0);

}  // namespace zkch
