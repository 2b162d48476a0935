// Shorthand for making and passing on absl::Status values.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <fmt/format.h>

#include <string>
#include <string_view>
#include <utility>

namespace zkch {

// Messages name an option by its flag. The tools show that, and ask for it with this call. For any
// other program, --log-dir in a format becomes: option "log_dir". Arguments are never rewritten,
// nor is a command that follows ": zkch ".
void NameOptionsAsFlags();
std::string FormatMessageFrom(fmt::string_view format, fmt::format_args args);
// For a flag that has no option of its name.
std::string_view FlagOr(std::string_view in_tools, std::string_view in_library);

// For a refusal, a gap or a note that names an option. Error and BadInput use it themselves.
template <typename... Args>
std::string FormatMessage(fmt::format_string<Args...> format, Args&&... args) {
#if FMT_VERSION >= 100000
  return FormatMessageFrom(format.get(), fmt::make_format_args(args...));
#else
  return FormatMessageFrom(format, fmt::make_format_args(args...));
#endif
}

template <typename... Args>
absl::Status Error(absl::StatusCode code, fmt::format_string<Args...> format, Args&&... args) {
  return {code, FormatMessage(format, std::forward<Args>(args)...)};
}

// The caller's arguments or files are wrong.
template <typename... Args>
absl::Status BadInput(fmt::format_string<Args...> format, Args&&... args) {
  return Error(absl::StatusCode::kInvalidArgument, format, std::forward<Args>(args)...);
}

inline std::string Message(const absl::Status& status) { return std::string(status.message()); }

// The same code, with "context: " before the message.
inline absl::Status Annotate(const absl::Status& status, std::string_view context) {
  return status.ok() ? status : Error(status.code(), "{}: {}", context, Message(status));
}

// For the `catch (...)` that ends each public function: ResourceExhausted if memory or threads ran
// out, and Internal for anything else, such as what a caller's callback threw.
absl::Status CaughtException();

// Keeps the first exception that is caught on this thread while it exists. The library calls its
// own parsers, and must not take one that ran out of memory to mean "the value has another shape".
class ExceptionWatch {
 public:
  ExceptionWatch();
  ExceptionWatch(const ExceptionWatch&) = delete;
  ExceptionWatch& operator=(const ExceptionWatch&) = delete;
  ~ExceptionWatch();

  // By the innermost watch. OK if there is none.
  static absl::Status Seen();

 private:
  friend absl::Status CaughtException();

  ExceptionWatch* const outer_;
  absl::Status seen_;
};

}  // namespace zkch

#define ZKCH_RETURN_IF_ERROR(...)                                                        \
  do {                                                                                   \
    if (absl::Status zkch_status = (__VA_ARGS__); !zkch_status.ok()) return zkch_status; \
  } while (false)

#define ZKCH_JOIN_TOKENS(a, b) a##b
#define ZKCH_JOIN(a, b) ZKCH_JOIN_TOKENS(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define ZKCH_ASSIGN_OR_RETURN(target, ...)                                                        \
  auto ZKCH_JOIN(zkch_result_, __LINE__) = (__VA_ARGS__);                                         \
  if (!ZKCH_JOIN(zkch_result_, __LINE__).ok()) return ZKCH_JOIN(zkch_result_, __LINE__).status(); \
  target = *std::move(ZKCH_JOIN(zkch_result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
