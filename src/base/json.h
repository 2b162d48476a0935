// JSON output that is safe on a terminal, and checked access to parsed JSON.
#pragma once

#include <absl/status/statusor.h>

#include <boost/json.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace zkch {

namespace json = boost::json;

// Appends `text` as a JSON string. Characters unsafe to display are written as \uXXXX, and bytes
// that are not UTF-8 as U+FFFD.
void AppendJsonString(std::string& out, std::string_view text);

// `depth` is the indentation level, or negative for one line.
void AppendJson(std::string& out, const json::value& value, int depth);

// Both end in a newline.
std::string JsonLine(const json::value& value);
std::string PrettyJson(const json::value& value);

json::array JsonStrings(const std::vector<std::string>& items);

// InvalidArgument unless `text` is one JSON object.
absl::StatusOr<json::object> ParseJsonObject(std::string_view text);

// Reads an object's fields. A missing or mistyped field yields an empty value and is remembered,
// so that a caller reads everything and checks status() once.
class JsonFields {
 public:
  explicit JsonFields(const json::object& object) : object_(object) {}

  bool Has(std::string_view key) const { return object_.contains(key); }
  std::string String(std::string_view key);
  int64_t Int(std::string_view key);
  int32_t Int32(std::string_view key);
  bool Bool(std::string_view key);
  const json::object& Object(std::string_view key);
  std::vector<std::string> Strings(std::string_view key);
  std::vector<const json::object*> Objects(std::string_view key);

  // InvalidArgument naming the first bad field.
  const absl::Status& status() const { return status_; }

 private:
  const json::value* Find(std::string_view key, json::kind kind, std::string_view expected);
  void Fail(std::string_view key, std::string_view expected);

  const json::object& object_;
  absl::Status status_;
};

}  // namespace zkch
