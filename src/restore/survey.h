// What one pass over a source shows: its tables, databases and queues, and the counters that a copy
// must have. Pure. It keeps a little for each directory and nothing for a leaf.
//
//   Survey survey(root, is_keeper);
//   for (each node, parents first) survey.Add(path, node);
//   survey.Finish();
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

#include "zkch/keeper/reader.h"
#include "zkch/model/part_name.h"

namespace zkch {

// Ephemeral nodes, and the trees of ZooKeeper and Keeper themselves, are never copied.
bool StaysOutOfCopy(std::string_view path, const Node& node);

// Whether this is the `metadata` of a table, and not that of a replica.
bool IsTableMetadataNode(std::string_view path, std::string_view value);

// A tree that is copied whole or not at all.
struct SourceTree {
  enum class Kind : uint8_t {
    kTable,
    kDatabase,
    kQueue,  // Of DDL tasks.
    kLocks,  // The zero-copy locks of one shared id.
    kStore,  // KeeperMap, S3Queue or Kafka offsets.
  };

  Kind kind = Kind::kTable;
  Names active_replicas;

  // Of a table.
  std::string shared_id;
  bool may_have_locks = false;  // It has parts, and the directories that zero-copy tables get.
  Names partitions_without_counter;
  std::optional<PartNameFormat> part_format;
};
using SourceTrees = std::map<std::string, SourceTree, std::less<>>;

struct SourceTask {
  uint64_t bytes = 0;  // Of the paths and values of all its nodes, with some overhead for each.
  int64_t owed = 0;    // Hosts that it lists, less the statuses that it has.
  bool readable = false;
};
using SourceTasks = std::map<std::string, SourceTask, std::less<>>;

class Survey {
 public:
  // `root` is that of a dump. Without `keeper`, the nodes may still show that they are Keeper's.
  explicit Survey(std::string root = "/", bool keeper = false)
      : root_(std::move(root)), keeper_(keeper) {}

  // Takes every node, those that stay out too. It does not use `num_children`.
  void Add(const std::string& path, const Node& node);
  // For a node whose value or children the source lacks. `reason` says why.
  void AddGap(const std::string& path, std::string reason);
  // For a subtree that a dump was told to leave out. It is a gap only inside a tree.
  void AddExcluded(const std::string& path) { excluded_.push_back(path); }
  void Finish();

  // The rest is for after Finish.

  const std::string& root() const { return root_; }
  bool keeper() const { return keeper_; }
  // Whether its counters must be derived. A Keeper's snapshot holds them.
  bool hides_counters() const { return keeper_ && !stored_counters_; }
  // Whether a ClickHouse server was connected when the source was made.
  bool live() const { return !active_.empty(); }
  const SourceTrees& trees() const { return trees_; }
  const SourceTasks& tasks() const { return tasks_; }  // Not the entries of a database's log.
  const std::map<std::string, std::string, std::less<>>& gaps() const { return gaps_; }
  const Names& excluded() const { return excluded_; }
  // Tables that lack nodes which every release creates, with the paths of those inside the table.
  // One that lacks its `metadata` is not among the trees.
  const std::map<std::string, std::set<std::string>>& incomplete() const { return incomplete_; }

  // The innermost tree at or above `path`, or null.
  const SourceTrees::value_type* TreeOf(std::string_view path) const;
  // Whether there is a tree below `path`.
  bool IsFolder(std::string_view path) const;

  // The number that the next sequential child of each node must get, where that matters. It is
  // never below the number of children. Where counters are hidden it may be an upper bound.
  const std::map<std::string, int64_t, std::less<>>& sequences() const { return sequences_; }
  // Whether ClickHouse reads the data version of this node.
  bool KeepsVersion(std::string_view path) const;

 private:
  struct Directory {
    std::optional<int64_t> stored_sequence;
    uint32_t cversion = 0;
    int32_t children = 0;
    int32_t lasting_children = 0;
    int64_t past_children = 0;    // The number after the highest in a child's name.
    uint16_t usual_children = 0;  // A bit for each name that tables or replicas have.
  };

  void CountChild(std::string_view path, const Node& node);
  void NoteShape(const std::string& path, const Node& node);
  void NoteNumbers(std::string_view path, const Node& node);
  void NoteNamedBlocks(std::string_view path, const Node& node);
  void NoteTask(const std::string& path, const Node& node);
  void Raise(std::string path, int64_t floor);
  void FinishTrees();
  void FindIncompleteTables();
  bool ShowsKeeperCounts() const;
  std::optional<int64_t> SequenceOf(const std::string& path, const Directory& directory) const;

  std::string root_;
  bool keeper_;
  bool stored_counters_ = false;
  SourceTrees trees_;
  SourceTasks tasks_;
  std::map<std::string, std::string, std::less<>> gaps_;
  Names excluded_;
  std::map<std::string, std::set<std::string>> incomplete_;
  std::map<std::string, int64_t, std::less<>> sequences_;

  // By name only, since a node may come before the one that shows what its tree is.
  std::unordered_map<std::string, Directory> directories_;
  std::map<std::string, int64_t> floors_;  // Of counters, from parts and pointers.
  // The same from logs, queues and mutations, which may name a partition that has been forgotten.
  std::unordered_map<std::string, int64_t> named_blocks_;
  std::map<std::string, std::string> shared_ids_;
  std::set<std::string, std::less<>> with_lock_directory_;
  std::set<std::string, std::less<>> with_json_metadata_;
  std::set<std::string, std::less<>> with_processing_;
  Names active_;
};

}  // namespace zkch
