// Decodes the nodes of ClickHouse's trees that are not tables.
#include <fmt/format.h>

#include <array>

#include "base/text.h"
#include "cluster/shapes.h"
#include "report/node_builder.h"
#include "zkch/keeper/path.h"
#include "zkch/model/duration.h"
#include "zkch/model/escape.h"

namespace zkch {
namespace {

using MaybeNode = std::optional<NodeBuilder>;

MaybeNode DecodeS3QueueNode(std::string_view path, std::string_view value) {
  if (value.starts_with('{')) {
    if (const auto metadata = ParseS3QueueMetadata(value); metadata.ok()) {
      NodeBuilder out("s3queue-metadata", {});
      out.Add("mode", metadata->mode);
      out.Add("format", metadata->format);
      out.Add("after_processing", metadata->after_processing);
      out.Add("buckets", metadata->buckets);
      return out;
    }
    const auto file = ParseS3QueueFile(value);
    if (!file.ok() || (file->file.empty() && file->processor.empty())) return std::nullopt;
    NodeBuilder out(file->file.empty() ? "s3queue-lock" : "s3queue-file", {});
    out.Add("file", file->file);
    out.Add("host", file->host);
    out.Add("processor", file->processor);
    out.AddIfSet("retries", file->retries);
    out.Add("exception", file->exception);
    return out;
  }
  if (BaseName(path) != "registry" && BaseName(ParentPath(path)) != "registry") return std::nullopt;
  const auto entries = ParseS3QueueRegistry(value);
  if (!entries.ok() || entries->empty()) return std::nullopt;
  std::vector<std::string> tables;
  tables.reserve(entries->size());
  for (const S3QueueEntry& entry : *entries) {
    tables.push_back(fmt::format("{} on {}{}", entry.table, entry.host,
                                 entry.server_uuid.empty() ? "" : ", server " + entry.server_uuid));
  }
  NodeBuilder out("s3queue-registry", {});
  out.Add("tables", std::move(tables));
  return out;
}

MaybeNode DecodeKeeperMapNode(std::string_view path, std::string_view value) {
  if (const auto metadata = ParseKeeperMapMetadata(value); metadata.ok()) {
    NodeBuilder out("keeper-map-metadata", {});
    out.Add("columns", metadata->columns);
    out.Add("primary_key", metadata->primary_key);
    return out;
  }
  const auto entry = ParseKeeperMapEntry(BaseName(path));
  if (!entry.ok() || !value.empty()) return std::nullopt;
  NodeBuilder out("keeper-map-entry", {});
  out.Add("table_uuid", entry->table_uuid);
  out.Add("server_uuid", entry->server_uuid);
  return out;
}

MaybeNode DecodeKafkaNode(std::string_view path, std::string_view value) {
  const std::string_view partition = ParentPath(path);
  const std::optional<int64_t> offset = ParseInt(value);
  if (BaseName(path) != "committed" || BaseName(ParentPath(partition)) != "partitions" || !offset) {
    return std::nullopt;
  }
  NodeBuilder out("kafka-offset", {});
  out.Add("topic", BaseName(ParentPath(ParentPath(partition))));
  out.Add("partition", BaseName(partition));
  out.Add("next_offset", *offset);
  return out;
}

MaybeNode DecodeBackupNode(std::string_view path, std::string_view /*value*/) {
  const std::vector<std::string_view> parts = Split(BaseName(path), '|');
  const std::string_view stage = ParentPath(path);
  if (parts.size() < 2 || !LooksLikeBackup(ParentPath(stage), {std::string(BaseName(stage))})) {
    return std::nullopt;
  }
  NodeBuilder out("backup-stage", {});
  out.Add("event", parts[0]);
  out.Add("host", parts[1].empty() ? "the initiator" : UnescapeFileName(parts[1]));
  if (parts.size() > 2) out.Add("stage", parts[2]);
  return out;
}

MaybeNode DecodeRefreshNode(std::string_view /*path*/, std::string_view value) {
  if (!value.starts_with("format version: 1\nlast_")) return std::nullopt;
  const auto state = ParseRefreshState(value);
  if (!state.ok()) return std::nullopt;
  const auto time = [](int64_t seconds) {
    return seconds == 0 ? "" : FormatUtc(absl::FromUnixSeconds(seconds));
  };
  NodeBuilder out("refresh-state", {});
  out.Add("last_success_time", time(state->last_success_time));
  out.Add("last_attempt_time", time(state->last_attempt_time));
  out.Add("last_attempt_replica", state->last_attempt_replica);
  out.Add("last_attempt_succeeded", state->last_attempt_succeeded);
  out.Add("last_attempt_error", state->last_attempt_error);
  out.Add("previous_attempt_error", state->previous_attempt_error);
  out.Add("attempt_number", state->attempt_number);
  return out;
}

MaybeNode DecodeObjectNode(std::string_view path, std::string_view value) {
  constexpr std::array<std::string_view, 6> kNodeKinds{
      "session", "access-entity", "function", "named-collection", "workloads", "series"};
  std::optional<ObjectDirectory::Kind> kind = KindOfObject(path, value);
  if (BaseName(ParentPath(path)) == "uuid" && IsUuid(BaseName(path)) &&
      value.starts_with("ATTACH ")) {
    kind = ObjectDirectory::Kind::kAccess;
  }
  if (!kind) return std::nullopt;
  NodeBuilder out(kNodeKinds.at(static_cast<size_t>(*kind)), {});
  if (kind == ObjectDirectory::Kind::kSessions) out.Add("server_uuid", BaseName(path));
  return out;
}

}  // namespace

std::optional<DecodedNode> DecodeOtherNode(std::string_view path, std::string_view value) {
  for (const auto decode : {DecodeS3QueueNode, DecodeKeeperMapNode, DecodeKafkaNode,
                            DecodeBackupNode, DecodeRefreshNode, DecodeObjectNode}) {
    MaybeNode node = decode(path, value);
    if (!node) continue;
    // Scripts that were written when these nodes were plain text read this field.
    node->Add("value", value);
    return std::move(*node).Build();
  }
  return std::nullopt;
}

}  // namespace zkch
