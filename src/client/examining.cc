#include "client/examining.h"

#include <algorithm>

#include "base/status.h"
#include "check/doctor_stages.h"
#include "check/queue_sample.h"
#include "cluster/streaming.h"

namespace zkch {
namespace {

using TableGroup = absl::Span<Table>;

// About what its details take in memory, by the counts that the scan has.
uint64_t DetailBytes(const Table& table) {
  constexpr uint64_t kBytesPerName = 64;
  constexpr uint64_t kBytesPerEntry = 1000;
  const auto count = [](int32_t children) { return static_cast<uint64_t>(std::max(children, 0)); };
  uint64_t bytes = kBytesPerEntry * count(LogDirectory(table).children);
  for (const Replica& replica : table.replicas) {
    bytes += kBytesPerName * count(replica.part_count());
    bytes += kBytesPerEntry * count(replica.queue_size());
  }
  return bytes;
}

TableGroup NextGroup(TableGroup left, const GroupLimits& limits) {
  size_t count = 1;
  uint64_t bytes = DetailBytes(left.front());
  for (; count < std::min(left.size(), limits.tables); ++count) {
    bytes += DetailBytes(left[count]);
    if (bytes > limits.bytes) break;
  }
  return left.subspan(0, count);
}

class GroupLoader {
 public:
  GroupLoader(TreeReader& tree, Cluster& cluster, const Ownership& ownership,
              const Control& control)
      : tree_(tree), cluster_(cluster), ownership_(ownership), control_(control) {}

  absl::Status SampleLongQueues(TableGroup group) {
    const CheckOptions& options = ownership_.options();
    for (Table& table : group) {
      for (Replica& replica : table.replicas) {
        if (replica.queue || !NeedsSampling(replica, options) || !DetailsOfTable(ownership_, table))
          continue;
        ZKCH_RETURN_IF_ERROR(
            LoadDetails(tree_, {{.table = table.path, .parts = true}}, cluster_, control_));
        Fetcher fetcher(tree_, cluster_, control_);
        QueueSampler sampler(table, options, cluster_.now);
        const auto add = [&](size_t, LogNode& node) {
          sampler.Add(std::move(node));
          return absl::OkStatus();
        };
        ZKCH_RETURN_IF_ERROR(ForEachLogNode(fetcher, {QueueDirectory(replica)}, add));
        ZKCH_RETURN_IF_ERROR(fetcher.Run());
        sampler.MoveInto(replica);
      }
    }
    return absl::OkStatus();
  }

  absl::Status Load(TableGroup group) {
    while (true) {
      std::vector<DetailRequest> requests;
      for (const Table& table : group) {
        if (auto request = DetailsOfTable(ownership_, table))
          requests.push_back(*std::move(request));
      }
      if (requests.empty()) return absl::OkStatus();
      ZKCH_RETURN_IF_ERROR(LoadDetails(tree_, requests, cluster_, control_));
    }
  }

 private:
  TreeReader& tree_;
  Cluster& cluster_;
  const Ownership& ownership_;
  const Control& control_;
};

// Nothing if it met the first gap that may hide a sign of life. That puts every verdict in doubt,
// so the tables that were examined before it must be examined again.
absl::StatusOr<std::optional<Report>> TryInGroups(
    TreeReader& tree, Cluster& cluster, const CheckOptions& options, const GroupLimits& limits,
    const Control& control,
    const std::function<absl::StatusOr<MemberComparison>()>& before_report) {
  const bool had_blind_spot = cluster.FindGapHidingLife() != nullptr;
  const auto has_new_blind_spot = [&] {
    return !had_blind_spot && cluster.FindGapHidingLife() != nullptr;
  };
  const Ownership ownership(cluster, options);
  if (const std::optional<DetailRequest> whole = DetailsOfWholeTrees(ownership))
    ZKCH_RETURN_IF_ERROR(LoadDetails(tree, {*whole}, cluster, control));
  GroupLoader loader(tree, cluster, ownership, control);
  Doctor doctor(ownership);
  for (TableGroup left = absl::MakeSpan(cluster.tables); !left.empty() && !has_new_blind_spot();) {
    const TableGroup group = NextGroup(left, limits);
    left.remove_prefix(group.size());
    if (!limits.keep_details) ZKCH_RETURN_IF_ERROR(loader.SampleLongQueues(group));
    ZKCH_RETURN_IF_ERROR(loader.Load(group));
    for (Table& table : group) {
      doctor.Examine(table);
      if (!limits.keep_details) doctor.DropDetails(table);
    }
  }
  if (has_new_blind_spot()) return std::optional<Report>();
  MemberComparison members;
  if (before_report) {
    ZKCH_ASSIGN_OR_RETURN(members, before_report());
  }
  return std::optional(doctor.Finish(members));
}

}  // namespace

absl::StatusOr<Report> DiagnoseInGroups(
    TreeReader& tree, Cluster& cluster, const CheckOptions& options, const GroupLimits& limits,
    const Control& control,
    const std::function<absl::StatusOr<MemberComparison>()>& before_report) {
  // Each load counts from zero, and progress must not go back.
  uint64_t before = 0;
  uint64_t last = 0;
  Control counting = control;
  if (control.on_progress) {
    counting.on_progress = [&](Progress progress) {
      if (progress.nodes < last) before += last;
      last = progress.nodes;
      progress.nodes += before;
      control.on_progress(progress);
    };
  }
  while (true) {
    ZKCH_ASSIGN_OR_RETURN(std::optional<Report> report,
                          TryInGroups(tree, cluster, options, limits, counting, before_report));
    if (report) return *std::move(report);
    for (Table& table : cluster.tables) table.DropDetails();
  }
}

}  // namespace zkch
