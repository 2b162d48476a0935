// The entries of logs and queues, decoded.
#include <fmt/format.h>

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "view/shared.h"
#include "zkch/model/columns.h"
#include "zkch/sql/secrets.h"

namespace zkch {
namespace {

std::string SummarizeAlter(const LogEntry& entry) {
  std::string summary = fmt::format("schema version {}{}", entry.alter_version.value_or(0),
                                    entry.have_mutation ? ", with a mutation" : "");
  const absl::StatusOr<Columns> columns = ParseColumns(entry.columns);
  if (!columns.ok()) return summary;
  Names names;
  for (const Column& column : columns->columns) names.push_back(column.name);
  return summary + "; columns " + JoinSome(names, 10);
}

// A range in words; a single part by its name.
std::string SummarizeRange(const std::string& name) {
  // The old format is tried first, because its names may also parse as the new one.
  for (const PartNameFormat format : {PartNameFormat::kV0, PartNameFormat::kV1}) {
    const absl::StatusOr<PartName> range = ParsePartName(name, format);
    if (!range.ok() || !range->IsDropRange()) continue;
    return fmt::format("blocks {} to {} of partition {}", range->min_block, range->max_block,
                       range->partition_id);
  }
  return name;
}

// ATTACH PARTITION FROM and MOVE PARTITION name one block, and replace nothing.
std::string SummarizeReplaced(const LogEntry& entry) {
  const bool replaces =
      DropRange(entry, PartNameFormat::kV0) || DropRange(entry, PartNameFormat::kV1);
  return replaces ? ", replacing " + SummarizeRange(entry.drop_range) : "";
}

std::string SummarizeEntry(const LogEntry& entry) {
  using enum LogEntryType;
  switch (entry.type) {
    case kGet:
    case kAttach:
      return entry.new_part + (entry.quorum > 0 ? fmt::format(" (quorum {})", entry.quorum) : "");
    case kMerge:
    case kMutate:
      return fmt::format("{} from {}{}{}", entry.new_part, JoinSome(entry.source_parts, 3),
                         entry.merge_type == 1 ? "" : " (TTL)",
                         entry.deduplicate ? " (deduplicate)" : "");
    case kAlter:
      return SummarizeAlter(entry);
    case kDrop:
    case kDetach:
      return SummarizeRange(entry.new_part);
    case kClearColumn:
    case kClearIndex:
      return fmt::format("{} in {}", entry.cleared_name, SummarizeRange(entry.new_part));
    case kReplaceRange:
      return fmt::format("{} from {}.{}{}",
                         entry.new_parts.empty() ? "nothing" : JoinSome(entry.new_parts, 3),
                         entry.from_database, entry.from_table, SummarizeReplaced(entry));
    case kClonePartFromShard:
      return fmt::format("{} from {}", entry.new_part, entry.source_shard);
    case kSyncPinnedPartUuids:
      return "reread the pinned parts";
    case kUnknown:
      break;
  }
  return "a type that this zkch does not know";
}

}  // namespace

std::vector<std::string> SchemaLines(std::string_view columns, std::string_view metadata) {
  Names lines;
  for (const std::string_view text : {columns, metadata}) {
    for (const std::string_view line : Split(text, '\n')) {
      if (line.empty() || line.ends_with(": ") || line.ends_with(" columns:") ||
          line.starts_with("columns format version") || line.starts_with("metadata format version"))
        continue;
      std::ranges::replace(lines.emplace_back(MaskSecrets(line)), '\t', ' ');
    }
  }
  return lines;
}

EntryRow DescribeEntry(const LogNode& node) {
  using enum LogEntryType;
  const LogEntry& entry = node.entry;
  EntryRow row{.name = node.name,
               .created_ms = node.stat.ctime_ms,
               .type = entry.type,
               .source_replica = entry.source_replica,
               .summary = SummarizeEntry(entry),
               .new_parts = entry.new_parts,
               .source_parts = entry.source_parts,
               .drop_range = entry.drop_range,
               .schema = SchemaLines(entry.columns, entry.metadata)};
  if (entry.type == kDrop || entry.type == kDetach) {
    row.drop_range = entry.new_part;
  } else if (!entry.new_part.empty() && entry.type != kClearColumn && entry.type != kClearIndex) {
    row.new_parts = {entry.new_part};
  }
  return row;
}

absl::Status ForEachQueueRow(const Table& table, const RowVisitor<EntryRow>& visit) {
  for (const Replica& replica : table.replicas) {
    for (const LogNode& node : Loaded(replica.queue)) {
      EntryRow row = DescribeEntry(node);
      row.replica = replica.name;
      ZKCH_RETURN_IF_ERROR(visit(row));
    }
  }
  return absl::OkStatus();
}

absl::Status ForEachLogRow(const Table& table, const RowVisitor<EntryRow>& visit) {
  for (const LogNode& node : Loaded(table.log)) ZKCH_RETURN_IF_ERROR(visit(DescribeEntry(node)));
  return absl::OkStatus();
}

TableView<EntryRow> ViewQueue(const Cluster& cluster, const Selection& selection) {
  return ViewShards<EntryRow>(cluster, selection, ForEachQueueRow);
}

TableView<EntryRow> ViewLog(const Cluster& cluster, const Selection& selection) {
  return ViewShards<EntryRow>(cluster, selection, ForEachLogRow);
}

}  // namespace zkch
