#include "python/native/convert.h"

#include "base/status.h"
#include "base/text.h"
#include "zkch/report/findings.h"

namespace zkch::python {
namespace {

py::object Attribute(const char* module, const char* name) {
  return py::module_::import(module).attr(name);
}

std::optional<int32_t> ChildCount(const std::optional<NodeStat>& stat) {
  return stat ? std::optional(stat->num_children) : std::nullopt;
}

}  // namespace

py::object Convert(std::string_view text) {
  PyObject* decoded =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "surrogateescape");
  if (decoded == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(decoded);
}

py::object Convert(absl::Time time) {
  return Attribute("zkch._values", "from_millis")(absl::ToUnixMillis(time));
}

py::object Member(const char* enumeration, std::string_view value) {
  return Attribute("zkch", enumeration)(Convert(value));
}

py::object Record::Make() const { return Attribute("zkch", type_)(**fields_); }

py::object ExceptionOf(const absl::Status& status) {
  if (status.ok()) return py::none();
  return Attribute("zkch._errors", "from_status")(absl::StatusCodeToString(status.code()),
                                                  Convert(Printable(Message(status))));
}

void Check(const absl::Status& status) {
  if (status.ok()) return;
  const py::object error = ExceptionOf(status);
  PyErr_SetObject(py::type::handle_of(error).ptr(), error.ptr());
  throw py::error_already_set();
}

// One field to a line, in the order of the classes' own.
// clang-format off
template <>
py::object Describe(const PartName& value) {
  return Record("PartName")
      ("name", ToString(value))
      ("partition_id", value.partition_id)
      ("min_block", value.min_block)
      ("max_block", value.max_block)
      ("level", value.level)
      ("mutation", value.mutation)
      ("old_format", value.format == PartNameFormat::kV0)
      ("is_drop_range", value.IsDropRange())
      ("data_version", value.DataVersion())
      .Make();
}

template <>
py::object Describe(const LogEntry& value) {
  return Record("LogEntry")
      ("type", Member("LogEntryType", TypeName(value.type)))
      ("version", value.version)
      ("create_time", value.create_time)
      ("source_replica", value.source_replica)
      ("block_id", value.block_id)
      ("log_entry_id", value.log_entry_id)
      ("new_part", value.new_part)
      ("source_parts", value.source_parts)
      ("new_part_uuid", value.new_part_uuid)
      ("part_checksum", value.part_checksum)
      ("attach_source", value.attach_source)
      ("deduplicate", value.deduplicate)
      ("merge_type", value.merge_type)
      ("deduplicate_by_columns", value.deduplicate_by_columns)
      ("cleanup", value.cleanup)
      ("patch_parts", value.patch_parts)
      ("alter_version", value.alter_version)
      ("have_mutation", value.have_mutation)
      ("columns", value.columns)
      ("metadata", value.metadata)
      ("cleared_name", value.cleared_name)
      ("drop_range", value.drop_range)
      ("from_database", value.from_database)
      ("from_table", value.from_table)
      ("new_parts", value.new_parts)
      ("part_checksums", value.part_checksums)
      ("columns_version", value.columns_version)
      ("source_shard", value.source_shard)
      ("part_type", value.part_type)
      ("storage_type", value.storage_type)
      ("quorum", value.quorum)
      ("not_understood", value.not_understood)
      .Make();
}

template <>
py::object Describe(const DdlEntry& value) {
  return Record("DdlEntry")
      ("version", value.version)
      ("query", value.query)
      ("hosts", value.hosts)
      ("initiator", value.initiator)
      ("settings", value.settings)
      ("initial_query_id", value.initial_query_id)
      ("is_backup_restore", value.is_backup_restore)
      ("parent_table_uuid", value.parent_table_uuid)
      ("initiator_user", value.initiator_user)
      ("initiator_roles", value.initiator_roles)
      ("not_understood", value.not_understood)
      .Make();
}

template <>
py::object Describe(const TableMetadata& value) {
  return Record("TableMetadata")
      ("version", value.version)
      ("date_column", value.date_column)
      ("sampling_expression", value.sampling_expression)
      ("index_granularity", value.index_granularity)
      ("mode", value.mode)
      ("sign_column", value.sign_column)
      ("primary_key", value.primary_key)
      ("data_format_version", value.data_format_version)
      ("partition_key", value.partition_key)
      ("sorting_key", value.sorting_key)
      ("ttl", value.ttl)
      ("indices", value.indices)
      ("projections", value.projections)
      ("granularity_bytes", value.granularity_bytes)
      ("constraints", value.constraints)
      ("merge_parameters_version", value.merge_parameters_version)
      ("version_column", value.version_column)
      ("is_deleted_column", value.is_deleted_column)
      ("columns_to_sum", value.columns_to_sum)
      ("graphite_hash", value.graphite_hash)
      ("not_understood", value.not_understood)
      .Make();
}

template <>
py::object Describe(const Column& value) {
  return Record("Column")
      ("name", value.name)
      ("type", value.type)
      ("default_kind", value.default_kind)
      ("default_expression", value.default_expression)
      ("bare_comment", value.bare_comment)
      ("comment", value.comment)
      ("codec", value.codec)
      ("statistics", value.statistics)
      ("ttl", value.ttl)
      ("settings", value.settings)
      .Make();
}

template <>
py::object Describe(const Columns& value) {
  return Record("Columns")
      ("version", value.version)
      ("columns", value.columns)
      ("not_understood", value.not_understood)
      .Make();
}

template <>
py::object Describe(const Mutation& value) {
  const py::dict numbers;
  for (const auto& [partition, number] : value.block_numbers) numbers[Convert(partition)] = number;
  return Record("Mutation")
      ("version", value.version)
      ("create_time", value.create_time)
      ("source_replica", value.source_replica)
      ("block_numbers", numbers)
      ("commands", value.commands)
      ("alter_version", value.alter_version)
      ("author", value.author)
      ("not_understood", value.not_understood)
      .Make();
}

template <>
py::object Describe(const ObjectName& value) {
  return Record("ObjectName")
      ("database", value.database)
      ("table", value.table)
      .Make();
}

template <>
py::object Describe(const Statement& value) {
  return Record("Statement")
      ("verb", value.verb)
      ("object", value.object)
      ("targets", value.names)
      ("cluster", value.cluster)
      ("engine", value.engine)
      ("engine_args", value.engine_args)
      ("action", value.action)
      ("uuid", value.uuid)
      ("conditional", value.conditional)
      ("replaces", value.replaces)
      .Make();
}

template <>
py::object Describe(const Gap& value) {
  return Record("Gap")
      ("path", value.path)
      ("reason", value.reason)
      .Make();
}

template <>
py::object Describe(const LogNode& value) {
  return Record("LogNode")
      ("name", value.name)
      ("created", absl::FromUnixMillis(value.stat.ctime_ms))
      ("entry", value.entry)
      .Make();
}

template <>
py::object Describe(const MutationNode& value) {
  return Record("MutationNode")
      ("name", value.name)
      ("created", absl::FromUnixMillis(value.stat.ctime_ms))
      ("mutation", value.mutation)
      .Make();
}

template <>
py::object Describe(const ReplicaAddress& value) {
  return Record("ReplicaAddress")
      ("host", value.host)
      ("port", value.port)
      ("tcp_port", value.tcp_port)
      ("database", value.database)
      ("table", value.table)
      .Make();
}

template <>
py::object Describe(const Replica& value) {
  return Record("Replica")
      ("path", value.path)
      ("name", value.name)
      ("active", value.active)
      ("lost", value.lost)
      ("half_dropped", value.half_dropped())
      ("address", value.address)
      ("log_pointer", value.log_pointer)
      ("part_count", ChildCount(value.parts_stat))
      ("queue_size", ChildCount(value.queue_stat))
      ("parts", value.parts)
      ("queue", value.queue)
      .Make();
}

template <>
py::object Describe(const Table& value) {
  return Record("Table")
      ("path", value.path)
      ("name", value.name())
      ("created", absl::FromUnixMillis(value.stat.ctime_ms))
      ("metadata", value.metadata)
      ("replicas", value.replicas)
      ("marked_dropped", value.marked_dropped)
      ("log_size", ChildCount(value.log_stat))
      ("log", value.log)
      ("mutations", value.mutations)
      .Make();
}

template <>
py::object Describe(const DatabaseReplica& value) {
  return Record("DatabaseReplica")
      ("path", value.path)
      ("name", value.name)
      ("active", value.active)
      ("log_ptr", value.log_ptr)
      .Make();
}

template <>
py::object Describe(const Database& value) {
  return Record("Database")
      ("path", value.path)
      ("replicas", value.replicas)
      ("max_log_ptr", value.max_log_ptr)
      ("table_count", value.table_count)
      .Make();
}

template <>
py::object Describe(const TaskHostRow& value) {
  return Record("TaskHost")
      ("host", value.host)
      ("state", Member("RunState", ToString(value.state)))
      ("alive", value.alive)
      ("code", value.code)
      ("error", value.error)
      .Make();
}

template <>
py::object Describe(const TaskRow& value) {
  return Record("Task")
      ("path", value.path)
      ("created", absl::FromUnixMillis(value.created_ms))
      ("query", value.query)
      ("initiator", value.initiator)
      ("finished", value.finished)
      ("tombstone", value.tombstone)
      ("hosts", value.hosts)
      .Make();
}

template <>
py::object Describe(const Cluster& value) {
  return Record("Cluster")
      ("now", value.now)
      ("tables", value.tables)
      ("databases", value.databases)
      ("tasks", ViewDdl(value, /*all=*/true).rows)
      ("gaps", value.gaps)
      .Make();
}

template <>
py::object Describe(const Refusal& value) {
  return Record("Refusal")
      ("path", value.path)
      ("reason", value.reason)
      ("accept", value.accept)
      ("code", value.code)
      .Make();
}

template <>
py::object Describe(const FindingId& value) {
  return Record("FindingId")
      ("kind", value.kind)
      ("path", value.path)
      .Make();
}

template <>
py::object Describe(const RemedyStep& value) {
  return Record("Step")
      ("do", ToString(value.type))
      ("effect", ToString(value.effect))
      ("text", value.text)
      ("argv", value.argv)
      ("host", value.host)
      ("sql", value.sql)
      .Make();
}

template <>
py::object Describe(const Alternative& value) {
  return Record("Alternative")
      ("when", value.when)
      ("steps", value.steps)
      .Make();
}

template <>
py::object Describe(const Finding& value) {
  return Record("Finding")
      ("kind", value.kind)
      ("path", value.path)
      ("severity", Member("Severity", ToString(value.severity)))
      ("verdict", value.verdict ? Member("Verdict", ToString(*value.verdict)) : py::none())
      ("summary", value.summary)
      ("evidence", value.evidence)
      ("remedy", value.remedy)
      ("group", value.group)
      ("cause", value.cause)
      ("steps", value.steps)
      ("otherwise", value.otherwise)
      .Make();
}

template <>
py::object Describe(const Report& value) {
  return Record("Report")
      ("findings", value.findings)
      ("gaps", value.gaps)
      ("warnings", value.warnings)
      ("alarming", value.alarming())
      ("unseen", value.unseen)
      ("_text", RenderReport(value, Format::kText))
      ("_json", RenderReport(value, Format::kJson))
      .Make();
}

template <>
py::object Describe(const Action& value) {
  return Record("Action")
      ("type", ToString(value.type))
      ("path", value.path)
      ("summary", value.summary)
      ("details", value.details)
      ("hosts", value.hosts)
      ("nodes", value.nodes)
      ("lost_parts", value.lost_parts)
      ("unlisted_lost_parts", value.unlisted_lost_parts)
      .Make();
}

template <>
py::object Describe(const FollowUp& value) {
  return Record("FollowUp")
      ("host", value.host)
      ("sql", value.sql)
      .Make();
}

template <>
py::object Describe(const Plan& value) {
  return Record()
      ("command", ToString(value.request.repair))
      ("created", absl::FromUnixMillis(value.created_ms))
      ("actions", value.actions)
      ("refusals", value.refusals)
      ("blockers", value.blockers)
      ("skipped", value.skipped)
      ("gaps", value.gaps)
      ("notes", value.notes)
      ("warnings", value.warnings)
      ("sql", value.sql)
      .fields();
}

template <>
py::object Describe(const Outcome& value) {
  return Record("Outcome")
      ("done", value.status.ok())
      ("journal", value.journal.empty() ? py::none() : Convert(value.journal))
      ("actions_done", value.actions_done)
      ("nodes_changed", value.nodes_changed)
      ("refusals", value.refusals)
      ("unfinished", value.unfinished)
      ("notes", value.notes)
      .Make();
}
// clang-format on

}  // namespace zkch::python
