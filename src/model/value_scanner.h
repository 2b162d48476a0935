// Reads and writes the tokens that node values are made of.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "base/text.h"
#include "zkch/model/spelling.h"

namespace zkch {

// A cursor over one value, which must outlive it. After the first failure every read gives an empty
// result, so a parser follows its grammar to the end and learns the outcome from Finish.
class ValueScanner {
 public:
  // `what` names the kind of value in errors.
  ValueScanner(std::string_view what, std::string_view text)
      : what_(what), text_(text), rest_(text) {}

  bool ok() const { return status_.ok(); }
  bool more() const { return ok() && !rest_.empty(); }
  void Fail(std::string_view cause);

  bool Accept(std::string_view literal);
  // Accepts a literal only the first time, so that a repeated field counts as unknown.
  bool Once(std::string_view literal);
  void Expect(std::string_view literal);
  // Fails unless Once has accepted `literal`.
  void Require(std::string_view literal);
  // Expects `key`, after setting aside any other "name: value" lines.
  ValueScanner& Key(std::string_view key);
  // Reads the line `key` N. Past `newest`, failures no longer count and Finish keeps the whole
  // text.
  int Version(std::string_view key, int newest);

  // Raw bytes up to one of `stops` or the end.
  std::string_view Until(std::string_view stops);
  std::string_view Bytes(size_t count);
  std::string_view Rest() { return Bytes(rest_.size()); }
  // Unescaped text up to one of `stops` that has no backslash before it, or the end.
  std::string Escaped(std::string_view stops = "\t\n");
  std::string Quoted(char quote = '\'');
  std::vector<std::string> QuotedItems();

  template <typename Int = int64_t>
  Int Number(std::string_view stops = "\n") {
    const std::optional<Int> number = ParseInt<Int>(Until(stops));
    if (!number) Fail("expected a whole number in range");
    return number.value_or(0);
  }

  // Each of these reads the rest of a line and its line feed.
  std::string Line();
  std::string EscapedLine();
  std::string UuidLine();
  std::vector<std::string> ListLine();
  bool BoolLine();
  template <typename Int = int64_t>
  Int NumberLine() {
    return EndLine(Number<Int>());
  }

  // Whether a "name: value" line comes next.
  bool AtField() const;
  void SetAside(std::string_view text) { unknown_ += text; }
  void SetAsideLine() { SetAside(Line() + "\n"); }
  void SetAsideLines();

  // Fills in `not_understood` and `spelling`.
  template <typename T>
  absl::StatusOr<T> Finish(T value) {
    if (more()) Fail("unexpected bytes");
    if (!ok() && !newer_) return status_;
    value.not_understood = newer_ ? std::string(text_) : std::move(unknown_);
    if (std::string usual = ToString(value); usual != text_) {
      value.spelling = {std::string(text_), std::move(usual)};
    }
    return value;
  }

 private:
  template <typename T>
  T EndLine(T value) {
    Expect("\n");
    return value;
  }

  std::string_view what_;
  std::string_view text_;
  std::string_view rest_;
  std::vector<std::string_view> seen_;
  std::string unknown_;
  bool newer_ = false;
  absl::Status status_;
};

// 'a','b', without brackets.
std::string JoinQuoted(const std::vector<std::string>& items);

// The last step of ToString: the bytes that were parsed, if `usual` still says the same.
std::string Respell(const Spelling& spelling, std::string usual);

}  // namespace zkch
