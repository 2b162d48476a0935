// How far each replica has come: in the log, and with mutations.
#include <algorithm>
#include <array>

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

Names PartsNeeding(const Mutation& mutation, const std::vector<PartName>& parts) {
  Names names;
  for (const PartName& part : parts) {
    const auto number = mutation.block_numbers.find(part.partition_id);
    if (number == mutation.block_numbers.end()) continue;
    if (part.DataVersion() < number->second) names.push_back(ToString(part));
  }
  return names;
}

std::vector<MutationRow> MutationRowsOf(const Cluster& cluster, const Table& table) {
  const std::vector<MutationNode>& nodes = Loaded(table.mutations);
  std::vector<MutationRow> rows;
  rows.reserve(nodes.size());
  for (const MutationNode& node : nodes) {
    rows.push_back(
        {node.name, node.stat.ctime_ms, node.mutation.source_replica, MaskedCommands(node)});
  }
  for (const Replica& replica : table.replicas) {
    const std::vector<PartName> parts = EventualParts(table, replica);
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (Loaded(replica.mutation_pointer) >= nodes[i].name) {
        rows[i].done.push_back(replica.name);
      } else {
        rows[i].waiting.push_back(
            {replica.name, StateOf(cluster, replica), PartsNeeding(nodes[i].mutation, parts)});
      }
    }
  }
  return rows;
}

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

TableView<ReplicaRow> ViewReplicas(const Cluster& cluster, const Selection& selection) {
  return ViewShards<ReplicaRow>(cluster, selection, [&](const Table& table) {
    std::vector<ReplicaRow> rows;
    rows.reserve(table.replicas.size());
    for (const Replica& replica : table.replicas)
      rows.push_back(ReplicaRowOf(cluster, table, replica));
    return rows;
  });
}

TableView<MutationRow> ViewMutations(const Cluster& cluster, const Selection& selection) {
  return ViewShards<MutationRow>(
      cluster, selection, [&](const Table& table) { return MutationRowsOf(cluster, table); });
}

}  // namespace zkch
