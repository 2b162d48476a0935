// Restores DDL tasks. A worker runs a task that lists it and lacks its status, so a task never
// appears without its statuses.
#include "repair/actions/restore_job.h"
#include "zkch/keeper/path.h"

namespace zkch {

TaskWindow::TaskWindow(RestoreJob& job) : job_(job), next_(job.survey.tasks().begin()) { Gather(); }

void TaskWindow::Gather() {
  constexpr uint64_t kWindowBytes = uint64_t{32} << 20;
  tasks_.clear();
  for (uint64_t bytes = 0; next_ != job_.survey.tasks().end() && bytes < kWindowBytes; ++next_) {
    if (!job_.Creates(next_->first)) continue;
    tasks_[next_->first];
    bytes += next_->second.bytes;
  }
}

void TaskWindow::Clear() {
  for (auto& [path, nodes] : tasks_) nodes.clear();
}

void TaskWindow::Offer(NewNode node) {
  for (std::string_view path = node.path; path != "/"; path = ParentPath(path)) {
    const auto task = tasks_.find(path);
    if (task == tasks_.end()) continue;
    task->second.push_back(std::move(node));
    return;
  }
}

absl::Status TaskWindow::Write() {
  Runner& runner = job_.runner;
  Names roots;
  std::vector<uint64_t> digests;
  for (const auto& [root, nodes] : tasks_) {
    roots.push_back(root);
    for (const NewNode& node : nodes) {
      ZKCH_RETURN_IF_ERROR(job_.CheckAccess(node));
      digests.push_back(NodeDigest(node.path, node.value));
    }
  }
  runner.journal().AddCreated(digests);
  const std::vector<absl::StatusOr<Node>> present = runner.tree().Read(roots);
  Batch batch(runner);
  auto found = present.begin();
  for (const auto& [root, nodes] : tasks_) {
    const absl::StatusOr<Node>& now = *found++;
    if (!absl::IsNotFound(now.status())) ZKCH_RETURN_IF_ERROR(now.status());
    if (now.ok() && now->data == nodes.front().value) continue;
    if (now.ok() && now->data != kTaskStandIn) {
      return runner.Refuse(refusal::kCreatedAnew, root,
                           "A server has put another task at this number.");
    }
    Transaction whole;
    for (const NewNode& node : nodes) whole.Create(node.path, node.value, node.acl);
    if (!now.ok() && (runner.Fits(whole) || nodes.size() == 1)) {
      ZKCH_RETURN_IF_ERROR(batch.Add(std::move(whole), nodes.size()));
      continue;
    }
    // Workers expect tasks in the order of their numbers.
    ZKCH_RETURN_IF_ERROR(batch.Commit());
    ZKCH_RETURN_IF_ERROR(WriteInPieces(nodes, now.ok()));
  }
  return batch.Commit();
}

absl::Status TaskWindow::WriteInPieces(const std::vector<NewNode>& nodes, bool exists) {
  Runner& runner = job_.runner;
  const NewNode& task = nodes.front();
  runner.journal().AddCreated({DigestAtAnyVersion(task.path, task.value)});
  if (!exists) {
    ZKCH_RETURN_IF_ERROR(
        runner.Commit(Transaction().Create(task.path, std::string(kTaskStandIn), task.acl), 1));
  }
  Names paths;
  for (const NewNode& node : nodes) paths.push_back(node.path);
  const std::vector<absl::StatusOr<Node>> present = runner.tree().Read(paths);
  std::vector<Operation> creations;
  for (size_t i = 1; i < nodes.size(); ++i) {
    if (present[i].ok()) continue;
    if (!absl::IsNotFound(present[i].status())) return present[i].status();
    creations.push_back({Operation::Type::kCreate, paths[i], 0, nodes[i].value, nodes[i].acl});
  }
  ZKCH_RETURN_IF_ERROR(CommitAll(runner, {}, std::move(creations)));
  return runner.Commit(Transaction().Set(task.path, task.value, 0));
}

absl::Status TaskWindow::Next(CopyCheck& check) {
  for (auto& [root, nodes] : tasks_) {
    for (NewNode& node : nodes) ZKCH_RETURN_IF_ERROR(check.Add(std::move(node), nullptr));
  }
  Gather();
  return absl::OkStatus();
}

}  // namespace zkch
