// Output on its way to a sink.
#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "zkch/report/sink.h"

namespace zkch {

// Gathers small writes into large pieces. Without a sink it keeps everything.
class OutputBuffer {
 public:
  explicit OutputBuffer(TextSink sink = {}) : sink_(std::move(sink)) {}

  std::string& text() { return text_; }
  // Call it after appending to text(), at a place where a piece may end.
  void FlushIfFull();
  absl::Status Flush();

  // The sink's first error. Later output is discarded.
  const absl::Status& status() const { return status_; }

 private:
  TextSink sink_;
  std::string text_;
  absl::Status status_;
};

// Writes the bytes of PrettyJson without building the document. Inside an object, each value
// follows a Key.
class JsonWriter {
 public:
  explicit JsonWriter(TextSink sink) : out_(std::move(sink)) {}

  void OpenObject() { Open('{', '}'); }
  void OpenArray() { Open('[', ']'); }
  void Close();

  JsonWriter& Key(std::string_view key);
  void Value(const json::value& value);
  void Strings(const std::vector<std::string>& items);
  // Each of them, into the open object.
  void Fields(const json::object& fields);

  // Closes all that is open.
  absl::Status Finish();
  const absl::Status& status() const { return out_.status(); }

 private:
  struct Level {
    char closer;
    bool empty = true;
  };

  void Open(char opener, char closer);
  void BeginItem();
  void NewLine();

  OutputBuffer out_;
  std::vector<Level> open_;
  bool after_key_ = false;
};

// All that `write` gives its sink, as one string.
std::string Collected(const std::function<absl::Status(const TextSink&)>& write);

}  // namespace zkch
