#include "cluster/shapes.h"

#include <algorithm>
#include <initializer_list>

#include "base/text.h"
#include "zkch/keeper/path.h"
#include "zkch/model/database.h"
#include "zkch/model/part_name.h"
#include "zkch/model/sequence.h"

namespace zkch {
namespace {

using NameList = std::initializer_list<std::string_view>;

bool IsAnyName(std::string_view name, NameList names) {
  return std::ranges::find(names, name) != names.end();
}

bool HasAny(const Names& children, NameList names) {
  return std::ranges::any_of(names, [&](auto name) { return HasChild(children, name); });
}

bool HasAll(const Names& children, NameList names) {
  return std::ranges::all_of(names, [&](auto name) { return HasChild(children, name); });
}

}  // namespace

bool HasChild(const Names& children, std::string_view name) {
  return std::binary_search(children.begin(), children.end(), name);
}

bool IsOldLockDirectory(std::string_view table_child) {
  return IsAnyName(table_child, {"zero_copy_s3", "zero_copy_hdfs", "zero_copy_azure_blob_storage",
                                 "zero_copy_local_blob_storage"});
}

bool IsTableChild(std::string_view name) {
  return IsOldLockDirectory(name) || IsAnyName(name, {"metadata",
                                                      "columns",
                                                      "replicas",
                                                      "log",
                                                      "mutations",
                                                      "block_numbers",
                                                      "blocks",
                                                      "async_blocks",
                                                      "deduplication_hashes",
                                                      "quorum",
                                                      "temp",
                                                      "leader_election",
                                                      "table_shared_id",
                                                      "alter_partition_version",
                                                      "pinned_part_uuids",
                                                      "part_moves_shard",
                                                      "lost_part_count",
                                                      "nonincrement_block_numbers",
                                                      "lightweight_updates",
                                                      "dropped"});
}

bool IsDatabaseChild(std::string_view name) {
  return IsAnyName(name, {"metadata", "max_log_ptr", "logs_to_keep", "first_replica_database_name",
                          "counter", "counter_lock", "log", "replicas"});
}

bool IsReplicaDirectory(std::string_view name) {
  return IsAnyName(name, {"parts", "queue", "flags"});
}

bool MayBeReplica(const Names& children) {
  return std::ranges::none_of(children, [](const std::string& name) {
    return IsTableChild(name) && name != "metadata" && name != "columns";
  });
}

bool LooksLikeTable(std::string_view path, const Names& children, std::string_view metadata) {
  // A replica has the same `metadata` value. One is met here if its table is damaged, or if the
  // scan starts inside the table.
  if (BaseName(ParentPath(path)) == "replicas" && MayBeReplica(children)) return false;
  return metadata.starts_with("metadata format version") ||
         (HasChild(children, "block_numbers") && std::ranges::all_of(children, IsTableChild));
}

bool LooksLikeDatabase(std::string_view value, const Names& children) {
  return value.starts_with(kDatabaseMark) ||
         (value.empty() && HasAll(children, {"log", "replicas", "counter", "metadata",
                                             "max_log_ptr", "logs_to_keep"}));
}

bool LooksLikeDataStore(const Names& children, std::string_view metadata) {
  return (metadata.starts_with("KeeperMap") && HasChild(children, "data")) ||
         (metadata.starts_with('{') && HasAll(children, {"processing", "failed"}));
}

bool LooksLikeOtherResident(std::string_view value, const Names& children) {
  const auto is_access_child = [](const std::string& name) {
    return name.size() == 1 || name == "uuid";
  };
  return HasAll(children, {"topics", "topic_partition_locks"}) ||
         (HasChild(children, "metadata") && HasAny(children, {"processed", "processing"})) ||
         (HasAll(children, {"uuid", "U"}) && std::ranges::all_of(children, is_access_child)) ||
         (value.starts_with("format version") && HasChild(children, "replicas"));
}

bool LooksLikeLockRoot(std::string_view path, const Names& children) {
  const auto is_part = [](const std::string& name) {
    return ParsePartName(name, PartNameFormat::kV1).ok() ||
           ParsePartName(name, PartNameFormat::kV0).ok();
  };
  return IsUuid(BaseName(path)) && BaseName(ParentPath(path)).starts_with("zero_copy_") &&
         std::ranges::any_of(children, is_part);
}

bool IsTaskName(std::string_view name) {
  return name.starts_with("query-") && SequenceNumber(name);
}

bool LooksLikeTask(std::string_view value) {
  return value.starts_with("version: ") && value.find("\nquery: ") != std::string_view::npos;
}

}  // namespace zkch
