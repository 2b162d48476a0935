#include "repair/reencoding.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace zkch {
namespace {

constexpr int64_t kMaxExactInDouble = (int64_t{1} << 53) - 1;

std::string KeyOfExact(std::string_view key) { return std::string(key) + "_exact"; }

// The object that `value` is, or those that it lists.
void ForEachObjectIn(json::value& value, void (*visit)(json::object&)) {
  if (value.is_object()) visit(value.get_object());
  if (!value.is_array()) return;
  for (json::value& item : value.get_array()) ForEachObjectIn(item, visit);
}

void OrderValueLike(const json::value& model, json::value& value) {
  if (model.is_object() && value.is_object()) OrderKeysLike(model.get_object(), value.get_object());
  if (!model.is_array() || !value.is_array()) return;
  json::array& items = value.get_array();
  for (size_t i = 0; i < std::min(model.get_array().size(), items.size()); ++i)
    OrderValueLike(model.get_array()[i], items[i]);
}

}  // namespace

void AddExactNumbers(json::object& object) {
  std::vector<std::pair<std::string, std::string>> exact;
  for (auto& field : object) {
    ForEachObjectIn(field.value(), AddExactNumbers);
    const int64_t* number = field.value().if_int64();
    if (number != nullptr && (*number > kMaxExactInDouble || *number < -kMaxExactInDouble))
      exact.emplace_back(KeyOfExact(field.key()), std::to_string(*number));
  }
  for (const auto& [key, digits] : exact) object[key] = digits;
}

void RestoreIntegers(json::object& object) {
  for (auto& field : object) {
    json::value& value = field.value();
    ForEachObjectIn(value, RestoreIntegers);
    if (!value.is_number()) continue;
    const auto number = value.to_number<double>();
    // A few units in the last place: the parser does not round correctly.
    const auto is_near = [&](double whole) {
      return std::abs(number - whole) <= std::abs(whole) * 0x1p-50;
    };
    if (const json::value* digits = object.if_contains(KeyOfExact(field.key()))) {
      const auto exact = digits->is_string() ? ParseInt(digits->get_string()) : std::nullopt;
      if (exact && is_near(static_cast<double>(*exact))) value = *exact;
    } else if (value.is_double() && std::abs(number) <= static_cast<double>(kMaxExactInDouble) &&
               is_near(std::round(number))) {
      value = static_cast<int64_t>(std::llround(number));
    }
  }
}

void OrderKeysLike(const json::object& model, json::object& object) {
  json::object ordered;
  for (const auto& field : model) {
    json::value* value = object.if_contains(field.key());
    if (value == nullptr) continue;
    OrderValueLike(field.value(), *value);
    ordered[field.key()] = std::move(*value);
  }
  for (auto& field : object) {
    if (!model.contains(field.key())) ordered[field.key()] = std::move(field.value());
  }
  object = std::move(ordered);
}

}  // namespace zkch
