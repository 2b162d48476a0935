#include "cluster/streaming.h"

#include <algorithm>

#include "keeper/batches.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

constexpr size_t kStreamBatch = 8192;

// Whether the result holds a value. Fails if the server is lost.
template <typename T>
absl::StatusOr<bool> WasFound(Fetcher& fetcher, const std::string& path,
                              const absl::StatusOr<T>& result) {
  if (absl::IsUnavailable(result.status())) return result.status();
  if (result.ok()) {
    fetcher.NoteSize(path, PayloadBytes(*result), /*children=*/std::is_same_v<T, NameList>);
  } else if (!absl::IsNotFound(result.status())) {
    fetcher.AddUnreadable(path, result.status(), /*may_hide_life=*/true);
  }
  return result.ok();
}

class EntryStream {
 public:
  EntryStream(Fetcher& fetcher, const std::function<absl::Status(size_t, LogNode&)>& visit)
      : fetcher_(fetcher), visit_(visit) {}

  absl::Status Add(size_t directory, std::string path) {
    paths_.push_back(std::move(path));
    directories_.push_back(directory);
    return paths_.size() < kStreamBatch ? absl::OkStatus() : Flush();
  }

  absl::Status Flush() {
    for (size_t done = 0; done < paths_.size();) {
      const std::vector<absl::StatusOr<Node>> nodes =
          fetcher_.tree().ReadSome(Paths(paths_).subspan(done));
      for (const absl::StatusOr<Node>& node : nodes) {
        ZKCH_ASSIGN_OR_RETURN(const bool found, WasFound(fetcher_, paths_[done], node));
        if (found) ZKCH_RETURN_IF_ERROR(Visit(directories_[done], paths_[done], *node));
        ++done;
      }
      ZKCH_RETURN_IF_ERROR(fetcher_.CountNodes(nodes.size()));
    }
    paths_.clear();
    directories_.clear();
    return absl::OkStatus();
  }

 private:
  absl::Status Visit(size_t directory, const std::string& path, const Node& node) {
    // A newer ClickHouse writes its new field into every entry, and a few examples say as much.
    constexpr size_t kNewerFormatsNoted = 100;
    absl::StatusOr<LogEntry> entry = ParseLogEntry(node.data);
    if (!entry.ok() || (!entry->not_understood.empty() && ++newer_formats_ <= kNewerFormatsNoted))
      fetcher_.Parsed(path, entry);
    if (!entry.ok()) return absl::OkStatus();
    LogNode parsed{std::string(BaseName(path)), node.stat, *std::move(entry)};
    return visit_(directory, parsed);
  }

  Fetcher& fetcher_;
  const std::function<absl::Status(size_t, LogNode&)>& visit_;
  Names paths_;
  std::vector<size_t> directories_;  // Of each path.
  size_t newer_formats_ = 0;
};

}  // namespace

absl::Status ListEach(Fetcher& fetcher, const std::vector<SizedDirectory>& directories,
                      const std::function<absl::Status(size_t, NameList&)>& visit) {
  for (size_t done = 0; done < directories.size();) {
    Names paths;
    size_t names = 0;
    for (size_t i = done; i < directories.size(); ++i) {
      names += static_cast<size_t>(std::max(directories[i].children, 1));
      if (!paths.empty() && names > 8 * kStreamBatch) break;
      paths.push_back(directories[i].path);
    }
    std::vector<absl::StatusOr<NameList>> lists = fetcher.tree().ListPacked(paths);
    for (absl::StatusOr<NameList>& list : lists) {
      ZKCH_ASSIGN_OR_RETURN(const bool found, WasFound(fetcher, directories[done].path, list));
      if (found) ZKCH_RETURN_IF_ERROR(visit(done, *list));
      ++done;
    }
    ZKCH_RETURN_IF_ERROR(fetcher.CountNodes(lists.size()));
  }
  return absl::OkStatus();
}

absl::Status ForEachLogNode(Fetcher& fetcher, const std::vector<SizedDirectory>& directories,
                            const std::function<absl::Status(size_t, LogNode&)>& visit,
                            size_t newest) {
  EntryStream stream(fetcher, visit);
  const auto read_children = [&](size_t directory, const NameList& names) {
    for (size_t i = names.size() - std::min(newest, names.size()); i < names.size(); ++i)
      ZKCH_RETURN_IF_ERROR(stream.Add(directory, ChildPath(directories[directory].path, names[i])));
    return absl::OkStatus();
  };
  ZKCH_RETURN_IF_ERROR(ListEach(fetcher, directories, read_children));
  return stream.Flush();
}

SizedDirectory LogDirectory(const Table& table) {
  return {ChildPath(table.path, "log"), table.log_stat ? table.log_stat->num_children : 0};
}

SizedDirectory QueueDirectory(const Replica& replica) {
  return {ChildPath(replica.path, "queue"), replica.queue_size()};
}

}  // namespace zkch
