// The exact comparison that a restore ends with.
#include "repair/actions/restore_job.h"
#include "zkch/keeper/path.h"

namespace zkch {

absl::Status CopyCheck::Add(NewNode node, const Gate* gate) {
  constexpr size_t kNodesAtOnce = 8192;
  constexpr size_t kBytesAtOnce = size_t{8} << 20;
  bytes_ += node.value.size();
  waiting_.emplace_back(std::move(node), gate);
  if (waiting_.size() < kNodesAtOnce && bytes_ < kBytesAtOnce) return absl::OkStatus();
  return CompareWaiting();
}

absl::Status CopyCheck::Finish() {
  ZKCH_RETURN_IF_ERROR(CompareWaiting());
  for (const auto& [gate, children] : unexplained_children_) {
    // One of them is the marker.
    if (children > 1) Differ(ParentPath(gate->marker), "It holds nodes that the source lacks.");
  }
  unexplained_children_.clear();
  return absl::OkStatus();
}

absl::Status CopyCheck::CompareWaiting() {
  Names paths;
  for (const auto& [node, gate] : waiting_) paths.push_back(node.path);
  const std::vector<absl::StatusOr<Node>> found = job_.runner.tree().Read(paths);
  for (size_t i = 0; i < paths.size(); ++i) {
    if (absl::IsNotFound(found[i].status())) {
      Differ(paths[i], "It is missing.");
      continue;
    }
    ZKCH_RETURN_IF_ERROR(found[i].status());
    Compare(waiting_[i].first, *found[i], waiting_[i].second);
  }
  nodes_ += waiting_.size();
  waiting_.clear();
  bytes_ = 0;
  return job_.runner.control().Checkpoint("comparing", nodes_);
}

void CopyCheck::Compare(const NewNode& wanted, const Node& found, const Gate* gate) {
  const std::string& path = wanted.path;
  if (job_.IsShared(path)) return;
  if (found.data != wanted.value) Differ(path, "Its value is not the source's.");
  if (found.stat.version != wanted.version && job_.survey.KeepsVersion(path)) {
    Differ(path, fmt::format("Its version is {}, not {}.", found.stat.version, wanted.version));
  }
  const auto sequence = job_.survey.sequences().find(path);
  if (sequence != job_.survey.sequences().end()) {
    // Outside a closed tree, others may draw numbers.
    const int64_t next = found.stat.next_sequence();
    if (next < sequence->second || (next > sequence->second && gate != nullptr)) {
      Differ(path, fmt::format("Its counter is {}, not {}.", next, sequence->second));
    }
  }
  if (gate == nullptr) return;
  unexplained_children_[gate] += found.stat.num_children;
  const Gate* around = ParentPath(gate->marker) == path ? job_.GateOf(ParentPath(path)) : gate;
  if (around != nullptr) --unexplained_children_[around];
}

void CopyCheck::Differ(std::string_view path, std::string how) {
  constexpr size_t kMaxDifferences = 20;
  if (differences_.size() < kMaxDifferences)
    differences_.push_back({std::string(path), std::move(how)});
}

}  // namespace zkch
