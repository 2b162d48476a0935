#include "restore/survey.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "check/block_counters.h"
#include "cluster/layout.h"
#include "zkch/keeper/path.h"
#include "zkch/model/database.h"
#include "zkch/model/ddl_entry.h"
#include "zkch/model/sequence.h"

namespace zkch {
namespace {

std::string_view GrandparentOf(std::string_view path) { return ParentPath(ParentPath(path)); }

// For replicas/NAME/CHILD.
bool IsChildOfReplica(std::string_view path) { return BaseName(GrandparentOf(path)) == "replicas"; }

bool IsSharedIdDirectory(std::string_view path) {
  return BaseName(ParentPath(path)).starts_with("zero_copy_") && IsUuid(BaseName(path));
}

// There can be very many of these directories, and none has sequential children.
bool IsUncountedDirectory(std::string_view path) {
  const std::string_view parent = ParentPath(path);
  return (BaseName(parent) == "parts" && IsChildOfReplica(parent)) || IsTaskName(BaseName(path)) ||
         IsTaskName(BaseName(parent)) || IsSharedIdDirectory(parent) ||
         IsSharedIdDirectory(ParentPath(parent));
}

// `inside` is a path relative to its table, without the first slash.
bool HasSequentialChildren(std::string_view inside) {
  const std::vector<std::string_view> names = Split(inside, '/');
  if (names.size() == 2 && names[0].ends_with("block_numbers")) return true;
  if (names.size() == 3) return names[0] == "replicas" && names[2] == "queue";
  return inside == "log" || inside == "mutations" || inside == "temp" ||
         inside == "leader_election" || inside == "part_moves_shard" ||
         inside == "lightweight_updates/in_progress";
}

std::string_view PathInside(std::string_view path, std::string_view tree) {
  if (path == tree) return {};
  return path.substr(tree == "/" ? 1 : tree.size() + 1);
}

constexpr std::array<std::string_view, 11> kUsualChildren = {
    "metadata", "columns",     "log",   "blocks", "block_numbers", "replicas",
    "host",     "log_pointer", "queue", "parts",  "quorum"};

// 0 for any other name.
uint16_t UsualChildBit(std::string_view name) {
  const auto* const found = std::ranges::find(kUsualChildren, name);
  if (found == kUsualChildren.end()) return 0;
  return static_cast<uint16_t>(1U << (found - kUsualChildren.begin()));
}

int64_t NumberAfter(int64_t number) { return std::min(number, INT64_MAX - 1) + 1; }

}  // namespace

bool StaysOutOfCopy(std::string_view path, const Node& node) {
  return node.stat.ephemeral() || IsAtOrUnder(path, "/zookeeper") || IsAtOrUnder(path, "/keeper");
}

bool IsTableMetadataNode(std::string_view path, std::string_view value) {
  return BaseName(path) == "metadata" && value.starts_with("metadata format version") &&
         !IsChildOfReplica(path);
}

void Survey::Add(const std::string& path, const Node& node) {
  keeper_ |= path == "/keeper";
  if (path != "/") CountChild(path, node);
  if (node.stat.ephemeral() && BaseName(path).ends_with("active") && IsChildOfReplica(path)) {
    active_.push_back(path);
  }
  if (StaysOutOfCopy(path, node)) return;
  stored_counters_ |= node.stat.has_stored_sequence();
  if ((node.stat.cversion != 0 || node.stat.stored_sequence > 0) && !IsUncountedDirectory(path)) {
    Directory& directory = directories_[path];
    directory.cversion = static_cast<uint32_t>(node.stat.cversion);
    if (node.stat.has_stored_sequence()) directory.stored_sequence = node.stat.stored_sequence;
  }
  NoteShape(path, node);
  NoteNumbers(path, node);
  if (!keeper_) NoteNamedBlocks(path, node);
  NoteTask(path, node);
}

void Survey::AddGap(const std::string& path, std::string reason) {
  if (StaysOutOfCopy(path, {})) return;
  for (std::string_view above = path; above != "/";) {
    above = ParentPath(above);
    if (gaps_.contains(above)) return;
  }
  gaps_.emplace(path, std::move(reason));
}

void Survey::CountChild(std::string_view path, const Node& node) {
  const std::string_view parent = ParentPath(path);
  if (StaysOutOfCopy(parent, {}) || IsUncountedDirectory(parent)) return;
  Directory& directory = directories_[std::string(parent)];
  ++directory.children;
  directory.usual_children |= UsualChildBit(BaseName(path));
  if (!node.stat.ephemeral()) ++directory.lasting_children;
  if (const std::optional<int64_t> number = SequenceNumber(BaseName(path))) {
    directory.past_children = std::max(directory.past_children, NumberAfter(*number));
  }
}

void Survey::NoteShape(const std::string& path, const Node& node) {
  using enum SourceTree::Kind;
  const std::string_view name = BaseName(path);
  const auto parent = [&] { return std::string(ParentPath(path)); };
  if (IsTableMetadataNode(path, node.data)) {
    const bool dated = node.data.find("\ndata format version: 1") == std::string::npos;
    trees_[parent()] = {.kind = kTable,
                        .part_format = dated ? PartNameFormat::kV0 : PartNameFormat::kV1};
  } else if (node.data.starts_with(kDatabaseMark)) {
    trees_[path].kind = kDatabase;
  } else if (name == "max_log_ptr" && ParseInt(node.data)) {
    trees_[parent()].kind = kDatabase;  // Early releases did not mark the root.
  } else if (path.ends_with("/task_queue/ddl")) {
    trees_[path].kind = kQueue;
  } else if (IsSharedIdDirectory(path)) {
    trees_[path].kind = kLocks;
  } else if (name == "topic_partition_locks" ||
             (name == "metadata" && node.data.starts_with("KeeperMap"))) {
    trees_[parent()].kind = kStore;
  } else if (name == "metadata" && node.data.starts_with('{')) {
    with_json_metadata_.insert(parent());
  } else if (name == "processing") {
    with_processing_.insert(parent());
  } else if (name == "table_shared_id") {
    shared_ids_[parent()] = node.data;
  } else if (IsOldLockDirectory(name)) {
    with_lock_directory_.insert(parent());
  }
}

void Survey::Raise(std::string path, int64_t floor) {
  int64_t& known = floors_[std::move(path)];
  known = std::max(known, floor);
}

// A source is not read at one moment, so a number can be in use that its counter does not show.
void Survey::NoteNumbers(std::string_view path, const Node& node) {
  const std::string_view name = BaseName(path);
  const std::string_view parent = ParentPath(path);
  if (name == "max_log_ptr" || name == "log_pointer" || name == "mutation_pointer") {
    const std::optional<int64_t> number = ParseInt(node.data);
    if (!number) return;
    const std::string_view table = GrandparentOf(parent);
    if (name == "max_log_ptr") Raise(ChildPath(parent, "counter"), NumberAfter(*number));
    if (name == "log_pointer") Raise(ChildPath(table, "log"), *number);
    if (name == "mutation_pointer") Raise(ChildPath(table, "mutations"), NumberAfter(*number));
    return;
  }
  if (BaseName(parent) != "parts" || !IsChildOfReplica(parent)) return;
  const std::string_view table = ParentPath(GrandparentOf(parent));
  const auto known = trees_.find(table);
  const std::optional<PartNameFormat> format =
      known == trees_.end() ? std::nullopt : known->second.part_format;
  absl::StatusOr<PartName> part = ParsePartName(name, format.value_or(PartNameFormat::kV1));
  if (!part.ok() && !format) part = ParsePartName(name, PartNameFormat::kV0);
  if (!part.ok() || part->IsPatch()) return;
  Raise(ChildPath(table, "block_numbers/" + part->partition_id),
        NumberAfter(std::max(part->max_block, part->mutation)));
}

// A source that does not say which server it is from may be a converted Keeper's.
void Survey::NoteNamedBlocks(std::string_view path, const Node& node) {
  const std::string_view directory = ParentPath(path);
  const std::string_view kind = BaseName(directory);
  const bool queued = kind == "queue" && IsChildOfReplica(directory);
  if (!queued && kind != "log" && kind != "mutations") return;
  const std::string_view table = ParentPath(queued ? GrandparentOf(directory) : directory);
  const auto known = trees_.find(table);
  if (known != trees_.end() && !known->second.part_format) return;
  const PartNameFormat format =
      known == trees_.end() ? PartNameFormat::kV1 : *known->second.part_format;
  for (const auto& [partition, number] : BlocksNamedBy(node.data, kind == "mutations", format)) {
    int64_t& next = named_blocks_[ChildPath(table, "block_numbers/" + partition)];
    next = std::max(next, NumberAfter(number));
  }
}

void Survey::NoteTask(const std::string& path, const Node& node) {
  constexpr size_t kOverhead = 200;
  if (path.find("/query-") == std::string::npos) return;
  if (IsTaskName(BaseName(path))) {
    SourceTask& task = tasks_[path];
    if (const absl::StatusOr<DdlEntry> entry = ParseDdlEntry(node.data); entry.ok()) {
      task.owed = std::ssize(entry->hosts);
    }
    task.readable =
        node.data.starts_with("version: ") && node.data.find("\nquery: ") != std::string::npos;
  }
  for (std::string_view above = path; above != "/"; above = ParentPath(above)) {
    if (!IsTaskName(BaseName(above))) continue;
    SourceTask& task = tasks_[std::string(above)];
    task.bytes += path.size() + node.data.size() + kOverhead;
    if (GrandparentOf(path) == above && BaseName(ParentPath(path)) == "finished") --task.owed;
    return;
  }
}

void Survey::FinishTrees() {
  using enum SourceTree::Kind;
  for (const std::string& path : with_json_metadata_) {
    if (with_processing_.contains(path)) trees_[path].kind = kStore;
  }
  const auto kind_at = [&](std::string_view path) {
    const auto found = trees_.find(path);
    return found == trees_.end() ? std::nullopt : std::optional(found->second.kind);
  };
  for (const auto& [path, task] : tasks_) {
    const std::string_view queue = ParentPath(path);
    const bool in_database = BaseName(queue) == "log" && kind_at(ParentPath(queue)) == kDatabase;
    if (in_database) {
      Raise(ChildPath(ParentPath(queue), "counter"),
            NumberAfter(SequenceNumber(BaseName(path)).value_or(0)));
    } else if (task.readable) {
      trees_[std::string(queue)].kind = kQueue;
    }
  }
  std::erase_if(tasks_,
                [&](const auto& task) { return kind_at(ParentPath(task.first)) != kQueue; });
  for (const std::string& path : active_) {
    const auto owner = trees_.find(ParentPath(GrandparentOf(path)));
    if (owner != trees_.end())
      owner->second.active_replicas.emplace_back(BaseName(ParentPath(path)));
  }
  for (auto& [path, id] : shared_ids_) {
    if (kind_at(path) == kTable) trees_.at(path).shared_id = std::move(id);
  }
  for (const auto& [path, floor] : floors_) {
    const auto table = trees_.find(GrandparentOf(path));
    if (BaseName(ParentPath(path)) != "block_numbers" || table == trees_.end()) continue;
    table->second.may_have_locks = with_lock_directory_.contains(table->first);
    // A counter that has given out a number has a cversion.
    if (!directories_.contains(path))
      table->second.partitions_without_counter.emplace_back(BaseName(path));
  }
}

void Survey::FindIncompleteTables() {
  for (const auto& entry : directories_) {
    const std::string& path = entry.first;
    const auto has = [&](std::string_view name) {
      return (entry.second.usual_children & UsualChildBit(name)) != 0;
    };
    const auto require = [&](std::string_view table, std::initializer_list<const char*> names) {
      for (const char* name : names) {
        if (!has(name))
          incomplete_[std::string(table)].emplace(PathInside(ChildPath(path, name), table));
      }
    };
    const auto is_table = [&](std::string_view table) {
      const auto tree = trees_.find(table);
      return tree != trees_.end() && tree->second.kind == SourceTree::Kind::kTable;
    };
    if (is_table(path) || has("block_numbers") || (has("replicas") && has("quorum"))) {
      require(path, {"metadata", "columns", "log", "blocks", "block_numbers", "replicas"});
    } else if (BaseName(path) == "replicas" && is_table(ParentPath(path))) {
      if (entry.second.children == 0)
        incomplete_[std::string(ParentPath(path))].emplace("any replica");
    } else if (BaseName(ParentPath(path)) == "replicas" && is_table(GrandparentOf(path))) {
      require(GrandparentOf(path), {"host", "log_pointer", "queue", "parts"});
    }
  }
}

// On ZooKeeper, cversion and the children add up to twice the counter. Keeper also counts each set
// of a child, and its converter starts from the counter itself.
bool Survey::ShowsKeeperCounts() const {
  return std::ranges::any_of(trees_, [&](const auto& tree) {
    if (tree.second.kind != SourceTree::Kind::kTable || !gaps_.empty()) return false;
    const auto table = directories_.find(tree.first);
    if (table == directories_.end()) return false;
    const int64_t surplus = int64_t{table->second.cversion} - table->second.children;
    if (surplus > 0 && surplus % 2 == 1) return true;
    const auto found = directories_.find(ChildPath(tree.first, "log"));
    if (live() || found == directories_.end()) return false;
    const Directory& log = found->second;
    return log.cversion >= log.past_children &&
           (int64_t{log.cversion} + log.children) / 2 < log.past_children;
  });
}

std::optional<int64_t> Survey::SequenceOf(const std::string& path,
                                          const Directory& directory) const {
  using enum SourceTree::Kind;
  const bool hidden = keeper_ && !directory.stored_sequence;
  const int64_t estimate =
      directory.stored_sequence.value_or((int64_t{directory.cversion} + directory.children) / 2);
  // Whatever its history, Keeper has raised cversion for each child that it created.
  const int64_t bound = hidden ? std::max<int64_t>(directory.cversion, estimate) : estimate;
  const auto floor = floors_.find(path);
  const auto named = named_blocks_.find(path);
  const int64_t in_use =
      std::max({directory.past_children, floor == floors_.end() ? 0 : floor->second,
                named == named_blocks_.end() ? 0 : named->second});
  // Servers trim a log or a DDL queue by the distance between numbers, so a gap does harm there.
  // Its newest entry shows where the counter is.
  const int64_t gapless = std::max(directory.past_children > 0 ? estimate : bound, in_use);

  const SourceTrees::value_type* tree = TreeOf(path);
  if (tree == nullptr) {
    // Another program's node, which may have sequential children. Keeper counts sets too, so
    // children with other names are taken to show that it has none.
    const bool unlikely = hidden && directory.children > 0 && directory.past_children == 0;
    if (path == "/" || unlikely || bound <= directory.lasting_children || IsFolder(path)) return {};
    return bound;
  }
  const std::string_view inside = PathInside(path, tree->first);
  switch (tree->second.kind) {
    case kTable:
      if (!HasSequentialChildren(inside)) return {};
      return inside == "log" ? gapless : std::max(bound, in_use);
    case kDatabase:
      if (inside != "counter") return {};
      return hidden ? in_use : std::max(estimate, in_use);
    case kQueue:
      if (!inside.empty()) return {};
      return gapless;
    case kLocks:
    case kStore:
      break;
  }
  return {};
}

void Survey::Finish() {
  FinishTrees();
  FindIncompleteTables();
  for (const std::string& path : excluded_) {
    const bool inside = TreeOf(path) != nullptr || BaseName(path) == "metadata";
    if (inside) AddGap(path, "it was excluded from the dump");
  }
  keeper_ = keeper_ || ShowsKeeperCounts();
  for (const auto& [path, floor] : floors_) {
    if (BaseName(ParentPath(path)) == "block_numbers") continue;
    // Its cversion may have been read before its first child was made.
    const auto parent = directories_.find(std::string(ParentPath(path)));
    if (parent != directories_.end()) directories_.try_emplace(path);
  }
  for (auto next = directories_.begin(); next != directories_.end();) {
    const auto& [path, directory] = *next;
    if (const std::optional<int64_t> sequence = SequenceOf(path, directory)) {
      sequences_[path] = std::max<int64_t>(*sequence, directory.lasting_children);
    }
    next = directories_.erase(next);
  }
  floors_.clear();
  named_blocks_.clear();
}

const SourceTrees::value_type* Survey::TreeOf(std::string_view path) const {
  for (;; path = ParentPath(path)) {
    if (const auto found = trees_.find(path); found != trees_.end()) return &*found;
    if (path == "/") return nullptr;
  }
}

bool Survey::IsFolder(std::string_view path) const {
  const std::string prefix = path == "/" ? "/" : std::string(path) + "/";
  const auto below = trees_.lower_bound(prefix);
  return below != trees_.end() && below->first.starts_with(prefix);
}

bool Survey::KeepsVersion(std::string_view path) const {
  const std::string_view name = BaseName(path);
  // `is_lost` at version 0 marks a new replica. A KeeperMap shows each row's version as a column.
  const bool row = BaseName(ParentPath(path)) == "data";
  if (!row && name != "metadata" && name != "columns" && name != "is_lost") return false;
  const SourceTrees::value_type* tree = TreeOf(path);
  if (tree == nullptr) return false;
  if (tree->second.kind == SourceTree::Kind::kStore) return row;
  return tree->second.kind == SourceTree::Kind::kTable &&
         (ParentPath(path) == tree->first ||
          (IsChildOfReplica(path) && ParentPath(GrandparentOf(path)) == tree->first));
}

}  // namespace zkch
