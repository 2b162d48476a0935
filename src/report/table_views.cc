// Renders the views of one table.
#include <algorithm>

#include "report/view_frame.h"

namespace zkch {
namespace {

// A long chain of merges would otherwise leave the screen.
constexpr size_t kDeepestIndent = 12;

// How one view shows a shard and its rows.
template <typename Row>
struct ShardLayout {
  std::string_view key;
  std::string_view if_empty;
  json::object (*encode)(const Shard<Row>&, const Row&);
  Grid (*tabulate)(const Shard<Row>&, absl::Time now);
};

template <typename Row>
std::string RenderShards(const TableView<Row>& view, Format format,
                         const ShardLayout<Row>& layout) {
  if (format == Format::kJson) {
    return ViewJson(view, "tables", [&](const Shard<Row>& shard) {
      const auto encode = [&](const Row& row) { return layout.encode(shard, row); };
      return json::object{{"name", shard.name},
                          {"path", shard.path},
                          {layout.key, EncodeViewRows(shard.rows, encode)}};
    });
  }
  Lines lines;
  const auto say_empty = [&](size_t indent) {
    lines.Add(indent, "{}{}.", layout.if_empty, view.gaps.empty() ? "" : " in what could be read");
  };
  if (view.rows.empty()) say_empty(0);
  for (const Shard<Row>& shard : view.rows) {
    AddOwnerHeading(lines, shard.name, shard.path);
    layout.tabulate(shard, view.now).WriteTo(lines, 2);
    if (shard.rows.empty()) say_empty(2);
  }
  return ViewText(lines, view.gaps);
}

std::string NumberCell(const std::optional<int64_t>& number) {
  return number ? std::to_string(*number) : "-";
}

std::string TimeCell(int64_t time_ms) { return FormatUtc(absl::FromUnixMillis(time_ms)); }

json::object EncodeReplicaRow(const Shard<ReplicaRow>& /*shard*/, const ReplicaRow& row) {
  return {{"name", row.name},
          {"host", row.host},
          {"state", ToString(row.state)},
          {"lost", row.lost},
          {"activated_ms", OrNull(row.activated_ms)},
          {"log_pointer", OrNull(row.log_pointer)},
          {"behind", OrNull(row.behind)},
          {"queue_size", OrNull(row.queue_size)},
          {"part_count", OrNull(row.part_count)}};
}

Grid TabulateReplicas(const Shard<ReplicaRow>& shard, absl::Time now) {
  Grid grid({"REPLICA",
             "HOST",
             "STATE",
             {"PARTS", Grid::kRight},
             {"QUEUE", Grid::kRight},
             {"LOG POINTER", Grid::kRight},
             {"BEHIND", Grid::kRight},
             "ACTIVATED"});
  for (const ReplicaRow& row : shard.rows) {
    grid.Add({row.name, OrDash(row.host),
              fmt::format("{}{}", ToString(row.state), row.lost ? ", lost" : ""),
              NumberCell(row.part_count), NumberCell(row.queue_size), NumberCell(row.log_pointer),
              NumberCell(row.behind), AgeCell(now, row.activated_ms, " ago")});
  }
  return grid;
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

json::object EncodeEntryRow(const Shard<EntryRow>& /*shard*/, const EntryRow& row) {
  return EncodeEntryFields(row);
}

Grid TabulateEntries(const Shard<EntryRow>& shard, absl::Time now) {
  Grid grid({"REPLICA", "ENTRY", "CREATED", {"AGE", Grid::kRight}, "SOURCE", "TYPE", "WHAT"});
  for (const EntryRow& row : shard.rows) {
    // Of a queue one asks how long it has waited, and of the log when something happened.
    const bool queued = !row.replica.empty();
    grid.Add({row.replica, row.name, queued ? "" : TimeCell(row.created_ms),
              queued ? AgeCell(now, row.created_ms) : "", OrDash(row.source_replica),
              std::string(TypeName(row.type)), row.summary});
  }
  return grid;
}

json::object EncodeMutationRow(const Shard<MutationRow>& /*shard*/, const MutationRow& row) {
  const auto encode_wait = [](const MutationWait& wait) {
    return json::object{{"replica", wait.replica},
                        {"state", ToString(wait.state)},
                        {"parts", JsonStrings(wait.parts)}};
  };
  return {{"id", row.id},
          {"created_ms", row.created_ms},
          {"source_replica", row.source_replica},
          {"commands", row.commands},
          {"done", JsonStrings(row.done)},
          {"waiting", EncodeViewRows(row.waiting, encode_wait)}};
}

Grid TabulateMutations(const Shard<MutationRow>& shard, absl::Time now) {
  Grid grid({"MUTATION", {"AGE", Grid::kRight}, "SOURCE", {"DONE", Grid::kRight}, "COMMANDS"});
  for (const MutationRow& row : shard.rows) {
    grid.Add({row.id, AgeCell(now, row.created_ms), OrDash(row.source_replica),
              fmt::format("{}/{}", row.done.size(), shard.replicas.size()), Gist(row.commands)});
    for (const MutationWait& wait : row.waiting) {
      grid.Note(
          fmt::format("waits for {} ({}): {}", wait.replica, ToString(wait.state),
                      wait.parts.empty() ? "no part is known to need it" : JoinSome(wait.parts)));
    }
  }
  return grid;
}

json::object EncodePartRow(const Shard<PartRow>& shard, const PartRow& row) {
  json::object replicas;
  for (size_t i = 0; i < row.holdings.size(); ++i) {
    replicas[shard.replicas.at(i)] = ToString(row.holdings[i]);
  }
  json::object object{{"name", row.name}, {"replicas", replicas}, {"replaced_by", nullptr}};
  object["outdated"] = row.outdated;
  if (!row.replaced_by.empty()) object["replaced_by"] = row.replaced_by;
  return object;
}

Grid TabulateParts(const Shard<PartRow>& shard, absl::Time /*now*/) {
  std::vector<Grid::Heading> headings{"PART"};
  for (const std::string& replica : shard.replicas) headings.emplace_back(replica);
  headings.emplace_back("REPLACED BY");
  Grid grid(std::move(headings));
  for (const PartRow& row : shard.rows) {
    if (row.outdated) continue;
    Names cells{row.name};
    for (const Holding holding : row.holdings) {
      cells.emplace_back(holding == Holding::kMissing ? "MISSING" : ToString(holding));
    }
    cells.push_back(row.replaced_by);
    grid.Add(std::move(cells));
  }
  if (const auto outdated = std::ranges::count(shard.rows, true, &PartRow::outdated);
      outdated > 0) {
    grid.Note(fmt::format("... and {} (--format json lists them)",
                          Count(static_cast<uint64_t>(outdated), "outdated part")));
  }
  return grid;
}

json::object EncodeLineageRow(const Shard<LineageRow>& /*shard*/, const LineageRow& row) {
  json::object object{{"depth", row.depth},
                      {"part", row.part},
                      {"made_by", nullptr},
                      {"mutations", JsonStrings(row.mutations)}};
  if (row.made_by) object["made_by"] = EncodeEntryFields(*row.made_by);
  return object;
}

Grid TabulateLineage(const Shard<LineageRow>& shard, absl::Time /*now*/) {
  Grid grid({"PART", "MADE BY", "ON", "CREATED", "ENTRY", "DETAIL"});
  for (const LineageRow& row : shard.rows) {
    std::string part(2 * std::min(row.depth, kDeepestIndent), ' ');
    if (row.depth > kDeepestIndent) part += fmt::format("[{}] ", row.depth);
    part += row.part;
    if (!row.made_by) {
      grid.Add({part, "?", "", "", "", "its entry is no longer in the log"});
      continue;
    }
    const EntryRow& entry = *row.made_by;
    grid.Add({part, std::string(entry.type == LogEntryType::kGet ? "insert" : TypeName(entry.type)),
              OrDash(entry.source_replica), TimeCell(entry.created_ms),
              entry.replica.empty() ? entry.name : entry.replica + "/" + entry.name,
              entry.type == LogEntryType::kReplaceRange ? entry.summary
                                                        : Gist(Join(row.mutations, "; "))});
  }
  return grid;
}

}  // namespace

std::string RenderReplicas(const TableView<ReplicaRow>& view, Format format) {
  return RenderShards(view, format,
                      {"replicas", "No replicas", EncodeReplicaRow, TabulateReplicas});
}

std::string RenderQueue(const TableView<EntryRow>& view, Format format) {
  return RenderShards(view, format,
                      {"queue", "Nothing is queued", EncodeEntryRow, TabulateEntries});
}

std::string RenderLog(const TableView<EntryRow>& view, Format format) {
  return RenderShards(view, format, {"log", "No entries", EncodeEntryRow, TabulateEntries});
}

std::string RenderMutations(const TableView<MutationRow>& view, Format format) {
  return RenderShards(view, format,
                      {"mutations", "No mutations", EncodeMutationRow, TabulateMutations});
}

std::string RenderUnfinishedMutations(const TableView<MutationRow>& view, Format format) {
  if (format == Format::kJson) return RenderMutations(view, format);
  TableView<MutationRow> shown = view;
  size_t finished = 0;
  for (Shard<MutationRow>& shard : shown.rows)
    finished += std::erase_if(shard.rows, [](const auto& row) { return row.waiting.empty(); });
  std::erase_if(shown.rows, [](const auto& shard) { return shard.rows.empty(); });
  std::string text =
      RenderShards(shown, format,
                   {"mutations", "No unfinished mutations", EncodeMutationRow, TabulateMutations});
  if (finished == 0) return text;
  return fmt::format("{}\nNot shown: {}. Name a table to see its own.\n", text,
                     Count(finished, "finished mutation"));
}

std::string RenderParts(const TableView<PartRow>& view, Format format) {
  return RenderShards(view, format, {"parts", "No parts", EncodePartRow, TabulateParts});
}

std::string RenderLineage(const TableView<LineageRow>& view, Format format) {
  return RenderShards(view, format, {"lineage", "No such part", EncodeLineageRow, TabulateLineage});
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
