// Lays a source against the tree that it is to go into. Folders that both have are shared; a table,
// a database or a queue with tasks never is.
#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "cluster/shapes.h"
#include "repair/counters.h"
#include "repair/restore_plan.h"
#include "repair/targets.h"
#include "zkch/keeper/path.h"
#include "zkch/model/database.h"
#include "zkch/model/duration.h"

namespace zkch {
namespace {

// What one action creates.
struct RestoreTally {
  uint64_t nodes = 0;
  int64_t steps = 0;
  uint64_t tables = 0;
  uint64_t databases = 0;
  uint64_t tasks = 0;
  Names details;
  PathSet lock_owners;
};

std::string RestoreSummary(const RestoreTally& tally) {
  Names parts;
  if (tally.tables > 0) parts.push_back(Count(tally.tables, "table"));
  if (tally.databases > 0) parts.push_back(Count(tally.databases, "Replicated database"));
  if (tally.tasks > 0) parts.push_back(Count(tally.tasks, "DDL task"));
  if (!tally.lock_owners.empty()) parts.emplace_back("zero-copy locks");
  return fmt::format("Create {}{}{}.", Count(tally.nodes, "node"), parts.empty() ? "" : ": ",
                     Join(parts));
}

class Placer {
 public:
  Placer(TreeReader& tree, PreparedRestore& restore)
      : tree_(tree),
        source_(*restore.source->nodes),
        survey_(restore.source->survey),
        selection_(restore.selection),
        plan_(restore.plan) {}

  absl::Status Run(const Control& control) {
    constexpr size_t kNodesAtOnce = 4096;
    constexpr size_t kBytesAtOnce = size_t{8} << 20;
    const std::string& root = survey_.root();
    for (size_t end = root.find('/', 1); end != std::string::npos; end = root.find('/', end + 1)) {
      waiting_.push_back({root.substr(0, end)});
    }
    size_t bytes = 0;
    const auto visit = [&](SourceNode& item) {
      if (item.path == "/" || !selection_.Takes(item.path, item.node) || IsSettled(item)) {
        return absl::OkStatus();
      }
      bytes += waiting_.emplace_back(std::move(item)).node.data.size();
      if (waiting_.size() < kNodesAtOnce && bytes < kBytesAtOnce) return absl::OkStatus();
      bytes = 0;
      return PlaceWaiting();
    };
    ZKCH_RETURN_IF_ERROR(source_.ForEach({}, visit, control));
    ZKCH_RETURN_IF_ERROR(PlaceWaiting());
    AddActions();
    ZKCH_RETURN_IF_ERROR(RefuseHalfRestored());
    return RefuseInsideOtherTrees();
  }

 private:
  // Whether a node above it has decided for it. Counts it if so.
  bool IsSettled(const SourceNode& item) {
    for (std::string_view path = item.path; path != "/"; path = ParentPath(path)) {
      if (refused_.contains(path)) return true;
      const auto created = created_.find(path);
      if (created == created_.end()) continue;
      Tally(item, created->second);
      return true;
    }
    return false;
  }

  void Tally(const SourceNode& item, RestoreTally& tally) {
    using enum SourceTree::Kind;
    const NodeStat& stat = item.node.stat;
    ++tally.nodes;
    without_acls_ |= !item.unreadable && item.acl.state == NodeAcl::State::kNotRecorded;
    if (const auto next = survey_.sequences().find(item.path); next != survey_.sequences().end()) {
      tally.steps += std::max<int64_t>(next->second - stat.num_children, 0);
    }
    if (stat.version > 0 && survey_.KeepsVersion(item.path)) tally.steps += stat.version;
    if (survey_.tasks().contains(item.path)) ++tally.tasks;
    const auto tree = survey_.trees().find(item.path);
    if (tree == survey_.trees().end()) return;
    if (tree->second.kind == kTable) {
      ++tally.tables;
      tally.details.push_back("Table " + item.path);
    } else if (tree->second.kind == kDatabase) {
      ++tally.databases;
      tally.details.push_back("Database " + item.path);
    }
    NoteLockOwners(item.path, tally);
  }

  void NoteLockOwners(std::string_view locks, RestoreTally& tally) const {
    const auto owners = selection_.lock_owners().find(locks);
    if (owners == selection_.lock_owners().end()) return;
    tally.lock_owners.insert(owners->second.begin(), owners->second.end());
  }

  absl::Status PlaceWaiting() {
    Names paths;
    for (const SourceNode& item : waiting_) paths.push_back(item.path);
    const std::vector<absl::StatusOr<Node>> present = tree_.Read(paths);
    for (size_t i = 0; i < paths.size(); ++i) {
      const SourceNode& item = waiting_[i];
      if (IsSettled(item)) continue;
      if (present[i].ok()) {
        if (selection_.Includes(item.path)) JudgePresent(item, *present[i]);
      } else if (absl::IsPermissionDenied(present[i].status())) {
        plan_.blockers.push_back({item.path, Message(present[i].status())});
        refused_.insert(item.path);
      } else if (!absl::IsNotFound(present[i].status())) {
        return present[i].status();
      } else if (!selection_.Includes(item.path)) {
        absent_above_.insert(item.path);
      } else {
        RestoreTally& tally = created_[item.path];
        Tally(item, tally);
        if (const auto* tree = survey_.TreeOf(item.path)) NoteLockOwners(tree->first, tally);
      }
    }
    waiting_.clear();
    return absl::OkStatus();
  }

  void JudgePresent(const SourceNode& item, const Node& present) {
    using enum SourceTree::Kind;
    const SourceTrees::value_type* tree = survey_.TreeOf(item.path);
    std::string_view obstacle;
    if (tree == nullptr || tree->first != item.path) {
      // A part's node among the locks lists files, and its holders keep that up to date.
      const bool lock = tree != nullptr && tree->second.kind == kLocks;
      if (!lock && present.data != item.node.data) obstacle = "It exists, with another value.";
    } else if (tree->second.kind == kQueue) {
      if (present.stat.num_children > 0 && item.node.stat.num_children > 0)
        obstacle = "A DDL queue with tasks is there, and two queues cannot be merged.";
    } else if (tree->second.kind != kLocks) {
      obstacle = "It exists, and a restore never writes into an existing table or database.";
    }
    if (obstacle.empty()) return;
    refused_.insert(item.path);
    plan_.refusals.push_back(MakeRefusal(
        refusal::kNodeExists, item.path,
        FormatMessage("{} To restore the rest: --exclude {}", obstacle, ShellQuote(item.path))));
  }

  void AddActions() {
    uint64_t nodes = 0;
    int64_t steps = 0;
    for (auto& [path, tally] : created_) {
      nodes += tally.nodes;
      steps += tally.steps;
      Action action{Action::Type::kRestoreTree, path};
      for (std::string_view above = ParentPath(path); absent_above_.contains(above);
           above = ParentPath(above)) {
        action.nodes.emplace(action.nodes.begin(), above);
      }
      for (const std::string& table : tally.lock_owners) {
        if (!IsAtOrUnder(table, path)) action.tables.push_back(table);
      }
      action.summary = RestoreSummary(tally);
      if (!survey_.trees().contains(path)) action.details = std::move(tally.details);
      std::ranges::sort(action.details);
      plan_.actions.push_back(std::move(action));
    }
    if (plan_.actions.empty()) return;
    if (without_acls_) {
      plan_.notes.emplace_back(
          "The source does not record ACLs, so each node gets that of the existing node above it.");
    }
    const absl::Duration time = CounterTime(static_cast<int64_t>(nodes) + steps);
    plan_.notes.push_back(fmt::format(
        "It creates {} and advances counters by {}. Estimated time: {}, at {} changes a second.{}",
        Count(nodes, "node"), Count(static_cast<uint64_t>(steps), "step"), FormatAge(time),
        kStepsPerSecond,
        CounterTime(steps) > absl::Minutes(30) ? " --data-dir needs no steps." : ""));
    plan_.notes.emplace_back("Undo removes it all again, but only until a server has written.");
  }

  // Whoever types the command again after a kill needs to hear of the journal.
  absl::Status RefuseHalfRestored() {
    Names markers;
    for (const Refusal& refusal : plan_.refusals)
      markers.push_back(ChildPath(refusal.path, kRestoreMarker));
    const std::vector<absl::StatusOr<Node>> nodes = tree_.Read(markers);
    for (size_t i = 0; i < markers.size(); ++i) {
      if (absl::IsUnavailable(nodes[i].status())) return nodes[i].status();
      Refusal& refusal = plan_.refusals[i];
      if (!nodes[i].ok() || refusal.code != refusal::kNodeExists) continue;
      refusal = MakeRefusal(refusal::kHalfRestored, refusal.path,
                            "An earlier restore has not finished it. Give that run's journal to "
                            "zkch resume or zkch undo.");
    }
    return absl::OkStatus();
  }

  // A table would obey old nodes that are put among its own.
  absl::Status RefuseInsideOtherTrees() {
    PathSet above;
    for (const auto& [root, tally] : created_) {
      for (std::string_view path = ParentPath(root); path != "/"; path = ParentPath(path)) {
        if (!survey_.trees().contains(path)) above.emplace(path);
      }
    }
    Names paths;
    for (const std::string& path : above) paths.insert(paths.end(), {path, path + "/metadata"});
    const std::vector<absl::StatusOr<Node>> nodes = tree_.Read(paths);
    for (size_t i = 0; i < paths.size(); ++i) {
      if (absl::IsUnavailable(nodes[i].status())) return nodes[i].status();
      if (!nodes[i].ok()) continue;
      if (!IsTableMetadataNode(paths[i], nodes[i]->data) &&
          !nodes[i]->data.starts_with(kDatabaseMark)) {
        continue;
      }
      plan_.refusals.push_back(
          MakeRefusal(refusal::kNodeExists, paths[i - i % 2],
                      "A table or database is there, and the source's nodes would go into it."));
    }
    return absl::OkStatus();
  }

  TreeReader& tree_;
  TreeSource& source_;
  const Survey& survey_;
  const RestoreSelection& selection_;
  Plan& plan_;

  std::vector<SourceNode> waiting_;
  std::map<std::string, RestoreTally, std::less<>> created_;
  PathSet refused_;
  PathSet absent_above_;
  bool without_acls_ = false;
};

}  // namespace

absl::Status PlaceRestore(TreeReader& tree, PreparedRestore& restore, const Control& control) {
  return Placer(tree, restore).Run(control);
}

}  // namespace zkch
