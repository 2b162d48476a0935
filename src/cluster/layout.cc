#include "cluster/layout.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/text.h"
#include "zkch/model/database.h"
#include "zkch/model/keeper_map.h"
#include "zkch/model/part_name.h"
#include "zkch/model/sequence.h"

namespace zkch {
namespace {

bool AnyText(std::string_view /*text*/) { return true; }
bool NoText(std::string_view text) { return text.empty(); }

bool HasOnly(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

// Keeper pads the number of a sequential node to ten characters.
bool IsNumbered(std::string_view name, std::string_view prefix) {
  constexpr size_t kSequenceDigits = 10;
  return name.starts_with(prefix) && name.size() >= prefix.size() + kSequenceDigits &&
         HasOnly(name.substr(prefix.size()), "-0123456789");
}

bool IsPartitionNodeName(std::string_view id) {
  constexpr size_t kHashDigits = 32;
  return id == "all" || id.starts_with("patch-") || HasOnly(id, "-0123456789") ||
         (id.size() == kHashDigits && HasOnly(id, "0123456789abcdef"));
}

bool IsHashName(std::string_view name) {
  const size_t end = name.find('_');
  return end != std::string_view::npos && IsPartitionNodeName(name.substr(0, end));
}

// A host id, or the name of a database's replica.
bool IsWorkerName(std::string_view name) {
  return name.find_first_of(":|") != std::string_view::npos;
}

Place Leaf(std::string_view name, Place::Test value = AnyText) { return {name, nullptr, value}; }

Place Directory(std::string_view name, std::vector<Place> children = {}) {
  return {name, nullptr, NoText, std::move(children)};
}

// Stands for all the children whose names pass the test.
Place Each(Place::Test name, Place::Test value = AnyText, std::vector<Place> children = {}) {
  return {{}, name, value, std::move(children)};
}

Place Counting(Place place) {
  place.counter = true;
  return place;
}

Place MetadataLeaf() {
  return Leaf("metadata", [](std::string_view value) {
    return value.empty() || value.starts_with("metadata format version");
  });
}

Place ColumnsLeaf() {
  return Leaf("columns", [](std::string_view value) {
    return value.empty() || value.starts_with("columns format version");
  });
}

Place HashDirectory(std::string_view name) {
  // Before 2018 a hash had its value in children.
  return Directory(name, {Each(IsHashName, AnyText, {Leaf("number"), Leaf("checksum")}),
                          Each(AnyText, IsPartName)});
}

Place PartitionNodes() {
  return Each(IsPartitionNodeName, NoText,
              {Each([](std::string_view name) { return IsNumbered(name, "block-"); })});
}

// DROP PARTITION ID makes a node for any id, a mistyped one too, and draws a number from it.
Place MistypedPartitionNodes() {
  Place place = PartitionNodes();
  place.name_fits = AnyText;
  place.only_if_used = true;
  return place;
}

Place OldLocks() {
  const Place object = Each(AnyText, NoText, {Each(AnyText, NoText)});
  const Place part = Each(IsPartName, AnyText, {Leaf("part_exclusive_lock"), object});
  return Each(IsOldLockDirectory, NoText, {Directory("shared", {part})});
}

std::vector<Place> TaskChildren() {
  const Place shard =
      Each(AnyText, NoText, {Leaf("tries_to_execute"), Leaf("executed"), Leaf("lock")});
  return {Directory("active", {Each(IsWorkerName)}),
          Directory("finished", {Each(IsWorkerName)}),
          Directory("synced", {Each(IsWorkerName)}),
          Directory("shards", {shard}),
          Leaf("try"),
          Leaf("committed")};
}

bool IsDigits(std::string_view text) { return HasOnly(text, "0123456789"); }
bool IsJsonOrEmpty(std::string_view value) { return value.empty() || value.starts_with("{\""); }

// The hash of a file's path, alone or with one of two suffixes.
bool IsFileNodeName(std::string_view name) {
  const std::string_view hash = name.substr(0, name.find_first_of("._"));
  const std::string_view suffix = name.substr(hash.size());
  return IsDigits(hash) && (suffix.empty() || suffix == ".retriable" || suffix == "_processing_id");
}

bool IsEscapedName(std::string_view name) {
  return std::ranges::all_of(name, [](unsigned char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '%' || c == ':' || c == '-';
  });
}

// Escaped paths and names, at most `levels` deep.
Place EscapedNames(int levels) {
  Place place = Each(IsEscapedName);
  while (--levels > 0) place = Each(IsEscapedName, AnyText, {place});
  return place;
}

bool IsStageName(std::string_view name) {
  return name == "num_hosts" || name == "error" || name.starts_with("started|") ||
         name.starts_with("alive|") || name.starts_with("current|") ||
         name.starts_with("finished|") || name.starts_with("error|");
}

}  // namespace

const Place* Place::FindChild(std::string_view child) const {
  const auto found = std::ranges::find_if(children, [&](const Place& place) {
    return place.name.empty() ? place.name_fits(child) : place.name == child;
  });
  return found == children.end() ? nullptr : &*found;
}

const Place& ReplicaLayout() {
  static const Place layout = Each(
      AnyText, NoText,
      {Directory("parts", {Each(IsPartName, AnyText, {Leaf("columns"), Leaf("checksums")})}),
       Directory("queue", {Each([](std::string_view name) { return IsNumbered(name, "queue-"); })}),
       Directory("flags", {Leaf("force_restore_data")}), Leaf("metadata"), Leaf("columns"),
       Leaf("is_active"), Leaf("host"), Leaf("is_lost"), Leaf("log_pointer"),
       Leaf("metadata_version"), Leaf("mutation_pointer"), Leaf("creator_info"),
       Leaf("min_unprocessed_insert_time"), Leaf("max_processed_insert_time")});
  return layout;
}

const Place& TableLayout() {
  static const Place layout = Each(
      AnyText, NoText,
      {
          {"replicas", nullptr, AnyText, {ReplicaLayout()}},
          Counting(Directory(
              "log", {Each([](std::string_view name) { return IsNumbered(name, "log-"); })})),
          Counting(Directory("mutations",
                             {Each([](std::string_view name) { return IsNumbered(name, ""); })})),
          Directory("block_numbers",
                    {Counting(PartitionNodes()), Counting(MistypedPartitionNodes())}),
          Directory("nonincrement_block_numbers", {PartitionNodes()}),
          HashDirectory("blocks"),
          HashDirectory("async_blocks"),
          HashDirectory("deduplication_hashes"),
          MetadataLeaf(),
          ColumnsLeaf(),
          Directory("quorum", {Leaf("status"), Leaf("last_part"),
                               Directory("failed_parts", {Each(IsPartName)}),
                               Directory("parallel", {Each(IsPartName)})}),
          Directory("temp", {Each([](std::string_view name) {
                      return name.starts_with("abandonable_lock-");
                    })}),
          Directory("leader_election", {Leaf("leader_election-0"), Each([](std::string_view name) {
                                          return IsNumbered(name, "leader_election-");
                                        })}),
          Directory("part_moves_shard",
                    {Each([](std::string_view name) { return IsNumbered(name, "task_"); })}),
          Directory("lightweight_updates",
                    {Leaf("lock"), Directory("in_progress", {Each([](std::string_view name) {
                                               return IsNumbered(name, "update-");
                                             })})}),
          Directory("dropped", {Leaf("lock")}),
          Leaf("table_shared_id"),
          Leaf("alter_partition_version"),
          Leaf("pinned_part_uuids"),
          Leaf("lost_part_count"),
          OldLocks(),
      });
  return layout;
}

const Place& TaskLayout() {
  static const Place layout = Each(IsTaskName, AnyText, TaskChildren());
  return layout;
}

const Place& DatabaseReplicaLayout() {
  static const Place layout = Each(IsWorkerName, AnyText,
                                   {Leaf("active"), Leaf("log_ptr"), Leaf("digest"),
                                    Leaf("replica_group"), Leaf("max_log_ptr_at_creation")});
  return layout;
}

const Place& DatabaseLayout() {
  const auto is_mark = [](std::string_view value) {
    return value.empty() || value.starts_with(kDatabaseMark);
  };
  const auto is_entry = [](std::string_view value) { return value.starts_with("version: "); };
  const auto is_definition = [](std::string_view value) {
    return value.starts_with("ATTACH ") || value.starts_with("CREATE ");
  };
  static const Place layout =
      Each(AnyText, is_mark,
           {Directory("replicas", {DatabaseReplicaLayout()}),
            Directory("log", {Each(IsTaskName, is_entry, TaskChildren())}),
            Directory("metadata", {Each(AnyText, is_definition)}),
            Counting(Directory(
                "counter", {Each([](std::string_view name) { return IsNumbered(name, "cnt-"); })})),
            Leaf("counter_lock"), Leaf("max_log_ptr"), Leaf("logs_to_keep"),
            Leaf("first_replica_database_name")});
  return layout;
}

const Place& S3QueueLayout() {
  static const Place layout = [] {
    const Place file = Each(IsFileNodeName, IsJsonOrEmpty);
    // With Hive partitioning, each partition has its own last file.
    const Place partition =
        Each([](std::string_view name) { return name.find('=') != std::string_view::npos; });
    const Place processed{"processed", nullptr, IsJsonOrEmpty, {file, partition}};
    const Place bucket =
        Each(IsDigits, NoText, {processed, Leaf("lock", IsJsonOrEmpty), Leaf("lock_id")});
    return Each(AnyText, NoText,
                {Leaf("metadata", IsJsonOrEmpty),
                 {"registry", nullptr, AnyText, {Each(IsDigits)}},
                 processed,
                 Directory("processing", {file}),
                 Directory("persistent_processing", {file}),
                 Directory("failed", {file}),
                 Directory("buckets", {bucket}),
                 Leaf("cleanup_lock"),
                 Leaf("drop")});
  }();
  return layout;
}

const Place& KafkaReplicaLayout() {
  static const Place layout = Each(AnyText, NoText, {Leaf("is_active")});
  return layout;
}

const Place& KafkaLayout() {
  const auto is_offset = [](std::string_view value) { return ParseInt(value).has_value(); };
  const auto is_lock = [](std::string_view name) { return name.ends_with(".lock"); };
  static const Place partition =
      Each(IsDigits, NoText, {Leaf("committed", is_offset), Leaf("intention"), Leaf("lock")});
  static const Place layout = Each(
      AnyText, NoText,
      {Directory("replicas", {KafkaReplicaLayout()}),
       Directory("topics", {Each(AnyText, NoText, {Directory("partitions", {partition})})}),
       Directory("topic_partition_locks", {Each(is_lock)}), Directory("dropped", {Leaf("lock")})});
  return layout;
}

const Place& KeeperMapEntryLayout() {
  static const Place layout =
      Each([](std::string_view name) { return ParseKeeperMapEntry(name).ok(); }, NoText);
  return layout;
}

const Place& KeeperMapLayout() {
  const auto is_mark = [](std::string_view value) { return value.starts_with(kKeeperMapMark); };
  const auto is_data = [](std::string_view value) {
    return value.empty() || value.starts_with(kKeeperMapMark);
  };
  const auto is_key = [](std::string_view name) {
    return std::ranges::all_of(name, [](unsigned char c) {
      return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '+' || c == '=';
    });
  };
  static const Place layout =
      Each(AnyText, NoText,
           {{"data", nullptr, is_data, {Each(is_key)}},
            {"metadata",
             nullptr,
             is_mark,
             {Directory("tables", {KeeperMapEntryLayout()}), Leaf("drop_lock_version"),
              Directory("dropped", {Leaf("lock")})}}});
  return layout;
}

const Place& BackupLayout() {
  static const Place layout = [] {
    Place root = Each(AnyText, NoText, {Directory("stage", {Each(IsStageName)})});
    const std::initializer_list<std::pair<std::string_view, int>> directories = {
        {"repl_part_names", 2},
        {"repl_mutations", 2},
        {"repl_data_paths", 2},
        {"repl_access", 3},
        {"repl_sql_objects", 3},
        {"keeper_map_tables", 1},
        {"file_infos", 2},
        {"writing_files", 1},
        {"repl_databases_tables_acquired", 2},
        {"repl_tables_data_acquired", 1},
        {"repl_access_storages_acquired", 1},
        {"repl_sql_objects_acquired", 2},
        {"table_uuids", 1}};
    for (const auto& [name, levels] : directories) {
      root.children.push_back(Directory(name, {EscapedNames(levels)}));
    }
    return root;
  }();
  return layout;
}

const Place* FindPlace(const Place& layout, std::string_view root, std::string_view path,
                       const Node& node) {
  const Place* place = &layout;
  for (std::string_view rest = path.substr(root.size()); place != nullptr && !rest.empty();) {
    if (rest.starts_with('/')) rest.remove_prefix(1);
    const std::string_view name = rest.substr(0, rest.find('/'));
    place = place->FindChild(name);
    rest.remove_prefix(name.size());
  }
  if (place == nullptr || !place->value_fits(node.data)) return nullptr;
  return place->only_if_used && node.stat.cversion <= node.stat.num_children ? nullptr : place;
}

bool IsOldLockDirectory(std::string_view table_child) {
  return table_child == "zero_copy_s3" || table_child == "zero_copy_hdfs" ||
         table_child == "zero_copy_azure_blob_storage" ||
         table_child == "zero_copy_local_blob_storage";
}

bool IsPartName(std::string_view name) {
  return ParsePartName(name, PartNameFormat::kV1).ok() ||
         ParsePartName(name, PartNameFormat::kV0).ok();
}

bool IsTaskName(std::string_view name) {
  return name.starts_with("query-") && SequenceNumber(name);
}

}  // namespace zkch
