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
// A callback is not called for an absent node, nor for an unreadable one, which becomes a gap.
class Fetcher {
 public:
  Fetcher(TreeReader& tree, Cluster& cluster, const Control& control)
      : tree_(tree), cluster_(cluster), control_(control) {}

  void Read(std::string path, std::function<void(Node&)> found);
  void List(std::string path, std::function<void(Names&)> found);

  // Returns when nothing is left to fetch, with the cluster's gaps sorted.
  absl::Status Run();

  void AddGap(std::string path, std::string reason, bool may_hide_life = false);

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
  using Requests = std::deque<std::pair<std::string, std::function<void(T&)>>>;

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
