// Views of one table, shard by shard.
//
//   absl::StatusOr<Cluster> cluster = client.Scan();
//   absl::StatusOr<Selection> orders = SelectTables(*cluster, "shop.orders");
//   absl::Status loaded = LoadFor(TableAspect::kQueue, client.tree(), *orders, *cluster);
//   TableView<EntryRow> queue = ViewQueue(*cluster, *orders);
//
// All but LoadFor are pure, and show only the details that were loaded. Results are plain values,
// with secrets already masked.
#pragma once

#include "zkch/cluster/scan.h"
#include "zkch/view/overview.h"

namespace zkch {

// Points into the cluster that it was made from.
struct Selection {
  std::vector<const Table*> tables;
  bool by_path = false;  // Otherwise what is unreadable elsewhere may be one more shard.
  bool all = false;      // No table was named, so views leave out those that have no rows.
};

// `name` is as for TablesNamed. NotFound, with near names, if there is no such table; Unavailable
// if it may be among what could not be read.
absl::StatusOr<Selection> SelectTables(const Cluster& cluster, std::string_view name);

Selection SelectAllTables(const Cluster& cluster);

// Whether an argument that stands for a path is "db.table" or "db.table/replicas/r1" instead.
bool IsTableName(std::string_view argument);

enum class Matches : uint8_t {
  kAll,  // A path for each shard.
  kOne,  // For a change, or a single node. InvalidArgument, with their paths, if several fit.
};

// The paths that such a name means. Fails as SelectTables does.
absl::StatusOr<std::vector<std::string>> ResolveTablePaths(const Cluster& cluster,
                                                           std::string_view name, Matches matches);

// The gaps that bear on the selected tables.
std::vector<Gap> GapsOf(const Cluster& cluster, const Selection& selection);

enum class TableAspect : uint8_t { kReplicas, kQueue, kMutations, kLog, kParts, kLineage };

// Adds to `cluster` what that view needs, and no more. Fails as LoadDetails does.
absl::Status LoadFor(TableAspect aspect, TreeReader& tree, const Selection& selection,
                     Cluster& cluster, const Control& control = {});

// In place of LoadFor(kLog): reads only the newest `count` entries of each log.
absl::Status LoadLogTail(TreeReader& tree, const Selection& selection, size_t count,
                         Cluster& cluster, const Control& control = {});

template <typename Row>
struct Shard {
  std::string name;
  std::string path;
  std::vector<std::string> replicas;
  std::vector<Row> rows;
};

template <typename Row>
using TableView = View<Shard<Row>>;

enum class ReplicaState : uint8_t { kActive, kInactive, kHalfDropped, kUnknown };
std::string_view ToString(ReplicaState state);

struct ReplicaRow {
  std::string name;
  std::string host;  // Empty if it was never activated.
  ReplicaState state = ReplicaState::kUnknown;
  bool lost = false;
  std::optional<int64_t> activated_ms;
  // Each is absent if it is not known.
  std::optional<int64_t> log_pointer;
  std::optional<int64_t> behind;  // Entries of the log that it has not copied to its queue.
  std::optional<int64_t> queue_size;
  std::optional<int64_t> part_count;
};

TableView<ReplicaRow> ViewReplicas(const Cluster& cluster, const Selection& selection);

// An entry of the log or of a queue.
struct EntryRow {
  std::string name;
  std::string replica;  // Whose queue it is in. Empty in the log.
  int64_t created_ms = 0;
  LogEntryType type = LogEntryType::kUnknown;
  std::string source_replica;
  std::string summary;  // What it does, in a line.
  std::vector<std::string> new_parts;
  std::vector<std::string> source_parts;
  std::string drop_range;
  std::vector<std::string> schema;  // For an ALTER, the lines of the new columns and metadata.
};

EntryRow DescribeEntry(const LogNode& node);
TableView<EntryRow> ViewQueue(const Cluster& cluster, const Selection& selection);
TableView<EntryRow> ViewLog(const Cluster& cluster, const Selection& selection);

struct MutationWait {
  std::string replica;
  ReplicaState state = ReplicaState::kUnknown;
  // Those that it has, or is to fetch, and that still need the mutation.
  std::vector<std::string> parts;
  size_t unnamed_parts = 0;  // Further such parts. ViewMutations names all.
};

struct MutationRow {
  std::string id;
  int64_t created_ms = 0;
  std::string source_replica;
  std::string commands;
  std::vector<std::string> done;  // The replicas that have recorded it as finished.
  std::vector<MutationWait> waiting;
};

// Its size is that of mutations times parts.
TableView<MutationRow> ViewMutations(const Cluster& cluster, const Selection& selection);

enum class Holding : uint8_t {
  kHas,
  kCovered,  // It has a part that contains this one.
  kQueued,   // An entry of its queue will make this part, or one that contains it.
  kMissing,
  kUnknown,
};
std::string_view ToString(Holding holding);

struct PartRow {
  std::string name;
  std::vector<Holding> holdings;  // In the order of Shard::replicas.
  std::string replaced_by;        // A part that contains it and that some replica has.
  bool outdated = false;          // Every replica that has it also has a part that contains it.
};

// Every part that a replica has or has queued, in ClickHouse's order.
TableView<PartRow> ViewParts(const Cluster& cluster, const Selection& selection);

struct LineageRow {
  size_t depth = 0;  // A part is followed by its sources, one level deeper.
  std::string part;
  std::optional<EntryRow> made_by;     // Absent once the entry has been trimmed from the log.
  std::vector<std::string> mutations;  // "id: commands" of those that the entry applied.
};

// Leaves out the shards that know nothing of `part`. Fails as SelectTables does if none knows it.
absl::StatusOr<TableView<LineageRow>> ViewLineage(const Cluster& cluster,
                                                  const Selection& selection,
                                                  std::string_view part);

}  // namespace zkch
