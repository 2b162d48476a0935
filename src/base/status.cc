#include "base/status.h"

#include <cxxabi.h>

#include <new>
#include <system_error>

namespace zkch {
namespace {

thread_local ExceptionWatch* current_watch = nullptr;

// Made beforehand: a status with a message allocates, and a copy of one does not.
const absl::Status& OutOfMemory() {
  static const auto* const status = new absl::Status(absl::ResourceExhaustedError("out of memory"));
  return *status;
}
[[maybe_unused]] const absl::Status& prepared_out_of_memory = OutOfMemory();

absl::Status DescribeException() {
  try {
    throw;
  } catch (const abi::__forced_unwind&) {
    throw;  // The thread is being cancelled, and glibc aborts unless that goes on.
  } catch (const std::bad_alloc&) {
    return OutOfMemory();
  } catch (const std::system_error& error) {
    return Error(absl::StatusCode::kResourceExhausted, "the system refused: {}", error.what());
  } catch (const std::exception& error) {
    return Error(absl::StatusCode::kInternal, "unexpected exception: {}", error.what());
  } catch (...) {
    return absl::InternalError("unexpected exception");
  }
}

}  // namespace

absl::Status CaughtException() {
  absl::Status status = OutOfMemory();
  try {
    status = DescribeException();
  } catch (const std::bad_alloc&) {
    // No memory is left for a message.
  }
  if (current_watch != nullptr) current_watch->seen_.Update(status);
  return status;
}

ExceptionWatch::ExceptionWatch() : outer_(std::exchange(current_watch, this)) {}

ExceptionWatch::~ExceptionWatch() { current_watch = outer_; }

absl::Status ExceptionWatch::Seen() {
  return current_watch != nullptr ? current_watch->seen_ : absl::OkStatus();
}

}  // namespace zkch
