// Decides what an undo puts back. Only reads.
#pragma once

#include "repair/counters.h"
#include "repair/restore.h"

namespace zkch {

struct UndoWork {
  Plan plan;
  std::vector<Restoration>
      items;          // In the order in which they come back. They point into the journal.
  bool whole = true;  // The scope leaves nothing out.
};

// Asks each action's kind, last action first. The rest is for those kinds to call.
class UndoPlanner {
 public:
  // InvalidArgument if a path of the scope is malformed or names nothing in the journal.
  static absl::StatusOr<UndoWork> Prepare(TreeReader& tree, const std::string& journal_path,
                                          JournalContents& journal, UndoScope scope);

  TreeReader& tree() { return reads_; }
  const JournalContents& journal() const { return journal_; }
  bool InScope(std::string_view path) const;
  bool Excludes(std::string_view path) const;
  // For a kind that takes only a part of an action, because of the scope.
  void NoteLeftOut() { work_.whole = false; }

  // The replicas of this table or database that the run has begun to remove.
  std::vector<Restoration> ReplicasOf(const std::string& owner) const;

  // Returns the plan's line, for details.
  Action& Accept(Restoration item, std::string summary);
  Action& AcceptNodes(Restoration item, std::string_view what);
  bool IsAccepted(const std::string& path) const { return accepted_.contains(path); }
  void Note(std::string note) { work_.plan.notes.push_back(std::move(note)); }
  void Skip(std::string_view code, std::string_view path, std::string reason);
  void Refuse(const Restoration& item, Refusal refusal);

  // Whether a removed subtree is to come back. False if it was never removed or is back already,
  // and, with a refusal, if it cannot. `marker` is the child that is removed first and restored
  // last, and so shows whether it is whole; or null if there is none.
  absl::StatusOr<bool> IsRestorable(const Restoration& item, const char* marker);

  // Accepts it, unless a counter is past what a server holds. `instead` is a sentence on what else
  // may help.
  absl::Status AcceptWithCounters(Restoration item, std::string_view what,
                                  const std::vector<Counter>& counters, std::string_view instead);

 private:
  UndoPlanner(TreeReader& tree, JournalContents& journal, UndoScope scope);

  absl::Status CheckScope();
  absl::Status Run();
  absl::StatusOr<bool> HasOwner(const Restoration& item);
  absl::StatusOr<bool> IsComplete(const Restoration& item);
  absl::Status ListUnrecorded();
  void SuggestTheRest(const std::string& journal_path);

  ReadAhead reads_;
  JournalContents& journal_;
  UndoScope scope_;
  const bool exact_counters_;
  UndoWork work_;
  std::multimap<std::string, size_t> begun_replicas_;  // Indexes of actions, by their owner's path.
  std::map<std::string, size_t> accepted_;             // Indexes of items, by path.
  PathSet refused_;  // Tables, databases and other roots that cannot come back whole.
};

}  // namespace zkch
