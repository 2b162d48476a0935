#include "zkch/model/log_entry.h"

#include "base/status.h"
#include "model/value_scanner.h"
#include "zkch/model/escape.h"

namespace zkch {
namespace {

constexpr int kNewestLogEntry = 7;

struct LogTypeNames {
  LogEntryType type;
  std::string_view name;
  std::string_view in_system_table;
};

constexpr LogTypeNames kLogTypeNames[] = {
    {LogEntryType::kGet, "get", "GET_PART"},
    {LogEntryType::kAttach, "attach", "ATTACH_PART"},
    {LogEntryType::kMerge, "merge", "MERGE_PARTS"},
    {LogEntryType::kMutate, "mutate", "MUTATE_PART"},
    {LogEntryType::kAlter, "alter", "ALTER_METADATA"},
    {LogEntryType::kDrop, "drop", "DROP_RANGE"},
    {LogEntryType::kDrop, "drop", "DROP_PART"},
    {LogEntryType::kDetach, "detach", "DETACH"},
    {LogEntryType::kClearColumn, "clear_column", "CLEAR_COLUMN"},
    {LogEntryType::kClearIndex, "clear_index", "CLEAR_INDEX"},
    {LogEntryType::kReplaceRange, "replace_range", "REPLACE_RANGE"},
    {LogEntryType::kSyncPinnedPartUuids, "sync_pinned_part_uuids", "SYNC_PINNED_PART_UUIDS"},
    {LogEntryType::kClonePartFromShard, "clone_part_from_shard", "CLONE_PART_FROM_SHARD"},
};

// The line that opens an entry's body.
std::string_view LogKeyword(LogEntryType type) {
  return type == LogEntryType::kReplaceRange ? "REPLACE_RANGE" : TypeName(type);
}

LogEntryType ReadLogType(ValueScanner& in) {
  while (in.AtField()) in.SetAsideLine();
  const std::string keyword = in.Line();
  for (const LogTypeNames& names : kLogTypeNames) {
    if (keyword == LogKeyword(names.type)) return names.type;
  }
  if (keyword.empty()) in.Fail("expected the entry's type");
  in.SetAside(keyword + "\n");
  return LogEntryType::kUnknown;
}

std::string ReadPartLine(ValueScanner& in) {
  std::string name = in.Line();
  if (name.empty()) in.Fail("expected a part name");
  return name;
}

std::string ReadSizedPayload(ValueScanner& in, std::string_view label) {
  in.Expect(label);
  std::string payload(in.Bytes(in.NumberLine<size_t>()));
  in.Expect("\n");
  return payload;
}

void ReadAttachBody(ValueScanner& in, LogEntry& entry) {
  entry.new_part = ReadPartLine(in);
  if (entry.new_part != "detached" && entry.new_part != "unreplicated") {
    entry.part_checksum = in.Key("part_checksum: ").Line();
    return;
  }
  entry.attach_source = entry.new_part;
  entry.source_parts = {ReadPartLine(in)};
  in.Expect("into\n");
  entry.new_part = ReadPartLine(in);
}

void ReadLogBody(ValueScanner& in, LogEntry& entry) {
  switch (entry.type) {
    case LogEntryType::kGet:
    case LogEntryType::kDrop:
    case LogEntryType::kDetach:
      entry.new_part = ReadPartLine(in);
      break;
    case LogEntryType::kAttach:
      ReadAttachBody(in, entry);
      break;
    case LogEntryType::kMerge:
      while (in.ok() && !in.Accept("into\n")) entry.source_parts.push_back(ReadPartLine(in));
      entry.new_part = ReadPartLine(in);
      if (entry.version >= 4) entry.deduplicate = in.Key("deduplicate: ").BoolLine();
      break;
    case LogEntryType::kMutate:
      entry.source_parts = {ReadPartLine(in)};
      in.Expect("to\n");
      entry.new_part = ReadPartLine(in);
      break;
    case LogEntryType::kAlter:
      entry.alter_version = in.Key("alter_version\n").NumberLine();
      entry.have_mutation = in.Key("have_mutation\n").BoolLine();
      entry.columns = ReadSizedPayload(in, "columns_str_size:\n");
      entry.metadata = ReadSizedPayload(in, "metadata_str_size:\n");
      break;
    case LogEntryType::kClearColumn:
    case LogEntryType::kClearIndex:
      entry.cleared_name = in.EscapedLine();
      in.Expect("from\n");
      entry.new_part = ReadPartLine(in);
      break;
    case LogEntryType::kReplaceRange:
      entry.drop_range = ReadPartLine(in.Key("drop_range_name: "));
      entry.from_database = in.Key("from_database: ").EscapedLine();
      entry.from_table = in.Key("from_table: ").EscapedLine();
      entry.source_parts = in.Key("source_parts: ").ListLine();
      entry.new_parts = in.Key("new_parts: ").ListLine();
      entry.part_checksums = in.Key("part_checksums: ").ListLine();
      entry.columns_version = in.Key("columns_version: ").NumberLine();
      break;
    case LogEntryType::kSyncPinnedPartUuids:
      in.Expect("\n");
      break;
    case LogEntryType::kClonePartFromShard:
      entry.new_part = ReadPartLine(in);
      entry.source_shard = in.Key("source_shard: ").Line();
      break;
    case LogEntryType::kUnknown:
      in.SetAsideLines();
      break;
  }
}

// Reads one of the fields that may follow the body, in any order.
void ReadLogOption(ValueScanner& in, LogEntry& entry) {
  const bool merge = entry.type == LogEntryType::kMerge && entry.version >= 4;
  const bool mutate = entry.type == LogEntryType::kMutate;
  if (merge && in.Once("merge_type: ")) {
    entry.merge_type = in.NumberLine<int>();
  } else if ((merge && in.Once("into_uuid: ")) || (mutate && in.Once("to_uuid\n"))) {
    entry.new_part_uuid = in.UuidLine();
  } else if (merge && in.Once("deduplicate_by_columns: ")) {
    entry.deduplicate_by_columns = in.QuotedItems();
    in.Expect("\n");
  } else if (merge && in.Once("cleanup: ")) {
    entry.cleanup = in.BoolLine();
  } else if (merge && in.Once("apply_patches: ")) {
    for (auto left = in.NumberLine<size_t>(); left > 0 && in.ok(); --left) {
      entry.patch_parts.push_back(ReadPartLine(in));
    }
  } else if (mutate && in.Once("alter_version\n")) {
    entry.alter_version = in.NumberLine();
  } else if (in.Once("part_type: ")) {
    entry.part_type = in.Line();
  } else if (in.Once("storage_type: ")) {
    entry.storage_type = in.Line();
  } else if (in.Once("quorum: ")) {
    entry.quorum = in.NumberLine();
  } else {
    in.SetAsideLine();
  }
}

std::string PartLines(const std::vector<std::string>& names) {
  return names.empty() ? "" : Join(names, "\n") + "\n";
}

std::string MergeBody(const LogEntry& entry) {
  std::string out = fmt::format("{}into\n{}\n", PartLines(entry.source_parts), entry.new_part);
  if (entry.version < 4) return out;
  out += fmt::format("deduplicate: {:d}\n", entry.deduplicate);
  if (entry.merge_type != 1) out += fmt::format("merge_type: {}\n", entry.merge_type);
  if (!entry.new_part_uuid.empty()) out += fmt::format("into_uuid: {}\n", entry.new_part_uuid);
  if (!entry.deduplicate_by_columns.empty()) {
    out += fmt::format("deduplicate_by_columns: {}\n", JoinQuoted(entry.deduplicate_by_columns));
  }
  if (entry.cleanup) out += "cleanup: 1\n";
  if (!entry.patch_parts.empty()) {
    out += fmt::format("apply_patches: {}\n{}", entry.patch_parts.size(),
                       PartLines(entry.patch_parts));
  }
  return out;
}

std::string MutateBody(const LogEntry& entry) {
  std::string out = fmt::format("{}to\n{}\n", PartLines(entry.source_parts), entry.new_part);
  if (!entry.new_part_uuid.empty()) out += fmt::format("to_uuid\n{}\n", entry.new_part_uuid);
  if (entry.alter_version) out += fmt::format("alter_version\n{}\n", *entry.alter_version);
  return out;
}

std::string LogBody(const LogEntry& entry) {
  switch (entry.type) {
    case LogEntryType::kGet:
    case LogEntryType::kDrop:
    case LogEntryType::kDetach:
      return entry.new_part + "\n";
    case LogEntryType::kAttach:
      return entry.attach_source.empty()
                 ? fmt::format("{}\npart_checksum: {}\n", entry.new_part, entry.part_checksum)
                 : fmt::format("{}\n{}into\n{}\n", entry.attach_source,
                               PartLines(entry.source_parts), entry.new_part);
    case LogEntryType::kMerge:
      return MergeBody(entry);
    case LogEntryType::kMutate:
      return MutateBody(entry);
    case LogEntryType::kAlter:
      return fmt::format(
          "alter_version\n{}\nhave_mutation\n{:d}\n"
          "columns_str_size:\n{}\n{}\nmetadata_str_size:\n{}\n{}\n",
          entry.alter_version.value_or(-1), entry.have_mutation, entry.columns.size(),
          entry.columns, entry.metadata.size(), entry.metadata);
    case LogEntryType::kClearColumn:
    case LogEntryType::kClearIndex:
      return fmt::format("{}\nfrom\n{}\n", EscapeValue(entry.cleared_name), entry.new_part);
    case LogEntryType::kReplaceRange:
      return fmt::format(
          "drop_range_name: {}\nfrom_database: {}\nfrom_table: {}\nsource_parts: [{}]\n"
          "new_parts: [{}]\npart_checksums: [{}]\ncolumns_version: {}\n",
          entry.drop_range, EscapeValue(entry.from_database), EscapeValue(entry.from_table),
          JoinQuoted(entry.source_parts), JoinQuoted(entry.new_parts),
          JoinQuoted(entry.part_checksums), entry.columns_version);
    case LogEntryType::kSyncPinnedPartUuids:
      return "\n";
    case LogEntryType::kClonePartFromShard:
      return fmt::format("{}\nsource_shard: {}\n", entry.new_part, entry.source_shard);
    case LogEntryType::kUnknown:
      break;
  }
  return "";
}

}  // namespace

std::string_view TypeName(LogEntryType type) {
  for (const LogTypeNames& names : kLogTypeNames) {
    if (names.type == type) return names.name;
  }
  return "unknown";
}

absl::StatusOr<LogEntryType> ParseLogEntryType(std::string_view name) try {
  std::vector<std::string> known;
  for (const LogTypeNames& names : kLogTypeNames) {
    if (EqualsIgnoreCase(name, names.name) || EqualsIgnoreCase(name, names.in_system_table)) {
      return names.type;
    }
    if (known.empty() || known.back() != names.name) known.emplace_back(names.name);
  }
  return BadInput("unknown entry type \"{}\"; the types are {}", Printable(name), Join(known));
} catch (...) {
  return CaughtException();
}

absl::StatusOr<LogEntry> ParseLogEntry(std::string_view text) try {
  ValueScanner in("log entry", text);
  LogEntry entry;
  entry.version = in.Version("format version: ", kNewestLogEntry);
  if (entry.version >= 2) entry.create_time = in.Key("create_time: ").Line();
  entry.source_replica = in.Key("source replica: ").Line();
  if (entry.version >= 3) entry.block_id = in.Key("block_id: ").EscapedLine();
  if (entry.version >= 7) entry.log_entry_id = in.Key("log_entry_id: ").EscapedLine();
  entry.type = ReadLogType(in);
  ReadLogBody(in, entry);
  // A newer version survives a failure, and half a body must not pass for a whole one.
  if (!in.ok()) entry.type = LogEntryType::kUnknown;
  while (in.more()) ReadLogOption(in, entry);
  return in.Finish(std::move(entry));
} catch (...) {
  return CaughtException();
}

std::string ToString(const LogEntry& entry) {
  if (entry.version > kNewestLogEntry) return entry.not_understood;
  std::string out = fmt::format("format version: {}\n", entry.version);
  if (entry.version >= 2) out += fmt::format("create_time: {}\n", entry.create_time);
  out += fmt::format("source replica: {}\n", entry.source_replica);
  if (entry.version >= 3) out += fmt::format("block_id: {}\n", EscapeValue(entry.block_id));
  if (entry.version >= 7) out += fmt::format("log_entry_id: {}\n", EscapeValue(entry.log_entry_id));
  if (entry.type != LogEntryType::kUnknown) {
    out += fmt::format("{}\n{}", LogKeyword(entry.type), LogBody(entry));
  }
  if (!entry.part_type.empty()) out += fmt::format("part_type: {}\n", entry.part_type);
  if (!entry.storage_type.empty()) out += fmt::format("storage_type: {}\n", entry.storage_type);
  if (entry.quorum != 0) out += fmt::format("quorum: {}\n", entry.quorum);
  return Respell(entry.spelling, out + entry.not_understood);
}

}  // namespace zkch
