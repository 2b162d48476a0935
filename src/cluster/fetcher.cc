#include "cluster/fetcher.h"

#include <algorithm>

#include "keeper/batches.h"

namespace zkch {
namespace {

constexpr size_t kReadsAtOnce = 8192;
constexpr size_t kListingsAtOnce = 2048;

// A gap has the path already.
std::string ReasonFor(const std::string& path, const absl::Status& error) {
  std::string message = Message(error);
  if (!absl::IsPermissionDenied(error)) return message;
  const std::string start = "no permission to read " + path;
  return "no permission to read it" +
         (message.starts_with(start) ? message.substr(start.size()) : "");
}

}  // namespace

void Fetcher::Read(std::string path, std::function<void(Node&)> found,
                   std::function<void()> absent) {
  reads_.push_back({std::move(path), std::move(found), std::move(absent)});
}

void Fetcher::List(std::string path, std::function<void(Names&)> found,
                   std::function<void()> absent) {
  listings_.push_back({std::move(path), std::move(found), std::move(absent)});
}

void Fetcher::ReadChildren(const std::string& directory,
                           const std::function<void(const std::string& name, Node&)>& found) {
  List(directory, [this, directory, found](const Names& names) {
    const auto shared = std::make_shared<std::decay_t<decltype(found)>>(found);
    for (const std::string& name : names) {
      Read(ChildPath(directory, name), [name, shared](Node& node) { (*shared)(name, node); });
    }
  });
}

void Fetcher::AddGap(std::string path, std::string reason, bool may_hide_life) {
  cluster_.gaps.push_back({std::move(path), std::move(reason), may_hide_life});
}

void Fetcher::AddUnreadable(const std::string& path, const absl::Status& error,
                            bool may_hide_life) {
  AddGap(path, ReasonFor(path, error), may_hide_life);
}

absl::Status Fetcher::CountNodes(size_t nodes) {
  nodes_ += nodes;
  return control_.Checkpoint("scanning", nodes_);
}

template <typename T>
absl::Status Fetcher::RunBatch(Requests<T>& requests,
                               std::vector<absl::StatusOr<T>> (TreeReader::*fetch)(Paths)) {
  Names paths(
      std::min<size_t>(requests.size(), std::is_same_v<T, Node> ? kReadsAtOnce : kListingsAtOnce));
  if (paths.empty()) return absl::OkStatus();
  for (size_t i = 0; i < paths.size(); ++i) paths[i] = std::move(requests[i].path);
  std::vector<absl::StatusOr<T>> results = (tree_.*fetch)(paths);
  for (size_t i = results.size(); i < paths.size(); ++i) requests[i].path = std::move(paths[i]);
  for (size_t i = 0; i < results.size(); ++i) {
    const Fetch<T> request = std::move(requests.front());
    requests.pop_front();
    const absl::Status& status = results[i].status();
    if (status.ok()) {
      NoteSize(paths[i], PayloadBytes(*results[i]), /*children=*/std::is_same_v<T, Names>);
      request.found(*results[i]);
    } else if (absl::IsUnavailable(status)) {
      return status;
    } else if (absl::IsNotFound(status)) {
      if (request.absent) request.absent();
    } else {
      AddUnreadable(paths[i], status, /*may_hide_life=*/true);
    }
  }
  return CountNodes(results.size());
}

absl::Status Fetcher::Run() {
  while (!reads_.empty() || !listings_.empty()) {
    ZKCH_RETURN_IF_ERROR(RunBatch(reads_, &TreeReader::ReadSome));
    // Each listing may ask for dozens of reads, which would pile up for all tables at once.
    if (reads_.size() >= kReadsAtOnce) continue;
    ZKCH_RETURN_IF_ERROR(RunBatch(listings_, &TreeReader::ListSome));
  }
  for (std::vector<Gap>* gaps : {&cluster_.gaps, &cluster_.not_understood}) {
    std::ranges::stable_sort(*gaps, {}, &Gap::path);
    gaps->erase(std::ranges::unique(*gaps, {}, &Gap::path).begin(), gaps->end());
  }
  return absl::OkStatus();
}

}  // namespace zkch
