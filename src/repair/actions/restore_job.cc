#include "repair/actions/restore_job.h"

#include <algorithm>

#include "base/status.h"
#include "cluster/shapes.h"
#include "zkch/keeper/path.h"

namespace zkch {

std::string RestoreMark(const Plan& plan) {
  return fmt::format(
      "zkch is restoring this (run {}). If that run has stopped, give its journal to zkch resume "
      "or zkch undo.",
      plan.created_ms);
}

RestoreJob::RestoreJob(Runner& runner, const Plan& plan, SurveyedSource& source,
                       RestoreSelection selection)
    : runner(runner),
      plan(plan),
      survey(source.survey),
      mark(RestoreMark(plan)),
      source_(source),
      selection_(std::move(selection)) {
  for (const Action& action : plan.actions) {
    roots_[action.path];
    for (const std::string& parent : action.nodes) parents_[parent];
  }
  for (const auto& [path, tree] : survey.trees()) {
    const bool database = tree.kind == SourceTree::Kind::kDatabase;
    if ((database || tree.kind == SourceTree::Kind::kTable) && Creates(path)) {
      gates[path] = {database, ChildPath(path, kRestoreMarker)};
    }
  }
}

absl::Status RestoreJob::ReadOuterAcls() {
  Names existing;
  for (const Action& action : plan.actions) {
    existing.emplace_back(ParentPath(action.nodes.empty() ? action.path : action.nodes.front()));
  }
  const std::vector<absl::StatusOr<Acl>> acls = runner.tree().ReadAcl(existing);
  for (size_t i = 0; i < acls.size(); ++i) {
    if (absl::IsNotFound(acls[i].status())) {
      return runner.Refuse(refusal::kTreeChanged, existing[i],
                           "It has been removed since the plan was made.");
    }
    ZKCH_RETURN_IF_ERROR(acls[i].status());
    roots_[plan.actions[i].path] = *acls[i];
    for (const std::string& parent : plan.actions[i].nodes) parents_[parent] = *acls[i];
  }
  return absl::OkStatus();
}

absl::Status RestoreJob::ReadGates() {
  Names paths;
  for (const auto& [root, gate] : gates) paths.insert(paths.end(), {root, gate.marker});
  const std::vector<absl::StatusOr<Node>> nodes = runner.tree().Read(paths);
  auto node = nodes.begin();
  for (auto& [root, gate] : gates) {
    const absl::StatusOr<Node>& found = *node++;
    const absl::StatusOr<Node>& marker = *node++;
    if (!absl::IsNotFound(found.status())) ZKCH_RETURN_IF_ERROR(found.status());
    if (!absl::IsNotFound(marker.status())) ZKCH_RETURN_IF_ERROR(marker.status());
    const bool closed = marker.ok() && marker->data == mark;
    gate.opened = !closed && runner.journal().copy_checked();
    if (closed || gate.opened || !found.ok()) continue;
    return runner.Refuse(refusal::kCreatedAnew, root,
                         "Something else has created it since the restore was planned.");
  }
  return absl::OkStatus();
}

const Acl* RestoreJob::OuterAcl(std::string_view path) const {
  if (const auto parent = parents_.find(path); parent != parents_.end()) return &parent->second;
  if (!selection_.Includes(path)) return nullptr;
  for (; path != "/"; path = ParentPath(path)) {
    if (const auto root = roots_.find(path); root != roots_.end()) return &root->second;
  }
  return nullptr;
}

bool RestoreJob::Creates(std::string_view path) const { return OuterAcl(path) != nullptr; }

bool RestoreJob::IsShared(std::string_view path) const { return parents_.contains(path); }

Gate* RestoreJob::GateOf(std::string_view path) {
  for (; path != "/"; path = ParentPath(path)) {
    if (const auto gate = gates.find(path); gate != gates.end()) return &gate->second;
  }
  return nullptr;
}

RestoreJob::Role RestoreJob::RoleOf(std::string_view path, const SourceTrees::value_type* tree,
                                    const Gate* gate) const {
  if (tree == nullptr) return Role::kCreated;
  const std::string_view inside = path.substr(tree->first.size());
  if (tree->second.kind == SourceTree::Kind::kQueue) {
    const std::string_view child = path.substr(0, path.find('/', tree->first.size() + 1));
    return survey.tasks().contains(child) ? Role::kInTask : Role::kCreated;
  }
  if (gate == nullptr || ParentPath(gate->marker) != tree->first) return Role::kCreated;
  if (gate->database) {
    if (inside.empty()) return Role::kStoodInFor;
    return IsAtOrUnder(inside, "/replicas") ? Role::kHeld : Role::kCreated;
  }
  if (inside == "/metadata") return Role::kStoodInFor;
  const bool host = inside.ends_with("/host") && ParentPath(ParentPath(inside)) == "/replicas";
  return host ? Role::kHeld : Role::kCreated;
}

absl::Status RestoreJob::ForEachNode(const Visitor& visit) {
  // A dump lacks the nodes above its root.
  for (const auto& [path, acl] : parents_) {
    if (IsAtOrUnder(path, survey.root())) continue;
    NewNode node{path, "", acl, 0, true};
    ZKCH_RETURN_IF_ERROR(visit(node, Role::kCreated, nullptr));
  }
  const auto take = [&](SourceNode& item) {
    const Acl* outer = StaysOutOfCopy(item.path, item.node) ? nullptr : OuterAcl(item.path);
    if (outer == nullptr) return absl::OkStatus();
    const NodeStat& stat = item.node.stat;
    const bool versioned = stat.version > 0 && survey.KeepsVersion(item.path);
    NewNode node{std::move(item.path), std::move(item.node.data), std::move(item.acl.entries),
                 versioned ? stat.version : 0, stat.num_children > 0};
    if (!item.acl.known()) node.acl = *outer;
    const SourceTrees::value_type* tree = survey.TreeOf(node.path);
    Gate* gate = tree == nullptr ? nullptr : GateOf(tree->first);
    return visit(node, RoleOf(node.path, tree, gate), gate);
  };
  Control silent = runner.control();
  silent.on_progress = nullptr;
  return source_.nodes->ForEach({}, take, silent);
}

// A node whose ACL shuts this session out could be neither filled nor removed again.
absl::Status RestoreJob::CheckAccess(const NewNode& node) {
  constexpr int32_t kAllPermissions = 31;
  const auto open = [](const AclEntry& entry) {
    return entry.scheme == "world" && entry.permissions == kAllPermissions;
  };
  if (node.acl.empty() || std::ranges::any_of(node.acl, open)) return absl::OkStatus();
  std::string key = fmt::format("{} {}", node.has_children, node.version > 0);
  for (const AclEntry& entry : node.acl)
    key += fmt::format(" {} {}:{}", entry.permissions, entry.scheme, entry.id);
  if (checked_acls_.contains(key)) return absl::OkStatus();

  const Action& first = plan.actions.front();
  std::string_view place = ParentPath(first.nodes.empty() ? first.path : first.nodes.front());
  if (const auto* tree = survey.TreeOf(place)) place = ParentPath(tree->first);
  const std::string probe = ChildPath(place, kRestoreMarker);
  Transaction trial;
  trial.Create(probe, "", node.acl).Check(probe, kAnyVersion);
  if (node.has_children) trial.CheckAbsent(probe + "/child");
  if (node.version > 0) trial.Set(probe, "", kAnyVersion);
  const absl::Status status = runner.Commit(trial.Remove(probe, kAnyVersion));
  if (status.ok()) checked_acls_.insert(std::move(key));
  if (!absl::IsPermissionDenied(status)) return status;
  return runner.Refuse(refusal::kAclDenies, node.path,
                       FormatMessage("Its ACL, or that of {}, shuts zkch out. Give ClickHouse's "
                                     "identity with --identity-file.",
                                     place));
}

}  // namespace zkch
