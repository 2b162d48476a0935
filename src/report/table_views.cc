// Renders the views of one table.
#include <algorithm>

#include "base/status.h"
#include "report/shard_writer.h"
#include "report/write_views.h"
#include "view/rows.h"

namespace zkch {
namespace {

// A long chain of merges would otherwise leave the screen.
constexpr size_t kDeepestIndent = 12;

// The parts that the text names for each replica that a mutation waits for.
constexpr size_t kPartsOfWait = 5;

using Headings = std::vector<Grid::Heading>;

std::string NumberCell(const std::optional<int64_t>& number) {
  return number ? std::to_string(*number) : "-";
}

std::string TimeCell(int64_t time_ms) { return FormatUtc(absl::FromUnixMillis(time_ms)); }

void EncodeReplicaRow(JsonWriter& out, const Shard<ReplicaRow>& /*shard*/, const ReplicaRow& row) {
  out.Value({{"name", row.name},
             {"host", row.host},
             {"state", ToString(row.state)},
             {"lost", row.lost},
             {"activated_ms", OrNull(row.activated_ms)},
             {"log_pointer", OrNull(row.log_pointer)},
             {"behind", OrNull(row.behind)},
             {"queue_size", OrNull(row.queue_size)},
             {"part_count", OrNull(row.part_count)}});
}

Headings ReplicaHeadings(const Shard<ReplicaRow>& /*shard*/) {
  return {"REPLICA",
          "HOST",
          "STATE",
          {"PARTS", Grid::kRight},
          {"QUEUE", Grid::kRight},
          {"LOG POINTER", Grid::kRight},
          {"BEHIND", Grid::kRight},
          "ACTIVATED"};
}

bool TabulateReplica(Grid& grid, const Shard<ReplicaRow>& /*shard*/, const ReplicaRow& row,
                     absl::Time now) {
  grid.Add({row.name, OrDash(row.host),
            fmt::format("{}{}", ToString(row.state), row.lost ? ", lost" : ""),
            NumberCell(row.part_count), NumberCell(row.queue_size), NumberCell(row.log_pointer),
            NumberCell(row.behind), AgeCell(now, row.activated_ms, " ago")});
  return true;
}

json::object EncodeEntryFields(const EntryRow& row, json::object object = {}) {
  object["name"] = row.name;
  if (!row.replica.empty()) object["replica"] = row.replica;
  object["created_ms"] = row.created_ms;
  object["type"] = TypeName(row.type);
  object["source_replica"] = row.source_replica;
  object["summary"] = row.summary;
  object["new_parts"] = JsonStrings(row.new_parts);
  object["source_parts"] = JsonStrings(row.source_parts);
  if (!row.drop_range.empty()) object["drop_range"] = row.drop_range;
  if (!row.schema.empty()) object["new_schema"] = JsonStrings(row.schema);
  return object;
}

void EncodeEntryRow(JsonWriter& out, const Shard<EntryRow>& /*shard*/, const EntryRow& row) {
  out.Value(EncodeEntryFields(row));
}

Headings EntryHeadings(const Shard<EntryRow>& /*shard*/) {
  return {"REPLICA", "ENTRY", "CREATED", {"AGE", Grid::kRight}, "SOURCE", "TYPE", "WHAT"};
}

bool TabulateEntry(Grid& grid, const Shard<EntryRow>& /*shard*/, const EntryRow& row,
                   absl::Time now) {
  // Of a queue one asks how long it has waited, and of the log when something happened.
  const bool queued = !row.replica.empty();
  grid.Add({row.replica, row.name, queued ? "" : TimeCell(row.created_ms),
            queued ? AgeCell(now, row.created_ms) : "", OrDash(row.source_replica),
            std::string(TypeName(row.type)), row.summary});
  return true;
}

void EncodeMutationRow(JsonWriter& out, const Shard<MutationRow>& /*shard*/,
                       const MutationRow& row) {
  out.OpenObject();
  out.Fields({{"id", row.id},
              {"created_ms", row.created_ms},
              {"source_replica", row.source_replica},
              {"commands", row.commands}});
  out.Key("done").Strings(row.done);
  out.Key("waiting").OpenArray();
  for (const MutationWait& wait : row.waiting) {
    out.OpenObject();
    out.Fields({{"replica", wait.replica}, {"state", ToString(wait.state)}});
    out.Key("parts").Strings(wait.parts);
    out.Close();
  }
  out.Close();
  out.Close();
}

Headings MutationHeadings(const Shard<MutationRow>& /*shard*/) {
  return {"MUTATION", {"AGE", Grid::kRight}, "SOURCE", {"DONE", Grid::kRight}, "COMMANDS"};
}

bool TabulateMutation(Grid& grid, const Shard<MutationRow>& shard, const MutationRow& row,
                      absl::Time now) {
  grid.Add({row.id, AgeCell(now, row.created_ms), OrDash(row.source_replica),
            fmt::format("{}/{}", row.done.size(), shard.replicas.size()), Gist(row.commands)});
  for (const MutationWait& wait : row.waiting) {
    std::string parts =
        wait.parts.empty() ? "no part is known to need it" : JoinSome(wait.parts, kPartsOfWait);
    if (wait.unnamed_parts > 0) parts += fmt::format(" and {} more", wait.unnamed_parts);
    grid.Note(fmt::format("waits for {} ({}): {}", wait.replica, ToString(wait.state), parts));
  }
  return true;
}

void EncodePartRow(JsonWriter& out, const Shard<PartRow>& shard, const PartRow& row) {
  json::object replicas;
  for (size_t i = 0; i < row.holdings.size(); ++i) {
    replicas[shard.replicas.at(i)] = ToString(row.holdings[i]);
  }
  json::object object{{"name", row.name}, {"replicas", replicas}, {"replaced_by", nullptr}};
  object["outdated"] = row.outdated;
  if (!row.replaced_by.empty()) object["replaced_by"] = row.replaced_by;
  out.Value(std::move(object));
}

Headings PartHeadings(const Shard<PartRow>& shard) {
  Headings headings{"PART"};
  for (const std::string& replica : shard.replicas) headings.emplace_back(replica);
  headings.emplace_back("REPLACED BY");
  return headings;
}

bool TabulatePart(Grid& grid, const Shard<PartRow>& /*shard*/, const PartRow& row,
                  absl::Time /*now*/) {
  if (row.outdated) return false;
  Names cells{row.name};
  for (const Holding holding : row.holdings) {
    cells.emplace_back(holding == Holding::kMissing ? "MISSING" : ToString(holding));
  }
  cells.push_back(row.replaced_by);
  grid.Add(std::move(cells));
  return true;
}

void EncodeLineageRow(JsonWriter& out, const Shard<LineageRow>& /*shard*/, const LineageRow& row) {
  json::object object{{"depth", row.depth},
                      {"part", row.part},
                      {"made_by", nullptr},
                      {"mutations", JsonStrings(row.mutations)}};
  if (row.made_by) object["made_by"] = EncodeEntryFields(*row.made_by);
  out.Value(std::move(object));
}

Headings LineageHeadings(const Shard<LineageRow>& /*shard*/) {
  return {"PART", "MADE BY", "ON", "CREATED", "ENTRY", "DETAIL"};
}

bool TabulateLineage(Grid& grid, const Shard<LineageRow>& /*shard*/, const LineageRow& row,
                     absl::Time /*now*/) {
  std::string part(2 * std::min(row.depth, kDeepestIndent), ' ');
  if (row.depth > kDeepestIndent) part += fmt::format("[{}] ", row.depth);
  part += row.part;
  if (!row.made_by) {
    grid.Add({part, "?", "", "", "", "its entry is no longer in the log"});
    return true;
  }
  const EntryRow& entry = *row.made_by;
  grid.Add({part, std::string(entry.type == LogEntryType::kGet ? "insert" : TypeName(entry.type)),
            OrDash(entry.source_replica), TimeCell(entry.created_ms),
            entry.replica.empty() ? entry.name : entry.replica + "/" + entry.name,
            entry.type == LogEntryType::kReplaceRange ? entry.summary
                                                      : Gist(Join(row.mutations, "; "))});
  return true;
}

constexpr ShardLayout<ReplicaRow> kReplicasLayout{"replicas", "No replicas", EncodeReplicaRow,
                                                  ReplicaHeadings, TabulateReplica};
constexpr ShardLayout<MutationRow> kMutationsLayout{"mutations", "No mutations", EncodeMutationRow,
                                                    MutationHeadings, TabulateMutation};
constexpr ShardLayout<MutationRow> kUnfinishedLayout{
    "mutations", "No unfinished mutations", EncodeMutationRow, MutationHeadings, TabulateMutation};
constexpr ShardLayout<PartRow> kPartsLayout{"parts",      "No parts",   EncodePartRow,
                                            PartHeadings, TabulatePart, "outdated part"};
constexpr ShardLayout<LineageRow> kLineageLayout{"lineage", "No such part", EncodeLineageRow,
                                                 LineageHeadings, TabulateLineage};

template <typename Row>
std::string RenderShards(const TableView<Row>& view, Format format,
                         const ShardLayout<Row>& layout) {
  return Collected([&](const TextSink& sink) -> absl::Status {
    ShardWriter<Row> out(layout, format, view.now, view.gaps, sink);
    for (const Shard<Row>& shard : view.rows) {
      out.BeginShard({shard.name, shard.path, shard.replicas}, /*even_if_empty=*/true);
      for (const Row& row : shard.rows) ZKCH_RETURN_IF_ERROR(out.Add(row));
    }
    return out.Finish();
  });
}

// `for_each_row` takes a table and a RowVisitor.
template <typename Row, typename ForEachRow>
absl::Status WriteShards(const Cluster& cluster, const Selection& selection, Format format,
                         const TextSink& sink, const ShardLayout<Row>& layout,
                         ForEachRow for_each_row) {
  const std::vector<Gap> gaps = GapsOf(cluster, selection);
  ShardWriter<Row> out(layout, format, cluster.now, gaps, sink);
  for (const Table* table : selection.tables) {
    // A shard that knows nothing of a part has no place in its lineage.
    out.BeginShard(ShardOf<Row>(*table), !selection.all && !std::is_same_v<Row, LineageRow>);
    ZKCH_RETURN_IF_ERROR(for_each_row(*table, [&](const Row& row) { return out.Add(row); }));
  }
  return out.Finish();
}

// Text that lists unfinished mutations, and counts the others.
class UnfinishedMutations {
 public:
  UnfinishedMutations(absl::Time now, const std::vector<Gap>& gaps, const TextSink& sink)
      : out_(kUnfinishedLayout, Format::kText, now, gaps, sink) {}

  void BeginShard(Shard<MutationRow> shard) {
    out_.BeginShard(std::move(shard), /*even_if_empty=*/false);
  }

  absl::Status Add(const MutationRow& row) {
    if (!row.waiting.empty()) return out_.Add(row);
    ++finished_;
    return absl::OkStatus();
  }

  absl::Status Finish() {
    if (finished_ == 0) return out_.Finish();
    return out_.Finish(fmt::format("Not shown: {}. Name a table to see its own.",
                                   Count(finished_, "finished mutation")));
  }

 private:
  ShardWriter<MutationRow> out_;
  size_t finished_ = 0;
};

}  // namespace

const ShardLayout<EntryRow> kLogLayout{"log", "No entries", EncodeEntryRow, EntryHeadings,
                                       TabulateEntry};
const ShardLayout<EntryRow> kQueueLayout{"queue", "Nothing is queued", EncodeEntryRow,
                                         EntryHeadings, TabulateEntry};

std::string RenderReplicas(const TableView<ReplicaRow>& view, Format format) {
  return RenderShards(view, format, kReplicasLayout);
}

std::string RenderQueue(const TableView<EntryRow>& view, Format format) {
  return RenderShards(view, format, kQueueLayout);
}

std::string RenderLog(const TableView<EntryRow>& view, Format format) {
  return RenderShards(view, format, kLogLayout);
}

std::string RenderMutations(const TableView<MutationRow>& view, Format format) {
  return RenderShards(view, format, kMutationsLayout);
}

std::string RenderUnfinishedMutations(const TableView<MutationRow>& view, Format format) {
  if (format == Format::kJson) return RenderMutations(view, format);
  return Collected([&](const TextSink& sink) -> absl::Status {
    UnfinishedMutations out(view.now, view.gaps, sink);
    for (const Shard<MutationRow>& shard : view.rows) {
      out.BeginShard({shard.name, shard.path, shard.replicas});
      for (const MutationRow& row : shard.rows) ZKCH_RETURN_IF_ERROR(out.Add(row));
    }
    return out.Finish();
  });
}

std::string RenderParts(const TableView<PartRow>& view, Format format) {
  return RenderShards(view, format, kPartsLayout);
}

std::string RenderLineage(const TableView<LineageRow>& view, Format format) {
  return RenderShards(view, format, kLineageLayout);
}

absl::Status WriteReplicas(const Cluster& cluster, const Selection& selection, Format format,
                           const TextSink& sink) {
  return WriteShards(cluster, selection, format, sink, kReplicasLayout,
                     [&](const Table& table, const auto& visit) {
                       return ForEachReplicaRow(cluster, table, visit);
                     });
}

absl::Status WriteQueue(const Cluster& cluster, const Selection& selection, Format format,
                        const TextSink& sink) {
  return WriteShards(cluster, selection, format, sink, kQueueLayout, ForEachQueueRow);
}

absl::Status WriteLog(const Cluster& cluster, const Selection& selection, Format format,
                      const TextSink& sink) {
  return WriteShards(cluster, selection, format, sink, kLogLayout, ForEachLogRow);
}

absl::Status WriteMutations(const Cluster& cluster, const Selection& selection, Format format,
                            const TextSink& sink) {
  const size_t max_parts = format == Format::kJson ? SIZE_MAX : kPartsOfWait;
  const auto for_each_row = [&](const Table& table, const auto& visit) {
    return ForEachMutationRow(cluster, table, max_parts, visit);
  };
  if (format == Format::kJson || !selection.all) {
    return WriteShards(cluster, selection, format, sink, kMutationsLayout, for_each_row);
  }
  UnfinishedMutations out(cluster.now, cluster.gaps, sink);
  for (const Table* table : selection.tables) {
    out.BeginShard(ShardOf<MutationRow>(*table));
    ZKCH_RETURN_IF_ERROR(
        for_each_row(*table, [&](const MutationRow& row) { return out.Add(row); }));
  }
  return out.Finish();
}

absl::Status WriteParts(const Cluster& cluster, const Selection& selection, Format format,
                        const TextSink& sink) {
  return WriteShards(
      cluster, selection, format, sink, kPartsLayout,
      [&](const Table& table, const auto& visit) { return ForEachPartRow(cluster, table, visit); });
}

absl::Status WriteLineage(const Cluster& cluster, const Selection& selection, std::string_view part,
                          Format format, const TextSink& sink) {
  ZKCH_RETURN_IF_ERROR(RequireKnownPart(cluster, selection, part));
  return WriteShards(
      cluster, selection, format, sink, kLineageLayout,
      [&](const Table& table, const auto& visit) { return ForEachLineageRow(table, part, visit); });
}

std::string RenderLogPoll(const LogPoll& poll, Format format, bool name_shards) {
  std::string json_lines;
  Lines lines;
  const auto add = [&](const json::object& object, const std::string& text) {
    format == Format::kJson ? void(json_lines += JsonLine(object)) : lines.Add(0, "{}", text);
  };
  for (const LogNews& news : poll.news) {
    const auto event = [&](std::string_view name) {
      return json::object{{"event", name}, {"table", news.table}};
    };
    if (news.gone) add(event("gone"), "-- The log of " + news.table + " is gone.");
    if (news.recreated)
      add(event("recreated"), "-- The log of " + news.table + " was created anew.");
    if (news.missed > 0) {
      json::object missed = event("missed");
      missed["count"] = news.missed;
      add(missed,
          fmt::format("-- Missed {} of {}, trimmed between two polls.",
                      Count(static_cast<uint64_t>(news.missed), "entry", "entries"), news.table));
    }
    for (const EntryRow& row : news.entries) {
      add(EncodeEntryFields(row, event("entry")),
          fmt::format("{}{}  {}  {}  {:6}  {}", name_shards ? news.table + "  " : "", row.name,
                      TimeCell(row.created_ms), OrDash(row.source_replica), TypeName(row.type),
                      row.summary));
    }
  }
  for (const Gap& gap : poll.gaps) {
    add({{"event", "gap"}, {"path", gap.path}, {"reason", gap.reason}},
        fmt::format("-- Incomplete: {}: {}", gap.path, gap.reason));
  }
  return json_lines + lines.Take();
}

}  // namespace zkch
