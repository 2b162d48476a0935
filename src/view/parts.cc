// Which replica has which part, and where a part came from.
#include <algorithm>
#include <array>

#include "base/status.h"
#include "check/part_index.h"
#include "view/shared.h"

namespace zkch {
namespace {

// Without metadata, names that do not parse in this format are still listed, but not related.
PartNameFormat LikelyFormat(const Table& table) {
  return PartFormatOf(table).value_or(PartNameFormat::kV1);
}

class Holder {
 public:
  Holder(const Cluster& cluster, const Replica& replica, PartNameFormat format)
      : parts_(Loaded(replica.parts)),
        queued_(QueuedBy(replica)),
        part_index_(parts_, format),
        queued_index_(queued_, format),
        readable_(replica.parts && !TouchesGap(cluster, replica.path + "/parts")) {}

  const Names& parts() const { return parts_; }
  const Names& queued() const { return queued_; }

  Holding Of(const std::string& name, const std::optional<PartName>& part) const {
    if (std::ranges::binary_search(parts_, name)) return Holding::kHas;
    if (!readable_) return Holding::kUnknown;
    if (!part) return Holding::kMissing;
    if (part_index_.FindContaining(*part) != nullptr) return Holding::kCovered;
    return queued_index_.FindContaining(*part) ? Holding::kQueued : Holding::kMissing;
  }

 private:
  static Names QueuedBy(const Replica& replica) {
    Names names;
    for (const LogNode& node : Loaded(replica.queue)) {
      std::ranges::move(DescribeEntry(node).new_parts, std::back_inserter(names));
    }
    return names;
  }

  Names parts_;
  Names queued_;
  PartIndex part_index_;
  PartIndex queued_index_;
  bool readable_;
};

// Those that no other contains.
std::vector<PartName> OutermostParts(const std::set<std::string>& names, PartNameFormat format) {
  std::vector<PartName> parts;
  for (const std::string& name : names) {
    if (auto part = ParsePartName(name, format); part.ok()) parts.push_back(*std::move(part));
  }
  // In this order a part follows any that contains it.
  std::ranges::sort(parts, [](const PartName& a, const PartName& b) {
    return std::tie(a.partition_id, a.min_block, b.max_block, b.level, b.mutation) <
           std::tie(b.partition_id, b.min_block, a.max_block, a.level, a.mutation);
  });
  std::vector<PartName> outermost;
  for (PartName& part : parts) {
    if (outermost.empty() || !outermost.back().Contains(part)) outermost.push_back(std::move(part));
  }
  return outermost;
}

// The entries that made a table's parts.
class Genealogy {
 public:
  explicit Genealogy(const Table& table) : table_(table) {
    for (const LogNode& node : Loaded(table.log)) Add(node, "");
    // A queue may still hold what the log has lost.
    for (const Replica& replica : table.replicas) {
      known_.insert(Loaded(replica.parts).begin(), Loaded(replica.parts).end());
      for (const LogNode& node : Loaded(replica.queue)) Add(node, replica.name);
    }
  }

  const std::set<std::string>& known() const { return known_; }

  absl::Status Trace(const std::string& part, const RowVisitor<LineageRow>& visit) const {
    if (!known_.contains(part)) return absl::OkStatus();
    std::vector<LineageRow> pending{{0, part}};
    std::set<std::string> traced;  // A damaged log may hold a cycle.
    while (!pending.empty()) {
      LineageRow row = std::move(pending.back());
      pending.pop_back();
      if (const auto maker = makers_.find(row.part); maker != makers_.end()) {
        const EntryRow& entry = row.made_by.emplace(maker->second);
        if (entry.type == LogEntryType::kMutate) row.mutations = MutationsIn(entry);
        // The sources of a replaced range are parts of another table.
        if (entry.type != LogEntryType::kReplaceRange && traced.insert(row.part).second) {
          for (size_t i = entry.source_parts.size(); i-- > 0;) {
            pending.push_back({row.depth + 1, entry.source_parts[i]});
          }
        }
      }
      ZKCH_RETURN_IF_ERROR(visit(row));
    }
    return absl::OkStatus();
  }

 private:
  void Add(const LogNode& node, const std::string& replica) {
    EntryRow entry = DescribeEntry(node);
    entry.replica = replica;
    known_.insert(entry.new_parts.begin(), entry.new_parts.end());
    if (entry.type != LogEntryType::kReplaceRange)
      known_.insert(entry.source_parts.begin(), entry.source_parts.end());
    // A fetch that names no source repairs or clones a replica; it did not make the part.
    if (entry.type == LogEntryType::kGet && entry.source_replica.empty()) return;
    for (const std::string& part : entry.new_parts) makers_.emplace(part, entry);
  }

  Names MutationsIn(const EntryRow& entry) const {
    if (entry.source_parts.empty()) return {};
    const auto from = ParsePartName(entry.source_parts.front(), LikelyFormat(table_));
    const auto to = ParsePartName(entry.new_parts.front(), LikelyFormat(table_));
    if (!from.ok() || !to.ok()) return {};
    Names applied;
    for (const MutationNode& node : Loaded(table_.mutations)) {
      const auto number = node.mutation.block_numbers.find(to->partition_id);
      if (number != node.mutation.block_numbers.end() && from->DataVersion() < number->second &&
          number->second <= to->DataVersion()) {
        applied.push_back(node.name + ": " + MaskedCommands(node));
      }
    }
    return applied;
  }

  const Table& table_;
  std::map<std::string, EntryRow> makers_;
  std::set<std::string> known_;
};

}  // namespace

std::string_view ToString(Holding holding) {
  constexpr std::array kNames{"has", "covered", "queued", "missing", "unknown"};
  return kNames.at(static_cast<size_t>(holding));
}

absl::Status ForEachPartRow(const Cluster& cluster, const Table& table,
                            const RowVisitor<PartRow>& visit) {
  const PartNameFormat format = LikelyFormat(table);
  std::vector<Holder> holders;
  std::set<std::string> names;
  std::set<PartName> in_use;
  for (const Replica& replica : table.replicas) {
    const Holder& holder = holders.emplace_back(cluster, replica, format);
    names.insert(holder.parts().begin(), holder.parts().end());
    const std::set<std::string> own(holder.parts().begin(), holder.parts().end());
    for (PartName& part : OutermostParts(own, format)) in_use.insert(std::move(part));
  }
  const PartIndex current(OutermostParts(names, format));
  for (const Holder& holder : holders) names.insert(holder.queued().begin(), holder.queued().end());

  std::multimap<std::optional<PartName>, std::string> ordered;
  for (const std::string& name : names) {
    const absl::StatusOr<PartName> part = ParsePartName(name, format);
    ordered.emplace(part.ok() ? std::optional(*part) : std::nullopt, name);
  }
  for (const auto& [part, name] : ordered) {
    PartRow row{name};
    for (const Holder& holder : holders) row.holdings.push_back(holder.Of(name, part));
    const PartName* outer = part ? current.FindContaining(*part) : nullptr;
    if (outer != nullptr && *outer != *part) {
      row.replaced_by = ToString(*outer);
      row.outdated = !in_use.contains(*part) && std::ranges::count(row.holdings, Holding::kHas) > 0;
    }
    ZKCH_RETURN_IF_ERROR(visit(row));
  }
  return absl::OkStatus();
}

absl::Status ForEachLineageRow(const Table& table, std::string_view part,
                               const RowVisitor<LineageRow>& visit) {
  return Genealogy(table).Trace(std::string(part), visit);
}

absl::Status RequireKnownPart(const Cluster& cluster, const Selection& selection,
                              std::string_view part) {
  std::set<std::string> known;
  for (const Table* table : selection.tables) {
    const Genealogy genealogy(*table);
    if (genealogy.known().contains(std::string(part))) return absl::OkStatus();
    known.insert(genealogy.known().begin(), genealogy.known().end());
  }
  return NoSuch("part", part, known, GapsOf(cluster, selection));
}

TableView<PartRow> ViewParts(const Cluster& cluster, const Selection& selection) {
  return ViewShards<PartRow>(cluster, selection, [&](const Table& table, const auto& visit) {
    return ForEachPartRow(cluster, table, visit);
  });
}

absl::StatusOr<TableView<LineageRow>> ViewLineage(const Cluster& cluster,
                                                  const Selection& selection,
                                                  std::string_view part) try {
  ZKCH_RETURN_IF_ERROR(RequireKnownPart(cluster, selection, part));
  TableView<LineageRow> view = ViewShards<LineageRow>(
      cluster, selection,
      [&](const Table& table, const auto& visit) { return ForEachLineageRow(table, part, visit); });
  std::erase_if(view.rows, [](const Shard<LineageRow>& shard) { return shard.rows.empty(); });
  return view;
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
