// Options as the bindings take them: one flat JSON object, with the keys in docs/c-api.md.
//
// Whatever would be ignored is InvalidArgument, naming the key: an unknown, repeated or mistyped
// key, an empty string, and an empty list where leaving it out means "all". No message repeats a
// secret. Strings may hold bytes that are not UTF-8.
#pragma once

#include "zkch/lifecycle/advice.h"
#include "zkch/views.h"

namespace zkch::bindings {

absl::StatusOr<Source> ReadSource(std::string_view text);
absl::StatusOr<ScanOptions> ReadScanOptions(std::string_view text);
// Only `scan` and `check` of the result are set.
absl::StatusOr<Request> ReadCheckOptions(std::string_view text);
absl::StatusOr<Request> ReadRequest(std::string_view text);
absl::StatusOr<RunOptions> ReadRunOptions(std::string_view text);
absl::StatusOr<std::pair<LifecycleOptions, ScanOptions>> ReadLifecycleOptions(
    std::string_view text);
absl::StatusOr<UndoScope> ReadUndoScope(std::string_view text);
// The format is JSON unless it is given. With `source`, the keys of a source are taken too.
absl::StatusOr<ViewRequest> ReadViewRequest(std::string_view name, std::string_view text,
                                            Source* source);

}  // namespace zkch::bindings
