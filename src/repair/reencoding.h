// Undoes what other JSON libraries do to a value that they decode and encode again: they sort or
// shuffle keys, and hold numbers as doubles.
#pragma once

#include "base/json.h"

namespace zkch {

// Beside each field KEY whose integer is too large for a double, adds KEY_exact with its digits.
void AddExactNumbers(json::object& object);

// Makes integers of the fields that have become doubles. One that was rounded gets its KEY_exact.
void RestoreIntegers(json::object& object);

// At every depth. Keys that `model` lacks go last.
void OrderKeysLike(const json::object& model, json::object& object);

}  // namespace zkch
