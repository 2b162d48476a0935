// The record of a run: its plan, and every node as it was before the run touched it.
//
// JSON lines, in blocks. A block ends in a line with the checksum of its other lines, and is
// synced before any step that it describes is sent. So a tail without that line was never acted
// on, and is ignored. docs/file-formats.md lists the records.
#pragma once

#include <filesystem>
#include <map>
#include <set>

#include "base/file.h"
#include "zkch/keeper/walk.h"
#include "zkch/repair/plan.h"

namespace zkch {

// Listed in docs/file-formats.md. The first block holds the plan.
inline constexpr uint64_t kMaxJournalBytes = uint64_t{64} << 30;
inline constexpr size_t kMaxJournalBlockBytes = size_t{1} << 30;

struct SavedNode {
  Node node;
  std::optional<Acl> acl;  // If absent, it takes its parent's.
};
using SavedNodes = std::map<std::string, SavedNode, std::less<>>;

struct JournalContents {
  Plan plan;
  absl::Duration session_timeout;

  std::set<size_t> begun;  // Indexes of actions that may have changed something.
  std::set<size_t> done;
  std::map<size_t, SavedNodes> nodes;  // The first record of each node, if asked for.

  bool undo_begun = false;
  bool undo_done = false;
  // Nodes that an undo set out to create, with their czxid if it got to record that.
  std::map<std::string, std::optional<int64_t>> recreated;

  // Of a restore, whose tables and databases are in `recreated`.
  std::vector<uint64_t>
      created;  // Sorted digests of the nodes that it set out to create, if asked for.
  bool copy_checked = false;  // It has compared the copy, and may have opened tables.

  uint64_t valid_bytes = 0;
  bool ends_in_newline = true;
};

// The payload of ReadJournal's error for a file that ends inside its first block. Its run has not
// written to Keeper.
inline constexpr char kJournalNotBegun[] = "zkch/journal-not-begun";

// InvalidArgument, with the line, if the file is not a journal or is damaged before its tail.
absl::StatusOr<JournalContents> ReadJournal(const std::string& path, bool with_nodes);

// Where journals go unless they are given a path. It may not exist yet.
absl::StatusOr<std::filesystem::path> StateDirectory();

// Records are buffered until Sync. After a failed Sync every later one fails.
class Journal {
 public:
  // Creates nothing until the first Sync. An empty path stands for a new file in the state
  // directory.
  static absl::StatusOr<Journal> Prepare(std::string path, const Plan& plan,
                                         absl::Duration session_timeout);
  // Locks the journal against other runs, reads it, and cuts off a torn tail.
  static absl::StatusOr<Journal> Reopen(const std::string& path, bool with_nodes,
                                        JournalContents& contents);

  void AddNode(size_t action, const WalkedNode& item, const std::optional<Acl>& acl);
  void AddBegun(size_t action);
  void AddDone(size_t action);
  void AddUndo(bool done);
  void AddRecreated(const std::string& path, std::optional<int64_t> czxid);
  void AddCreated(const std::vector<uint64_t>& digests);
  void AddCopyChecked();

  absl::Status Sync();

  // Whether it has a record of the action, from this run or an earlier one.
  bool HasBegun(size_t action) const { return begun_.contains(action); }
  bool copy_checked() const { return copy_checked_; }

  // Empty until the file exists.
  std::string path() const { return file_ ? file_->path() : ""; }

 private:
  absl::Status Create();

  std::string wanted_path_;
  std::optional<File> file_;
  std::string pending_;
  std::optional<size_t> action_;
  std::set<size_t> begun_;
  bool copy_checked_ = false;
  absl::Status failure_;
};

}  // namespace zkch
