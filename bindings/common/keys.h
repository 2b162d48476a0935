// Reads the keys of a JSON object of options, by the rules in options.h.
#pragma once

#include <algorithm>
#include <boost/json.hpp>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "base/near_names.h"
#include "base/status.h"

namespace zkch::bindings {

// The parser keeps only the last of a repeated key, so the text has to tell.
inline size_t CountKeys(std::string_view text) {
  size_t keys = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == '"') {
      quoted = !quoted;
    } else if (text[i] == ':' && !quoted) {
      ++keys;
    }
  }
  return keys;
}

inline size_t CountKeys(const boost::json::object& object) {
  size_t keys = object.size();
  for (const auto& field : object) {
    if (field.value().is_object()) keys += CountKeys(field.value().get_object());
  }
  return keys;
}

// Each method leaves its target alone if the key is absent. Finish gives the first error.
class Keys {
 public:
  explicit Keys(std::string_view text) : written_(CountKeys(text)) {
    boost::system::error_code error;
    boost::json::parse_options options;
    options.allow_invalid_utf8 = true;
    const boost::json::value value = boost::json::parse(text, error, {}, options);
    if (error) {
      status_ = BadInput("the options are not valid JSON ({})", error.message());
    } else if (!value.is_object()) {
      status_ = BadInput("the options are not a JSON object");
    } else {
      object_ = value.get_object();
    }
  }

  // From now on, all other keys are passed over, and so are errors in Finish.
  void Only(std::vector<std::string_view> keys) { only_ = std::move(keys); }
  bool Takes(std::string_view key) const { return !only_ || std::ranges::count(*only_, key) > 0; }

  // Unlike other strings, a node's value may be empty and hold any byte.
  void Bytes(const char* key, std::string& target) {
    const boost::json::value* value = Take(key);
    if (value == nullptr) return;
    if (!value->is_string()) return Fail(key, "a string is expected");
    target = value->get_string();
  }

  // `parse` takes the text of the inner object.
  template <typename T, typename Parse>
  void Object(const char* key, T& target, Parse parse) {
    const boost::json::value* value = Take(key);
    if (value == nullptr) return;
    auto parsed = parse(boost::json::serialize(*value));
    if (!parsed.ok()) return Fail(key, Message(parsed.status()));
    target = *std::move(parsed);
  }

  bool Has(const char* key) const { return object_.contains(key); }

  void Flag(const char* key, bool& target) {
    const boost::json::value* value = Take(key);
    if (value == nullptr) return;
    if (!value->is_bool()) return Fail(key, "it is neither true nor false");
    target = value->get_bool();
  }

  template <typename Number>
  void Positive(const char* key, Number& target) {
    const boost::json::value* value = Take(key);
    if (value == nullptr) return;
    if (!value->is_int64() || value->get_int64() <= 0) {
      return Fail(key, "it is not a whole number above zero");
    }
    if constexpr (std::is_integral_v<Number>) {
      if (!std::in_range<Number>(value->get_int64())) return Fail(key, "it is too large");
    }
    target = static_cast<Number>(value->get_int64());
  }

  template <typename Number>
  void Positive(const char* key, std::optional<Number>& target) {
    Number number = 0;
    Positive(key, number);
    if (number > 0) target = number;
  }

  template <typename T, typename Parse>
  void One(const char* key, T& target, Parse parse) {
    if (const boost::json::value* value = Take(key)) Convert(key, *value, target, parse);
  }

  template <typename T, typename Parse>
  void List(const char* key, std::vector<T>& target, Parse parse) {
    const boost::json::value* value = Take(key);
    if (value == nullptr) return;
    if (!value->is_array()) return Fail(key, "it is not a list of strings");
    for (const boost::json::value& item : value->get_array()) {
      Convert(key, item, target.emplace_back(), parse);
    }
  }

  // A list that a program computed as empty must not pass for "everything".
  template <typename T, typename Parse>
  void Narrowing(const char* key, std::vector<T>& target, Parse parse) {
    List(key, target, parse);
    if (target.empty() && Takes(key) && Has(key)) Fail(key, "the list is empty");
  }

  // Declining every kind must not pass for naming none, which picks them all.
  void Kinds(std::initializer_list<std::pair<const char*, bool*>> kinds) {
    const char* given = nullptr;
    bool any = false;
    for (const auto& [key, target] : kinds) {
      Flag(key, *target);
      if (object_.contains(key)) given = key;
      any |= *target;
    }
    if (given != nullptr && !any) Fail(given, "no kind is picked; leave them all out to pick any");
  }

  void Require(const char* key) {
    if (!object_.contains(key)) Fail(key, "it is missing");
  }

  void Either(const char* key, const char* other) {
    if (object_.contains(key) && object_.contains(other)) {
      Fail(key, fmt::format("it does not go with \"{}\"", other));
    }
  }

  absl::Status Finish() const {
    ZKCH_RETURN_IF_ERROR(status_);
    for (const auto& field : object_) {
      const std::string key = field.key();
      if (known_.contains(key)) continue;
      return BadInput("option \"{}\" is not taken here. {}", key, SuggestNames(key, known_));
    }
    return written_ > CountKeys(object_) ? BadInput("an option is given twice") : absl::OkStatus();
  }

 private:
  const boost::json::value* Take(const char* key) {
    if (!Takes(key)) return nullptr;
    known_.insert(key);
    return object_.if_contains(key);
  }

  template <typename T, typename Parse>
  void Convert(const char* key, const boost::json::value& value, T& target, Parse parse) {
    if (!value.is_string()) return Fail(key, "a string is expected");
    const std::string text(value.get_string());
    if (text.empty()) return Fail(key, "an empty string is given");
    if (text.find('\0') != std::string::npos) return Fail(key, "it holds a NUL character");
    auto parsed = parse(text);
    if (!parsed.ok()) return Fail(key, Message(parsed.status()));
    target = *std::move(parsed);
  }

  void Fail(const char* key, std::string_view why) {
    status_.Update(BadInput("option \"{}\": {}", key, why));
  }

  size_t written_;
  boost::json::object object_;
  std::set<std::string> known_;
  std::optional<std::vector<std::string_view>> only_;
  absl::Status status_;
};

}  // namespace zkch::bindings
