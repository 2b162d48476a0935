// What a log entry does to a table's parts.
#include "base/status.h"
#include "base/text.h"
#include "zkch/model/log_entry.h"

namespace zkch {

absl::Status CheckPartNames(const LogEntry& entry, PartNameFormat format) try {
  absl::Status status;
  const auto check = [&](const std::string& name) {
    if (!status.ok()) return;
    const absl::StatusOr<PartName> part = ParsePartName(name, format);
    if (!part.ok()) status = Annotate(part.status(), fmt::format("\"{}\"", Printable(name)));
  };
  switch (entry.type) {
    case LogEntryType::kAlter:
    case LogEntryType::kSyncPinnedPartUuids:
    case LogEntryType::kUnknown:
      break;
    case LogEntryType::kReplaceRange:
      check(entry.drop_range);
      for (const std::string& name : entry.new_parts) check(name);
      break;
    default:
      check(entry.new_part);
      for (const std::string& name : entry.source_parts) check(name);
      for (const std::string& name : entry.patch_parts) check(name);
  }
  return status;
} catch (...) {
  return CaughtException();
}

std::vector<PartName> VirtualParts(const LogEntry& entry, PartNameFormat format) {
  std::vector<PartName> parts;
  const auto add = [&](const std::string& name) {
    if (auto part = ParsePartName(name, format); part.ok()) parts.push_back(*std::move(part));
  };
  switch (entry.type) {
    case LogEntryType::kAlter:
    case LogEntryType::kSyncPinnedPartUuids:
    case LogEntryType::kClonePartFromShard:
    case LogEntryType::kUnknown:
      break;
    case LogEntryType::kReplaceRange:
      for (const std::string& name : entry.new_parts) add(name);
      if (auto range = DropRange(entry, format)) parts.push_back(*std::move(range));
      break;
    case LogEntryType::kDrop:
    case LogEntryType::kDetach:
      add(entry.new_part);
      std::erase_if(parts, [](const PartName& part) { return !part.IsDropRange(); });
      break;
    default:
      add(entry.new_part);
  }
  return parts;
}

std::optional<PartName> DropRange(const LogEntry& entry, PartNameFormat format) {
  const bool replaces = entry.type == LogEntryType::kReplaceRange;
  if (!replaces && entry.type != LogEntryType::kDrop && entry.type != LogEntryType::kDetach) {
    return std::nullopt;
  }
  auto range = ParsePartName(replaces ? entry.drop_range : entry.new_part, format);
  if (!range.ok() || (replaces && range->min_block == range->max_block)) return std::nullopt;
  return *std::move(range);
}

}  // namespace zkch
