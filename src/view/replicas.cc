// How far each replica has come: in the log, and with mutations.
#include <algorithm>
#include <array>

#include "base/status.h"
#include "base/text.h"
#include "check/doctor_checks.h"
#include "view/shared.h"
#include "zkch/model/sequence.h"
#include "zkch/sql/secrets.h"

namespace zkch {
namespace {

ReplicaRow ReplicaRowOf(const Cluster& cluster, const Table& table, const Replica& replica) {
  ReplicaRow row{.name = replica.name,
                 .host = HostOf(replica),
                 .state = StateOf(cluster, replica),
                 .lost = replica.lost,
                 .log_pointer = replica.log_pointer};
  if (replica.address && replica.host) row.activated_ms = replica.host->mtime_ms;
  if (replica.queue_stat) row.queue_size = replica.queue_size();
  if (replica.parts_stat) row.part_count = replica.part_count();
  // A replica that has copied nothing yet has an empty pointer.
  if (table.log_names && replica.host && !TouchesGap(cluster, table.path + "/log") &&
      !TouchesGap(cluster, replica.path + "/log_pointer")) {
    row.behind = std::ranges::count_if(*table.log_names, [&](const std::string& name) {
      return SequenceNumber(name) >= replica.log_pointer;
    });
  }
  return row;
}

// The parts that it has or is to fetch, without those that others contain.
std::vector<PartName> EventualParts(const Table& table, const Replica& replica) {
  if (!table.metadata) return {};
  Names names = Loaded(replica.parts);
  for (const LogNode& node : Loaded(replica.queue)) {
    if (node.entry.type == LogEntryType::kGet) names.push_back(node.entry.new_part);
  }
  return CurrentParts({.parts = std::move(names)}, table.metadata->part_name_format());
}

// A replica's parts by partition. Finding those that need a mutation does not visit them all.
class MutableParts {
 public:
  explicit MutableParts(const std::vector<PartName>& parts) {
    for (const PartName& part : parts) {
      Partition& partition = partitions_[part.partition_id];
      partition.parts.emplace_back(part.DataVersion(), ToString(part));
      partition.versions.push_back(part.DataVersion());
    }
    for (auto& [id, partition] : partitions_) std::ranges::sort(partition.versions);
  }

  void AddNeeding(const Mutation& mutation, size_t max_parts, MutationWait& wait) const {
    for (const auto& [id, number] : mutation.block_numbers) {
      const auto found = partitions_.find(id);
      if (found == partitions_.end()) continue;
      const auto& [parts, versions] = found->second;
      auto left =
          static_cast<size_t>(std::ranges::lower_bound(versions, number) - versions.begin());
      for (auto part = parts.begin(); left > 0 && wait.parts.size() < max_parts; ++part) {
        if (part->first >= number) continue;
        wait.parts.push_back(part->second);
        --left;
      }
      wait.unnamed_parts += left;
    }
  }

 private:
  struct Partition {
    std::vector<std::pair<int64_t, std::string>> parts;  // Data versions and names.
    std::vector<int64_t> versions;                       // Sorted.
  };

  std::map<std::string, Partition> partitions_;
};

}  // namespace

std::string_view ToString(ReplicaState state) {
  constexpr std::array kNames{"active", "inactive", "half-dropped", "unknown"};
  return kNames.at(static_cast<size_t>(state));
}

ReplicaState StateOf(const Cluster& cluster, const Replica& replica) {
  if (replica.active) return ReplicaState::kActive;
  if (TouchesGap(cluster, replica.path + "/is_active") ||
      TouchesGap(cluster, replica.path + "/host"))
    return ReplicaState::kUnknown;
  return replica.half_dropped() ? ReplicaState::kHalfDropped : ReplicaState::kInactive;
}

std::string HostOf(const Replica& replica) {
  if (!replica.address) return "";
  return ToString(ServerName{replica.address->host, replica.address->tcp_port});
}

std::string MaskedCommands(const MutationNode& node) {
  return MaskSecrets(Trim(node.mutation.commands));
}

absl::Status ForEachReplicaRow(const Cluster& cluster, const Table& table,
                               const RowVisitor<ReplicaRow>& visit) {
  for (const Replica& replica : table.replicas) {
    ZKCH_RETURN_IF_ERROR(visit(ReplicaRowOf(cluster, table, replica)));
  }
  return absl::OkStatus();
}

absl::Status ForEachMutationRow(const Cluster& cluster, const Table& table, size_t max_parts,
                                const RowVisitor<MutationRow>& visit) {
  if (Loaded(table.mutations).empty()) return absl::OkStatus();
  std::vector<MutableParts> parts;
  parts.reserve(table.replicas.size());
  for (const Replica& replica : table.replicas) parts.emplace_back(EventualParts(table, replica));
  for (const MutationNode& node : *table.mutations) {
    MutationRow row{node.name, node.stat.ctime_ms, node.mutation.source_replica,
                    MaskedCommands(node)};
    for (size_t i = 0; i < parts.size(); ++i) {
      const Replica& replica = table.replicas[i];
      if (Loaded(replica.mutation_pointer) >= node.name) {
        row.done.push_back(replica.name);
        continue;
      }
      row.waiting.push_back({replica.name, StateOf(cluster, replica)});
      parts[i].AddNeeding(node.mutation, max_parts, row.waiting.back());
    }
    ZKCH_RETURN_IF_ERROR(visit(row));
  }
  return absl::OkStatus();
}

TableView<ReplicaRow> ViewReplicas(const Cluster& cluster, const Selection& selection) {
  return ViewShards<ReplicaRow>(cluster, selection, [&](const Table& table, const auto& visit) {
    return ForEachReplicaRow(cluster, table, visit);
  });
}

TableView<MutationRow> ViewMutations(const Cluster& cluster, const Selection& selection) {
  return ViewShards<MutationRow>(cluster, selection, [&](const Table& table, const auto& visit) {
    return ForEachMutationRow(cluster, table, SIZE_MAX, visit);
  });
}

}  // namespace zkch
