#include "report/output.h"

#include <utility>

namespace zkch {

void OutputBuffer::FlushIfFull() {
  constexpr size_t kPieceBytes = 64 << 10;
  if (text_.size() >= kPieceBytes) Flush().IgnoreError();
}

absl::Status OutputBuffer::Flush() {
  if (!sink_) return status_;
  if (status_.ok() && !text_.empty()) status_ = sink_(text_);
  text_.clear();
  return status_;
}

void JsonWriter::NewLine() { out_.text().append("\n").append(open_.size() * 2, ' '); }

void JsonWriter::BeginItem() {
  if (std::exchange(after_key_, false) || open_.empty()) return;
  out_.FlushIfFull();
  if (!std::exchange(open_.back().empty, false)) out_.text() += ',';
  NewLine();
}

void JsonWriter::Open(char opener, char closer) {
  BeginItem();
  out_.text() += opener;
  open_.push_back({closer});
}

void JsonWriter::Close() {
  const Level level = open_.back();
  open_.pop_back();
  if (!level.empty) NewLine();
  out_.text() += level.closer;
}

JsonWriter& JsonWriter::Key(std::string_view key) {
  BeginItem();
  AppendJsonString(out_.text(), key);
  out_.text() += ": ";
  after_key_ = true;
  return *this;
}

void JsonWriter::Value(const json::value& value) {
  BeginItem();
  AppendJson(out_.text(), value, static_cast<int>(open_.size()));
}

void JsonWriter::Strings(const std::vector<std::string>& items) {
  OpenArray();
  for (const std::string& item : items) {
    BeginItem();
    AppendJsonString(out_.text(), item);
  }
  Close();
}

void JsonWriter::Fields(const json::object& fields) {
  for (const auto& field : fields) Key(field.key()).Value(field.value());
}

absl::Status JsonWriter::Finish() {
  while (!open_.empty()) Close();
  out_.text() += '\n';
  return out_.Flush();
}

std::string Collected(const std::function<absl::Status(const TextSink&)>& write) {
  std::string text;
  // Only a sink makes a writer fail, and this one does not.
  write([&](std::string_view piece) {
    text += piece;
    return absl::OkStatus();
  }).IgnoreError();
  return text;
}

}  // namespace zkch
