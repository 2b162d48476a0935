#include "zkch/report/node.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <concepts>
#include <optional>

#include "base/json.h"
#include "base/status.h"
#include "base/text.h"
#include "report/node_builder.h"
#include "zkch/model/columns.h"
#include "zkch/model/database.h"
#include "zkch/model/ddl_entry.h"
#include "zkch/model/escape.h"
#include "zkch/model/log_entry.h"
#include "zkch/model/mutation.h"
#include "zkch/model/part_header.h"
#include "zkch/model/quorum.h"
#include "zkch/model/replica_address.h"
#include "zkch/model/table_metadata.h"

namespace zkch {
namespace {

void AddNodeFields(NodeBuilder& out, const LogEntry& entry) {
  out.Add("version", entry.version);
  out.Add("type", TypeName(entry.type));
  out.Add("create_time", entry.create_time);
  out.Add("source_replica", entry.source_replica);
  out.Add("block_id", entry.block_id);
  out.Add("log_entry_id", entry.log_entry_id);
  out.Add("source_parts", entry.source_parts);
  out.Add("new_part", entry.new_part);
  out.Add("new_part_uuid", entry.new_part_uuid);
  out.Add("part_checksum", entry.part_checksum);
  out.Add("attach_source", entry.attach_source);
  if (entry.type == LogEntryType::kMerge) {
    out.Add("deduplicate", entry.deduplicate);
    out.Add("merge_type", entry.merge_type);
  }
  out.Add("deduplicate_by_columns", entry.deduplicate_by_columns);
  out.AddIfSet("cleanup", entry.cleanup);
  out.Add("patch_parts", entry.patch_parts);
  if (entry.alter_version) out.Add("alter_version", *entry.alter_version);
  if (entry.type == LogEntryType::kAlter) out.Add("have_mutation", entry.have_mutation);
  out.Add("columns", entry.columns);
  out.Add("metadata", entry.metadata);
  out.Add("cleared_name", entry.cleared_name);
  out.Add("drop_range", entry.drop_range);
  out.Add("from_database", entry.from_database);
  out.Add("from_table", entry.from_table);
  out.Add("new_parts", entry.new_parts);
  out.Add("part_checksums", entry.part_checksums);
  if (entry.type == LogEntryType::kReplaceRange) out.Add("columns_version", entry.columns_version);
  out.Add("source_shard", entry.source_shard);
  out.Add("part_type", entry.part_type);
  out.Add("storage_type", entry.storage_type);
  out.AddIfSet("quorum", entry.quorum);
}

void AddNodeFields(NodeBuilder& out, const Mutation& mutation) {
  out.Add("version", mutation.version);
  out.Add("create_time", mutation.create_time);
  out.Add("source_replica", mutation.source_replica);
  std::vector<std::string> blocks;
  blocks.reserve(mutation.block_numbers.size());
  for (const auto& [partition, block] : mutation.block_numbers) {
    blocks.push_back(fmt::format("{} {}", partition, block));
  }
  out.Add("block_numbers", std::move(blocks));
  out.Add("commands", mutation.commands);
  if (mutation.alter_version) out.Add("alter_version", *mutation.alter_version);
  out.Add("author", mutation.author.value_or(""));
}

void AddNodeFields(NodeBuilder& out, const QuorumStatus& status) {
  out.Add("version", status.version);
  out.Add("part_name", status.part_name);
  out.Add("required_replicas", status.required_replicas);
  out.Add("replicas", status.replicas);
}

void AddNodeFields(NodeBuilder& out, const QuorumLastPart& last) {
  out.Add("version", last.version);
  std::vector<std::string> names;
  names.reserve(last.parts.size());
  for (const QuorumLastPart::Part& part : last.parts) names.push_back(part.name);
  out.Add("parts", std::move(names));
}

void AddNodeFields(NodeBuilder& out, const TableMetadata& metadata) {
  out.Add("version", metadata.version);
  out.Add("date_column", metadata.date_column);
  out.Add("sampling_expression", metadata.sampling_expression);
  out.Add("index_granularity", metadata.index_granularity);
  out.Add("mode", metadata.mode);
  out.Add("sign_column", metadata.sign_column);
  out.Add("primary_key", metadata.primary_key);
  out.Add("data_format_version", metadata.data_format_version);
  out.Add("partition_key", metadata.partition_key);
  out.Add("sorting_key", metadata.sorting_key);
  out.Add("ttl", metadata.ttl);
  out.Add("indices", metadata.indices);
  out.Add("projections", metadata.projections);
  out.AddIfSet("granularity_bytes", metadata.granularity_bytes);
  out.Add("constraints", metadata.constraints);
  out.AddIfSet("merge_parameters_version", metadata.merge_parameters_version);
  out.Add("version_column", metadata.version_column);
  out.Add("is_deleted_column", metadata.is_deleted_column);
  out.Add("columns_to_sum", metadata.columns_to_sum);
  out.Add("graphite_hash", metadata.graphite_hash);
}

void AddNodeFields(NodeBuilder& out, const Columns& columns) {
  out.Add("version", columns.version);
  std::vector<std::string> definitions;
  definitions.reserve(columns.columns.size());
  for (const Column& column : columns.columns) {
    definitions.push_back(SqlIdentifier(column.name) + " " + ColumnDefinition(column));
  }
  out.Add("columns", std::move(definitions));
}

std::string HashInHex(const PartHash& hash) { return fmt::format("{:02x}", fmt::join(hash, "")); }

void AddNodeFields(NodeBuilder& out, const PartTotals& totals) {
  out.Add("compressed_files", totals.compressed_files);
  out.Add("uncompressed_files", totals.uncompressed_files);
  out.Add("hash_of_all_files", HashInHex(totals.hash_of_all_files));
  out.Add("hash_of_uncompressed_files", HashInHex(totals.hash_of_uncompressed_files));
  out.Add("uncompressed_hash_of_compressed_files",
          HashInHex(totals.uncompressed_hash_of_compressed_files));
}

void AddNodeFields(NodeBuilder& out, const PartHeader& header) {
  out.Add("version", header.version);
  if (header.version != PartHeader().version) return;
  out.Add("columns_hash", HashInHex(header.columns_hash));
  AddNodeFields(out, header.totals);
}

void AddNodeFields(NodeBuilder& out, const PartChecksums& checksums) {
  out.Add("version", checksums.version);
  if (checksums.version == PartChecksums().version) AddNodeFields(out, checksums.totals);
}

void AddNodeFields(NodeBuilder& out, const ReplicaAddress& address) {
  out.Add("host", address.host);
  out.Add("port", address.port);
  out.Add("tcp_port", address.tcp_port);
  out.Add("database", address.database);
  out.Add("table", address.table);
  out.Add("scheme", address.scheme);
}

void AddNodeFields(NodeBuilder& out, const CreatorInfo& info) {
  out.Add("table_uuid", info.table_uuid);
  out.Add("server_uuid", info.server_uuid);
}

void AddNodeFields(NodeBuilder& out, const DdlEntry& entry) {
  out.Add("version", entry.version);
  out.Add("query", entry.query);
  std::vector<std::string> hosts = entry.hosts;
  for (std::string& host : hosts) host = UnescapeFileName(host);
  out.Add("hosts", std::move(hosts));
  out.Add("initiator", UnescapeFileName(entry.initiator));
  out.Add("settings", entry.settings);
  if (entry.tracing != DdlTracing()) {
    out.Add("trace_id", entry.tracing.trace_id);
    out.Add("span_id", entry.tracing.span_id);
    out.Add("trace_state", entry.tracing.state);
    out.Add("trace_flags", entry.tracing.flags);
  }
  out.Add("initial_query_id", entry.initial_query_id);
  out.AddIfSet("is_backup_restore", entry.is_backup_restore);
  out.Add("parent_table_uuid", entry.parent_table_uuid);
  out.Add("initiator_user", entry.initiator_user);
  out.Add("initiator_roles", entry.initiator_roles);
}

void AddNodeFields(NodeBuilder& out, const DdlStatus& status) {
  out.Add("code", status.code);
  out.Add("message", status.message);
}

void AddNodeFields(NodeBuilder& out, const DatabaseReplicaId& id) {
  out.Add("dropped", id.dropped);
  out.Add("host", id.host);
  out.AddIfSet("port", id.port);
  out.Add("database_uuid", id.database_uuid);
}

class NodeDecoder {
 public:
  NodeDecoder(std::string_view path, std::string_view value, std::string_view task_query)
      : value_(value), task_query_(task_query) {
    const std::vector<std::string_view> components = Split(path, '/');
    name_ = components.back();
    if (components.size() > 1) parent_ = components[components.size() - 2];
  }

  DecodedNode Decode() const {
    if (value_.empty()) return {.kind = "empty"};
    if (std::optional<DecodedNode> node = ByShape()) return *std::move(node);
    if (std::optional<DecodedNode> node = ByPlace()) return *std::move(node);
    return Undecoded();
  }

 private:
  // Values that announce what they are.
  std::optional<DecodedNode> ByShape() const {
    if (Opens("format version: ", "create time: ")) return As("mutation", ParseMutation);
    if (Opens("format version: ", "source replica: ")) return As("log-entry", ParseLogEntry);
    if (Opens("version: ", "query: ")) return As("ddl-entry", ParseDdlEntry);
    if (Opens("version: ", "part_name: ")) return As("quorum-status", ParseQuorumStatus);
    if (Opens("version: ", "parts count: ")) return As("quorum-last-part", ParseQuorumLastPart);
    if (Opens("host: ", "tcp_port: ")) return As("replica-address", ParseReplicaAddress);
    if (Opens("metadata format version: ")) return As("table-metadata", ParseTableMetadata);
    if (Opens("columns format version: ")) return As("columns", ParseColumns);
    if (Opens("part header format version: ")) return As("part-header", ParsePartHeader);
    if (Opens("checksums format version: ")) return As("part-checksums", ParsePartChecksums);
    return std::nullopt;
  }

  // Values that do not, or that are too damaged or too new to.
  std::optional<DecodedNode> ByPlace() const {
    if ((parent_ == "log" && name_.starts_with("log-")) ||
        (parent_ == "queue" && name_.starts_with("queue-"))) {
      return As("log-entry", ParseLogEntry);
    }
    if (name_.starts_with("query-")) return As("ddl-entry", ParseDdlEntry);
    if (parent_ == "mutations" && ParseInt(name_)) return As("mutation", ParseMutation);
    if (parent_ == "finished") return As("ddl-status", ParseDdlStatus);
    if (name_ == "creator_info") return As("creator-info", ParseCreatorInfo);
    if (parent_ == "quorum" && name_ == "status") return As("quorum-status", ParseQuorumStatus);
    if (parent_ == "quorum" && name_ == "last_part") {
      return As("quorum-last-part", ParseQuorumLastPart);
    }
    if (parent_ == "replicas" && ParseDatabaseReplicaName(name_).ok()) {
      return As("database-replica", ParseDatabaseReplicaId);
    }
    if (parent_ == "metadata" && (Opens("ATTACH ") || Opens("CREATE "))) {
      NodeBuilder out("table-definition", task_query_);
      out.Add("table", UnescapeFileName(name_));
      out.Add("definition", value_);
      return std::move(out).Build();
    }
    const bool is_active = name_ == "is_active" || name_ == "active" || parent_ == "active";
    if (const auto uuid = ServerUuidOf(value_); uuid && is_active) {
      NodeBuilder out("server-uuid", task_query_);
      out.Add("server_uuid", *uuid);
      return std::move(out).Build();
    }
    return std::nullopt;
  }

  // Whether the value starts with `first` and has a later line that starts with `later`.
  bool Opens(std::string_view first, std::string_view later = {}) const {
    return value_.starts_with(first) &&
           (later.empty() || value_.find(fmt::format("\n{}", later)) != std::string_view::npos);
  }

  template <typename T>
  DecodedNode As(std::string_view kind, absl::StatusOr<T> (*parse)(std::string_view)) const {
    const absl::StatusOr<T> parsed = parse(value_);
    if (!parsed.ok()) {
      DecodedNode node = Undecoded();
      node.error = Message(parsed.status());
      return node;
    }
    NodeBuilder out(kind, task_query_);
    AddNodeFields(out, *parsed);
    return std::move(out).Build(parsed->not_understood);
  }

  DecodedNode Undecoded() const {
    const bool binary = !IsUtf8(value_) || value_.find('\0') != std::string_view::npos;
    NodeBuilder out(binary ? "binary" : "text", task_query_);
    if (binary) out.Add("size", static_cast<uint64_t>(value_.size()));
    out.Add("value", value_);
    DecodedNode node = std::move(out).Build();
    if (binary) {
      // JSON has no way to hold bytes that are not UTF-8.
      auto& bytes = std::get<std::string>(node.fields.back().value);
      bytes = Printable(bytes);
    }
    return node;
  }

  std::string_view name_;
  std::string_view parent_;
  std::string_view value_;
  std::string_view task_query_;
};

std::string FieldAsText(const DecodedField::Value& value) {
  return std::visit(
      []<typename T>(const T& held) {
        if constexpr (std::same_as<T, std::vector<std::string>>) {
          // An item stays on one line, or it could pass for two.
          std::string lines;
          for (const std::string& item : held) lines += Printable(item) + "\n";
          return lines;
        } else {
          return fmt::format("{}", held);
        }
      },
      value);
}

}  // namespace

DecodedNode DecodeNode(std::string_view path, std::string_view value, std::string_view task_query) {
  if (std::optional<DecodedNode> node = DecodeOtherNode(path, value)) return *std::move(node);
  return NodeDecoder(path, value, task_query).Decode();
}

std::string NodeText(const DecodedNode& node) {
  std::vector<std::pair<std::string, std::string>> rows = {{"kind", node.kind}};
  for (const DecodedField& field : node.fields) {
    rows.emplace_back(Printable(field.name), FieldAsText(field.value));
  }
  if (!node.not_understood.empty()) rows.emplace_back("not understood", node.not_understood);
  if (!node.error.empty()) rows.emplace_back("error", node.error);

  size_t width = 0;
  for (const auto& [name, text] : rows) width = std::max(width, name.size() + 2);
  std::string out;
  for (auto& [name, text] : rows) {
    if (text.ends_with('\n')) text.pop_back();
    std::string label = name + ":";
    for (const std::string_view line : Split(text, '\n')) {
      out += line.empty() ? label : fmt::format("{:<{}}{}", label, width, Printable(line));
      out += '\n';
      label.clear();
    }
  }
  return out;
}

std::string NodeJson(const DecodedNode& node) {
  json::object fields;
  for (const DecodedField& field : node.fields) {
    std::visit([&](const auto& held) { fields[field.name] = json::value_from(held); }, field.value);
  }
  json::object object = {{"kind", node.kind}, {"fields", std::move(fields)}};
  if (!node.not_understood.empty()) object["not_understood"] = node.not_understood;
  if (!node.error.empty()) object["error"] = node.error;
  return PrettyJson(object);
}

}  // namespace zkch
