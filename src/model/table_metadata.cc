#include "zkch/model/table_metadata.h"

#include <algorithm>

#include "base/status.h"
#include "model/value_scanner.h"

namespace zkch {
namespace {

constexpr int kNewestTableMetadata = 1;

enum class MetadataPresence { kAlways, kIfSet, kWithDataFormat };

// Exactly one of `text` and `number` is set.
struct MetadataKey {
  std::string_view key;
  MetadataPresence presence;
  std::string TableMetadata::*text = nullptr;
  uint64_t TableMetadata::*number = nullptr;
};

// In the order that servers write them.
constexpr MetadataKey kMetadataKeys[] = {
    {"date column: ", MetadataPresence::kAlways, &TableMetadata::date_column},
    {"sampling expression: ", MetadataPresence::kAlways, &TableMetadata::sampling_expression},
    {"index granularity: ", MetadataPresence::kAlways, nullptr, &TableMetadata::index_granularity},
    {"mode: ", MetadataPresence::kAlways, nullptr, &TableMetadata::mode},
    {"sign column: ", MetadataPresence::kAlways, &TableMetadata::sign_column},
    {"primary key: ", MetadataPresence::kAlways, &TableMetadata::primary_key},
    {"data format version: ", MetadataPresence::kWithDataFormat, nullptr,
     &TableMetadata::data_format_version},
    {"partition key: ", MetadataPresence::kWithDataFormat, &TableMetadata::partition_key},
    {"sorting key: ", MetadataPresence::kIfSet, &TableMetadata::sorting_key},
    {"ttl: ", MetadataPresence::kIfSet, &TableMetadata::ttl},
    {"indices: ", MetadataPresence::kIfSet, &TableMetadata::indices},
    {"projections: ", MetadataPresence::kIfSet, &TableMetadata::projections},
    {"granularity bytes: ", MetadataPresence::kIfSet, nullptr, &TableMetadata::granularity_bytes},
    {"constraints: ", MetadataPresence::kIfSet, &TableMetadata::constraints},
    {"merge parameters format version: ", MetadataPresence::kIfSet, nullptr,
     &TableMetadata::merge_parameters_version},
    {"version column: ", MetadataPresence::kIfSet, &TableMetadata::version_column},
    {"is_deleted column: ", MetadataPresence::kIfSet, &TableMetadata::is_deleted_column},
    {"columns to sum: ", MetadataPresence::kIfSet, &TableMetadata::columns_to_sum},
    {"graphite hash: ", MetadataPresence::kIfSet, &TableMetadata::graphite_hash},
};

bool IsRequiredKey(const MetadataKey& key, const TableMetadata& metadata) {
  return key.presence == MetadataPresence::kAlways ||
         (key.presence == MetadataPresence::kWithDataFormat && metadata.data_format_version != 0);
}

}  // namespace

absl::StatusOr<TableMetadata> ParseTableMetadata(std::string_view text) try {
  ValueScanner in("table metadata", text);
  TableMetadata metadata;
  metadata.version = in.Version("metadata format version: ", kNewestTableMetadata);
  while (in.more()) {
    const MetadataKey* key =
        std::find_if(std::begin(kMetadataKeys), std::end(kMetadataKeys),
                     [&](const MetadataKey& candidate) { return in.Once(candidate.key); });
    if (key == std::end(kMetadataKeys)) {
      in.SetAsideLine();
    } else if (key->text != nullptr) {
      metadata.*key->text = in.Line();
    } else {
      metadata.*key->number = in.NumberLine<uint64_t>();
    }
  }
  for (const MetadataKey& key : kMetadataKeys) {
    if (IsRequiredKey(key, metadata)) in.Require(key.key);
  }
  // A later data format may name its parts in a way that PartName does not know.
  if (metadata.data_format_version > 1) {
    in.SetAside(fmt::format("data format version: {}\n", metadata.data_format_version));
  }
  return in.Finish(std::move(metadata));
} catch (...) {
  return CaughtException();
}

std::string ToString(const TableMetadata& metadata) {
  if (metadata.version > kNewestTableMetadata) return metadata.not_understood;
  std::string out = fmt::format("metadata format version: {}\n", metadata.version);
  for (const MetadataKey& key : kMetadataKeys) {
    const bool is_text = key.text != nullptr;
    const std::string value = is_text ? metadata.*key.text : std::to_string(metadata.*key.number);
    if (IsRequiredKey(key, metadata) || value != (is_text ? "" : "0")) {
      out += fmt::format("{}{}\n", key.key, value);
    }
  }
  return Respell(metadata.spelling, out + metadata.not_understood);
}

}  // namespace zkch
