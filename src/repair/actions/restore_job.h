// What the stages of a restore share. restore_tree.cc has the algorithm.
#pragma once

#include "repair/action_kind.h"
#include "repair/restore_plan.h"

namespace zkch {

// The value of markers, and of the nodes that stand in for those which make a tree usable. It
// tells this run from others.
std::string RestoreMark(const Plan& plan);

// Stands in for a task that is too large for one transaction. It lists no host, so none runs it.
inline constexpr std::string_view kTaskStandIn = "version: 1\nquery: \nhosts: []\ninitiator: \n";

// What the journal holds for a node that the run creates and then sets.
inline uint64_t DigestAtAnyVersion(std::string_view path, std::string_view value) {
  return ~NodeDigest(path, value);
}

struct NewNode {
  std::string path;
  std::string value;
  Acl acl;
  int32_t version = 0;  // That it must end with.
  bool has_children = false;
};

// A table or database that the run creates. No server can use it until it is opened.
struct Gate {
  bool database = false;
  std::string marker;
  bool opened = false;
  NewNode last;               // A table's `metadata`, or a database's root.
  std::vector<NewNode> held;  // Each `host` of a table, or all of a database's `replicas`.
};

class RestoreJob {
 public:
  // What is done with a node of the source.
  enum class Role : uint8_t {
    kCreated,
    kStoodInFor,  // It is a gate's `last`, and holds the mark until then.
    kHeld,
    kInTask,
  };
  // `gate` is the innermost at or above the node, or null.
  using Visitor = std::function<absl::Status(NewNode& node, Role role, Gate* gate)>;

  RestoreJob(Runner& runner, const Plan& plan, SurveyedSource& source, RestoreSelection selection);

  // Reads the ACLs that nodes without their own inherit.
  absl::Status ReadOuterAcls();
  // Sets `opened`, and refuses if another tree has taken the place of a gate's.
  absl::Status ReadGates();
  // One pass over the nodes that the run creates, parents first.
  absl::Status ForEachNode(const Visitor& visit);
  // Before nodes with this ACL are created, refuses if it would shut this session out.
  absl::Status CheckAccess(const NewNode& node);

  bool Creates(std::string_view path) const;
  // Whether it is only created because something below it is. It may have any value, and others
  // may create it too.
  bool IsShared(std::string_view path) const;
  Gate* GateOf(std::string_view path);
  // Once the copy has been checked, all but closed trees may be in use, and is left alone.
  bool IsPending(const Gate* gate) const {
    return gate == nullptr ? !runner.journal().copy_checked() : !gate->opened;
  }

  Runner& runner;
  const Plan& plan;
  const Survey& survey;
  const std::string mark;
  std::map<std::string, Gate, std::less<>> gates;

 private:
  const Acl* OuterAcl(std::string_view path) const;
  Role RoleOf(std::string_view path, const SourceTrees::value_type* tree, const Gate* gate) const;

  SurveyedSource& source_;
  const RestoreSelection selection_;
  // By the paths of the actions, and of the absent nodes above them.
  std::map<std::string, Acl, std::less<>> roots_;
  std::map<std::string, Acl, std::less<>> parents_;
  std::set<std::string> checked_acls_;
};

// Reads nodes back and compares them with the source's.
class CopyCheck {
 public:
  explicit CopyCheck(RestoreJob& job) : job_(job) {}

  // With `gate`, the node is in that closed tree, which must hold nothing else.
  absl::Status Add(NewNode node, const Gate* gate);
  absl::Status Finish();

  uint64_t nodes() const { return nodes_; }
  // The first few, each as a path and a sentence.
  const std::vector<Gap>& differences() const { return differences_; }

 private:
  absl::Status CompareWaiting();
  void Compare(const NewNode& wanted, const Node& found, const Gate* gate);
  void Differ(std::string_view path, std::string how);

  RestoreJob& job_;
  std::vector<std::pair<NewNode, const Gate*>> waiting_;
  size_t bytes_ = 0;
  uint64_t nodes_ = 0;
  std::map<const Gate*, int64_t> unexplained_children_;
  std::vector<Gap> differences_;
};

// The DDL tasks, which must each be created whole, though a source does not give them so. It
// gathers as many at a time as fit in a bounded memory.
class TaskWindow {
 public:
  explicit TaskWindow(RestoreJob& job);

  bool empty() const { return tasks_.empty(); }
  // Forgets the nodes, for another pass.
  void Clear();
  void Offer(NewNode node);
  // One attempt.
  absl::Status Write();
  // Hands the nodes to `check`, and moves on to the next tasks.
  absl::Status Next(CopyCheck& check);

 private:
  void Gather();
  absl::Status WriteInPieces(const std::vector<NewNode>& nodes, bool exists);

  RestoreJob& job_;
  SourceTasks::const_iterator next_;
  std::map<std::string, std::vector<NewNode>, std::less<>> tasks_;
};

// One attempt at creating all that is not held back. With `look`, some of it may be there.
absl::Status FillClosed(RestoreJob& job, bool look, TaskWindow& tasks,
                        std::vector<std::pair<std::string, int32_t>>& versions);

// Undo.
absl::Status PlanRestoreUndo(UndoPlanner& planner, Restoration item);
absl::Status UndoRestore(Runner& runner, const JournalContents& journal, Restorations items);

}  // namespace zkch
