#include "base/json.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "base/text.h"

namespace zkch {

void AppendJson(std::string& out, const json::value& value, int depth) {
  const auto append_all = [&](const auto& items, char open, char close, const auto& append) {
    const auto new_line = [&](int level) {
      if (depth >= 0) out.append("\n").append(static_cast<size_t>(level) * 2, ' ');
    };
    out += open;
    bool first = true;
    for (const auto& item : items) {
      if (!std::exchange(first, false)) out += depth < 0 ? ", " : ",";
      new_line(depth + 1);
      append(item, depth < 0 ? depth : depth + 1);
    }
    if (!first) new_line(depth);
    out += close;
  };
  if (value.is_object()) {
    append_all(value.get_object(), '{', '}', [&](const auto& field, int inner) {
      AppendJsonString(out, field.key());
      out += ": ";
      AppendJson(out, field.value(), inner);
    });
  } else if (value.is_array()) {
    append_all(value.get_array(), '[', ']',
               [&](const json::value& item, int inner) { AppendJson(out, item, inner); });
  } else if (value.is_string()) {
    AppendJsonString(out, value.get_string());
  } else if (value.is_double()) {
    out += fmt::format("{}", value.get_double());
  } else {
    out += json::serialize(value);
  }
}

void AppendJsonString(std::string& out, std::string_view text) {
  out += '"';
  while (true) {
    size_t plain = 0;
    for (; plain < text.size(); ++plain) {
      const auto c = static_cast<unsigned char>(text[plain]);
      if (c < 0x20 || c >= 0x7F || c == '"' || c == '\\') break;
    }
    out.append(text.data(), plain);
    text.remove_prefix(plain);
    if (text.empty()) break;

    char32_t code_point = 0;
    const size_t length = DecodeUtf8(text, code_point);
    if (length == 0) {
      out += "\\ufffd";
    } else if (code_point == '"' || code_point == '\\') {
      out.append("\\").push_back(text[0]);
    } else if (code_point == '\n') {
      out += "\\n";
    } else if (code_point == '\t') {
      out += "\\t";
    } else if (IsUnsafeToDisplay(code_point)) {
      out += fmt::format("\\u{:04x}", static_cast<uint32_t>(code_point));
    } else {
      out.append(text.data(), length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  out += '"';
}

std::string JsonLine(const json::value& value) {
  std::string out;
  AppendJson(out, value, -1);
  return out += '\n';
}

std::string PrettyJson(const json::value& value) {
  std::string out;
  AppendJson(out, value, 0);
  return out += '\n';
}

json::array JsonStrings(const std::vector<std::string>& items) {
  json::array array;
  for (const std::string& item : items) array.emplace_back(item);
  return array;
}

absl::StatusOr<json::object> ParseJsonObject(std::string_view text) {
  boost::system::error_code error;
  json::value value = json::parse(text, error);
  if (error) return BadInput("not valid JSON ({})", error.message());
  if (!value.is_object()) return BadInput("not a JSON object");
  return std::move(value.get_object());
}

void JsonFields::Fail(std::string_view key, std::string_view expected) {
  status_.Update(Has(key) ? BadInput("field \"{}\" is not {}", key, expected)
                          : BadInput("field \"{}\" is missing", key));
}

const json::value* JsonFields::Find(std::string_view key, json::kind kind,
                                    std::string_view expected) {
  const json::value* value = object_.if_contains(key);
  if (value != nullptr && value->kind() == kind) return value;
  Fail(key, expected);
  return nullptr;
}

std::string JsonFields::String(std::string_view key) {
  const json::value* value = Find(key, json::kind::string, "a string");
  return value != nullptr ? std::string(value->get_string()) : std::string();
}

int64_t JsonFields::Int(std::string_view key) {
  const json::value* value = Find(key, json::kind::int64, "an integer");
  return value != nullptr ? value->get_int64() : 0;
}

int32_t JsonFields::Int32(std::string_view key) {
  const int64_t value = Int(key);
  if (!std::in_range<int32_t>(value)) Fail(key, "a 32-bit integer");
  return static_cast<int32_t>(value);
}

bool JsonFields::Bool(std::string_view key) {
  const json::value* value = Find(key, json::kind::bool_, "true or false");
  return value != nullptr && value->get_bool();
}

const json::object& JsonFields::Object(std::string_view key) {
  static const json::object empty;
  const json::value* value = Find(key, json::kind::object, "an object");
  return value != nullptr ? value->get_object() : empty;
}

std::vector<std::string> JsonFields::Strings(std::string_view key) {
  std::vector<std::string> strings;
  if (const json::value* value = Find(key, json::kind::array, "a list")) {
    for (const json::value& item : value->get_array()) {
      if (item.is_string()) {
        strings.emplace_back(item.get_string());
      } else {
        Fail(key, "a list of strings");
      }
    }
  }
  return strings;
}

std::vector<const json::object*> JsonFields::Objects(std::string_view key) {
  std::vector<const json::object*> objects;
  if (const json::value* value = Find(key, json::kind::array, "a list")) {
    for (const json::value& item : value->get_array()) {
      if (item.is_object()) {
        objects.push_back(&item.get_object());
      } else {
        Fail(key, "a list of objects");
      }
    }
  }
  return objects;
}

}  // namespace zkch
