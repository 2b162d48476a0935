// Entries of a table's replication log and of its replicas' queues. See spelling.h for the
// parser's contract.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "zkch/model/part_name.h"
#include "zkch/model/spelling.h"

namespace zkch {

enum class LogEntryType {
  kGet,
  kAttach,
  kMerge,
  kMutate,
  kAlter,
  kDrop,  // A range or a single part; the name's level tells which.
  kDetach,
  kClearColumn,
  kClearIndex,
  kReplaceRange,
  kSyncPinnedPartUuids,
  kClonePartFromShard,
  kUnknown,  // The body is in `not_understood`.
};

// "get", "merge", "replace_range", ...
std::string_view TypeName(LogEntryType type);
// Takes those names and the ones in system.replication_queue, such as GET_PART, in any case.
absl::StatusOr<LogEntryType> ParseLogEntryType(std::string_view name);

// Members that an entry's type or version lacks keep their defaults.
struct LogEntry {
  int version = 4;
  std::string create_time;  // In the writer's time zone, which is not recorded.
  std::string source_replica;
  std::string block_id;
  std::string log_entry_id;

  LogEntryType type = LogEntryType::kUnknown;
  // The part that is made, or the part or range that is dropped, detached or cleared. Empty for
  // kAlter, kReplaceRange and kSyncPinnedPartUuids.
  std::string new_part;
  // What a merge or mutation reads; for kReplaceRange, parts of the other table.
  std::vector<std::string> source_parts;
  std::string new_part_uuid;

  // kAttach. Before ClickHouse 18 it had a source ("detached", "unreplicated") and no checksum.
  std::string part_checksum;
  std::string attach_source;

  // kMerge.
  bool deduplicate = false;
  int merge_type = 1;  // 1 regular, 2 TTL delete, 3 TTL recompress, 4 TTL drop.
  std::vector<std::string> deduplicate_by_columns;
  bool cleanup = false;
  std::vector<std::string> patch_parts;

  // kAlter, and a kMutate that an ALTER of the schema caused.
  std::optional<int64_t> alter_version;
  bool have_mutation = false;
  std::string columns;   // For ParseColumns.
  std::string metadata;  // For ParseTableMetadata.

  // kClearColumn and kClearIndex.
  std::string cleared_name;

  // kReplaceRange.
  std::string drop_range;
  std::string from_database;
  std::string from_table;
  std::vector<std::string> new_parts;
  std::vector<std::string> part_checksums;
  int64_t columns_version = 0;

  // kClonePartFromShard.
  std::string source_shard;

  std::string part_type;     // Empty means Wide.
  std::string storage_type;  // Empty means Full.
  int64_t quorum = 0;

  std::string not_understood;
  Spelling spelling;

  bool operator==(const LogEntry&) const = default;
};

absl::StatusOr<LogEntry> ParseLogEntry(std::string_view text);
std::string ToString(const LogEntry& entry);

// InvalidArgument if the entry names a part of its own table that is not valid in `format`. The
// two functions below leave such names out.
absl::Status CheckPartNames(const LogEntry& entry, PartNameFormat format);

// The parts and ranges that the entry will produce or cover once it has run.
std::vector<PartName> VirtualParts(const LogEntry& entry, PartNameFormat format);

// The range or single part that the entry discards. A kReplaceRange over one block discards
// nothing: it stands for ATTACH PARTITION FROM or MOVE PARTITION.
std::optional<PartName> DropRange(const LogEntry& entry, PartNameFormat format);

}  // namespace zkch
