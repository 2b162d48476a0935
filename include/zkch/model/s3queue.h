// The values that an S3Queue or AzureQueue table keeps.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace zkch {

// The value of `metadata`.
struct S3QueueMetadata {
  std::string mode;  // "unordered" tracks each file, and "ordered" only the last name.
  std::string format;
  std::string after_processing;  // "keep", "delete", ...
  int64_t buckets = 0;
};

// One table in the value of `registry`.
struct S3QueueEntry {
  std::string host;         // The machine's own name, which need not be its name in a cluster.
  std::string table;        // Its UUID, or its full name if it has none.
  std::string server_uuid;  // Empty in the first format, and if all zeros.
  std::string text;         // The exact bytes. A registry is these, joined by commas.
};

// The value of a lock, or of a node in `processed` or `failed`. What it lacks is empty.
struct S3QueueFile {
  std::string file;
  std::string exception;  // May hold secrets.
  int64_t retries = 0;
  std::string host;
  std::string processor;
};

// InvalidArgument if the text is not such a value.
absl::StatusOr<S3QueueMetadata> ParseS3QueueMetadata(std::string_view text);
absl::StatusOr<std::vector<S3QueueEntry>> ParseS3QueueRegistry(std::string_view text);
absl::StatusOr<S3QueueFile> ParseS3QueueFile(std::string_view text);

}  // namespace zkch
