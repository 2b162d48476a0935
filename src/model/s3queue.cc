#include "zkch/model/s3queue.h"

#include "base/json.h"
#include "base/status.h"
#include "model/value_scanner.h"
#include "zkch/model/replica_address.h"

namespace zkch {
namespace {

// Releases differ in which fields they write.
std::string TextIfAny(JsonFields& fields, std::string_view key) {
  return fields.Has(key) ? fields.String(key) : "";
}

}  // namespace

absl::StatusOr<S3QueueMetadata> ParseS3QueueMetadata(std::string_view text) try {
  ZKCH_ASSIGN_OR_RETURN(const json::object object, ParseJsonObject(text));
  JsonFields fields(object);
  S3QueueMetadata metadata{fields.String("mode"), fields.String("format_name"),
                           TextIfAny(fields, "after_processing"),
                           fields.Has("buckets") ? fields.Int("buckets") : 0};
  ZKCH_RETURN_IF_ERROR(fields.status());
  return metadata;
} catch (...) {
  return CaughtException();
}

absl::StatusOr<std::vector<S3QueueEntry>> ParseS3QueueRegistry(std::string_view text) try {
  std::vector<S3QueueEntry> entries;
  ValueScanner in("registry", text);
  while (in.more()) {
    if (!entries.empty()) in.Expect(",");
    const std::string version = in.Line();
    S3QueueEntry& entry = entries.emplace_back(S3QueueEntry{in.Line(), in.Line()});
    entry.text = fmt::format("{}\n{}\n{}\n", version, entry.host, entry.table);
    if (version == "1") {
      const std::string uuid = in.Line();
      if (!IsUuid(uuid)) in.Fail("expected a UUID");
      entry.server_uuid = ServerUuidOf(uuid).value_or("");
      entry.text += uuid + "\n";
    } else if (version != "0") {
      in.Fail("expected version 0 or 1");
    }
  }
  if (!in.ok()) {
    return BadInput("entry {} of the registry is cut short, or has an unknown format",
                    entries.size());
  }
  return entries;
} catch (...) {
  return CaughtException();
}

absl::StatusOr<S3QueueFile> ParseS3QueueFile(std::string_view text) try {
  ZKCH_ASSIGN_OR_RETURN(const json::object object, ParseJsonObject(text));
  JsonFields fields(object);
  if (!fields.Has("file_path") && !fields.Has("hostname")) {
    return BadInput("it names neither a file nor a host");
  }
  S3QueueFile file{TextIfAny(fields, "file_path"), TextIfAny(fields, "last_exception"),
                   fields.Has("retries") ? fields.Int("retries") : 0, TextIfAny(fields, "hostname"),
                   TextIfAny(fields, "processor_id")};
  ZKCH_RETURN_IF_ERROR(fields.status());
  return file;
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
