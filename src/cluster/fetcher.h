// Turns many small reads into few large batches.
#pragma once

#include <deque>
#include <functional>

#include "base/status.h"
#include "zkch/cluster/cluster.h"
#include "zkch/keeper/control.h"
#include "zkch/keeper/reader.h"

namespace zkch {

// Callbacks run inside Run and may ask for more, so a scan advances level by level across all
// tables at once. Reads happen in the order they were asked for, and so do listings.
//
// For an unreadable node neither callback is called: it becomes a gap.
class Fetcher {
 public:
  Fetcher(TreeReader& tree, Cluster& cluster, const Control& control)
      : tree_(tree), cluster_(cluster), control_(control) {}

  void Read(std::string path, std::function<void(Node&)> found, std::function<void()> absent = {});
  void List(std::string path, std::function<void(Names&)> found, std::function<void()> absent = {});

  // Lists `directory`, and reads each child.
  void ReadChildren(const std::string& directory,
                    const std::function<void(const std::string& name, Node&)>& found);

  // Returns when nothing is left to fetch, with the cluster's gaps sorted.
  absl::Status Run();
  bool idle() const { return reads_.empty() && listings_.empty(); }

  void AddGap(std::string path, std::string reason, bool may_hide_life = false);

  void AddUnreadable(const std::string& path, const absl::Status& error, bool may_hide_life);

  // Adds it to Cluster::large_nodes if it is one.
  void NoteSize(const std::string& path, uint64_t bytes, bool children) {
    if (bytes >= Cluster::kLargeNodeBytes) cluster_.large_nodes.push_back({path, bytes, children});
  }

  // For a walk beside the queued requests. CountNodes reports its progress.
  TreeReader& tree() const { return tree_; }
  absl::Status CountNodes(size_t nodes);

  // What was read of the node does not fit together, so its shape is not known.
  void AddChanged(std::string path) {
    AddGap(std::move(path), "it changed while it was read", /*may_hide_life=*/true);
  }

  // The parsed value, or nothing and a gap. A newer format is noted as not understood.
  template <typename T>
  std::optional<T> Parsed(const std::string& path, absl::StatusOr<T> value,
                          bool may_hide_life = false) {
    if (!value.ok()) {
      AddGap(path, "cannot be parsed: " + Message(value.status()), may_hide_life);
      return std::nullopt;
    }
    if constexpr (requires { value->not_understood; }) {
      if (!value->not_understood.empty()) {
        cluster_.not_understood.push_back({path, "has a newer format or an unknown field"});
      }
    }
    return *std::move(value);
  }

 private:
  template <typename T>
  struct Fetch {
    std::string path;
    std::function<void(T&)> found;
    std::function<void()> absent;
  };
  template <typename T>
  using Requests = std::deque<Fetch<T>>;

  template <typename T>
  absl::Status RunBatch(Requests<T>& requests,
                        std::vector<absl::StatusOr<T>> (TreeReader::*fetch)(Paths));

  TreeReader& tree_;
  Cluster& cluster_;
  const Control& control_;
  Requests<Node> reads_;
  Requests<Names> listings_;
  uint64_t nodes_ = 0;
};

}  // namespace zkch
