// Renders the views of a whole cluster.
#include <algorithm>

#include "check/like_names.h"
#include "report/view_frame.h"
#include "report/write_views.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

Names ServerNames(const Server& server) {
  Names names;
  for (const ServerName& name : server.names) names.push_back(ToString(name));
  return names;
}

json::object EncodeHostRow(const HostRow& row) {
  Names aliases;
  for (const HostAlias& alias : row.server.confirming_aliases) aliases.push_back(ToString(alias));
  return {{"names", JsonStrings(ServerNames(row.server))},
          {"uuid", row.server.uuid},
          {"like_names", JsonStrings(row.server.like_names)},
          {"confirming_aliases", JsonStrings(aliases)},
          {"alive", row.server.alive()},
          {"signs_of_life", JsonStrings(row.server.signs_of_life)},
          {"last_seen_ms", OrNull(row.server.last_seen_ms)},
          {"active_replicas", JsonStrings(row.active_replicas)},
          {"inactive_replicas", JsonStrings(row.inactive_replicas)},
          {"owed_tasks", JsonStrings(row.owed_tasks)},
          {"asked_at", row.asked_at},
          {"version", row.version},
          {"problem", row.problem}};
}

Names HostCells(const HostRow& row, absl::Time now) {
  const Server& server = row.server;
  Names names = ServerNames(server);
  const bool known = !names.empty() || !server.uuid.empty();
  if (!names.empty()) names.erase(names.begin());
  const std::string life = server.alive() ? Count(server.signs_of_life.size(), "sign") : "none";
  const size_t active = row.active_replicas.size();
  return {known ? server.label() : "(not known)",
          known ? life : "-",
          server.alive() ? "now" : AgeCell(now, server.last_seen_ms, " ago"),
          fmt::format("{}/{}", active, active + row.inactive_replicas.size()),
          std::to_string(row.owed_tasks.size()),
          row.owed_tasks.empty() ? "" : std::string(BaseName(row.owed_tasks.front())),
          Join(names)};
}

// Counts what `other` has for `row` too.
void AddUpHosts(HostRow& row, const HostRow& other) {
  const auto unite = [](Names& own, const Names& more) {
    std::set<std::string> seen(own.begin(), own.end());
    for (const std::string& path : more) {
      if (seen.insert(path).second) own.push_back(path);
    }
  };
  unite(row.server.signs_of_life, other.server.signs_of_life);
  unite(row.active_replicas, other.active_replicas);
  unite(row.inactive_replicas, other.inactive_replicas);
  unite(row.owed_tasks, other.owed_tasks);
  std::ranges::sort(row.owed_tasks);
  row.server.last_seen_ms = std::max(row.server.last_seen_ms, other.server.last_seen_ms);
}

// Names that are probably one server's share a row.
void AddHostRows(Grid& grid, const View<HostRow>& view) {
  std::map<std::string, const HostRow*> unshown;
  for (const HostRow& row : view.rows) unshown[row.server.label()] = &row;
  for (HostRow row : view.rows) {
    if (unshown.erase(row.server.label()) == 0) continue;
    Names folded;
    for (const std::string& label : row.server.like_names) {
      const auto other = unshown.find(label);
      if (row.server.confirming_aliases.empty() || other == unshown.end()) continue;
      AddUpHosts(row, *other->second);
      folded.push_back(label);
      unshown.erase(other);
    }
    grid.Add(HostCells(row, view.now));
    if (!row.asked_at.empty()) {
      grid.Note(row.problem.empty()
                    ? fmt::format("Answers at {}, as ClickHouse {}", row.asked_at, row.version)
                    : fmt::format("No answers at {}: {}", row.asked_at, row.problem));
    }
    for (const std::string& label : folded) grid.Note("probably also " + label);
  }
}

void AddAliasAdvice(Lines& lines, const View<HostRow>& view) {
  std::vector<Server> doubtful;
  std::set<std::string> flags;
  for (const HostRow& row : view.rows) {
    if (row.server.confirming_aliases.empty()) doubtful.push_back(row.server);
    for (const HostAlias& alias : row.server.confirming_aliases) flags.insert(AliasFlags({alias}));
  }
  if (!flags.empty()) {
    lines.Break();
    lines.Add(0, "Like names share a row here, but zkch removes nothing on a resemblance.");
    lines.Add(0, "To confirm that they are one server, add its line to each command:");
    for (const std::string& flag : flags) lines.Add(2, "{}", flag);
  }
  for (const std::string& sentence : DescribeLikeNames(doubtful)) {
    lines.Break();
    lines.Add(0, "{}", sentence);
  }
}

json::object EncodeTableRow(const TableRow& row) {
  return {{"name", row.name},         {"path", row.path},           {"state", ToString(row.state)},
          {"replicas", row.replicas}, {"active", row.active},       {"lost", row.lost},
          {"log_size", row.log_size}, {"max_queue", row.max_queue}, {"max_parts", row.max_parts}};
}

json::object EncodeTaskHostRow(const TaskHostRow& run) {
  return {{"host", run.host},
          {"state", ToString(run.state)},
          {"alive", run.alive},
          {"code", run.code},
          {"error", run.error}};
}

json::object EncodeTaskRow(const TaskRow& row) {
  return {{"path", row.path},
          {"created_ms", row.created_ms},
          {"query", row.query},
          {"initiator", row.initiator},
          {"finished", row.finished},
          {"tombstone", row.tombstone},
          {"hosts", EncodeViewRows(row.hosts, EncodeTaskHostRow)}};
}

void AddTaskRow(Lines& lines, const TaskRow& row, absl::Time now) {
  lines.Break();
  lines.Add(0, "{}  {}{}{}", row.path, AgeCell(now, row.created_ms, " ago"),
            row.initiator.empty() ? "" : ", from " + row.initiator,
            row.tombstone ? ", half removed" : "");
  lines.Add(2, "{}", row.query.empty() ? "(no query could be read)" : Gist(row.query));
  // Hosts that fared alike share a line.
  std::map<std::pair<RunState, std::string>, Names> groups;
  for (const TaskHostRow& run : row.hosts) {
    std::string remark = run.state == RunState::kPending && !run.alive ? "no sign of life" : "";
    if (run.state == RunState::kFailed)
      remark = fmt::format("error {}: {}", run.code, Gist(run.error));
    groups[{run.state, remark}].push_back(run.host);
  }
  Grid grid({"", ""});
  for (const auto& [fate, hosts] : groups) {
    const auto& [state, remark] = fate;
    std::string names = JoinSome(hosts, state == RunState::kDone ? 5 : 20);
    if (state == RunState::kPending && !remark.empty()) names += " (" + remark + ")";
    grid.Add({fmt::format("{:7}", ToString(state)), names});
    if (state == RunState::kFailed) grid.Note(remark);
  }
  grid.WriteTo(lines, 2);
}

json::object EncodeDifference(const Difference& item) {
  return {{"kind", item.kind},
          {"path", item.path},
          {"owner", item.owner},
          {"name", item.name},
          {"summary", item.summary},
          {"removed", JsonStrings(item.removed)},
          {"added", JsonStrings(item.added)}};
}

void NoteSide(Grid& grid, char sign, const Names& items, bool one_line) {
  if (one_line && !items.empty()) return grid.Note(fmt::format("{} {}", sign, JoinSome(items)));
  for (const std::string& item : items) grid.Note(fmt::format("{} {}", sign, Gist(item)));
}

// "replicas/r1/queue: ", or nothing for the owner itself.
std::string PlaceInOwner(const Difference& difference) {
  if (difference.path.size() <= difference.owner.size()) return "";
  return difference.path.substr(difference.owner == "/" ? 0 : difference.owner.size() + 1) + ": ";
}

}  // namespace

absl::Status WriteHosts(const View<HostRow>& view, Format format, const TextSink& sink) {
  if (format == Format::kJson) return WriteViewJson(view, "hosts", EncodeHostRow, sink);
  Grid grid({"HOST",
             "LIFE",
             "LAST SEEN",
             {"ACTIVE REPLICAS", Grid::kRight},
             {"OWED TASKS", Grid::kRight},
             "FIRST OWED",
             "OTHER NAMES"});
  AddHostRows(grid, view);
  Lines lines(sink);
  grid.WriteTo(lines);
  if (view.rows.empty()) lines.Add(0, "The tree names no server.");
  AddAliasAdvice(lines, view);
  AddViewGaps(lines, view.gaps);
  return lines.Finish();
}

absl::Status WriteTables(const View<TableRow>& view, Format format, const TextSink& sink) {
  if (format == Format::kJson) return WriteViewJson(view, "tables", EncodeTableRow, sink);
  Grid grid({"TABLE",
             "STATE",
             {"ACTIVE", Grid::kRight},
             {"LOST", Grid::kRight},
             {"PARTS", Grid::kRight},
             {"QUEUE", Grid::kRight},
             {"LOG", Grid::kRight},
             "PATH"});
  for (const TableRow& row : view.rows) {
    grid.Add({OrDash(row.name), std::string(ToString(row.state)),
              fmt::format("{}/{}", row.active, row.replicas),
              row.lost == 0 ? "" : std::to_string(row.lost), std::to_string(row.max_parts),
              std::to_string(row.max_queue), std::to_string(row.log_size), row.path});
  }
  Lines lines(sink);
  grid.WriteTo(lines);
  if (view.rows.empty()) lines.Add(0, "No replicated tables.");
  if (std::ranges::count(view.rows, TableState::kOk, &TableRow::state) > 0) {
    lines.Break();
    lines.Add(0, "`ok` says only that every replica is active and none is lost.");
    lines.Add(0, "For stuck queues, mutations and schemas, run zkch doctor.");
  }
  AddViewGaps(lines, view.gaps);
  return lines.Finish();
}

absl::Status WriteDdl(const DdlView& view, Format format, const TextSink& sink) {
  if (format == Format::kJson) {
    return WriteViewJson(view, "tasks", EncodeTaskRow, sink,
                         {{"hidden", view.hidden}, {"hidden_failed", view.hidden_failed}});
  }
  Lines lines(sink);
  for (const TaskRow& row : view.rows) AddTaskRow(lines, row, view.now);
  const size_t unfinished = view.unfinished();
  std::string tally = fmt::format("{}, {} finished", Count(unfinished, "unfinished task"),
                                  view.rows.size() - unfinished + view.hidden);
  if (view.hidden_failed > 0) tally += fmt::format(", {} of those with errors", view.hidden_failed);
  lines.Break();
  lines.Add(0, "{}{}.", tally, view.hidden > 0 ? " (--all lists them)" : "");
  AddViewGaps(lines, view.gaps);
  return lines.Finish();
}

std::string RenderHosts(const View<HostRow>& view, Format format) {
  return Collected([&](const TextSink& sink) { return WriteHosts(view, format, sink); });
}

std::string RenderTables(const View<TableRow>& view, Format format) {
  return Collected([&](const TextSink& sink) { return WriteTables(view, format, sink); });
}

std::string RenderDdl(const DdlView& view, Format format) {
  return Collected([&](const TextSink& sink) { return WriteDdl(view, format, sink); });
}

std::string RenderDdlProgress(const DdlView& view) {
  const auto first = std::ranges::find(view.rows, false, &TaskRow::finished);
  if (first == view.rows.end()) return "all tasks have finished";
  Names hosts;
  for (const TaskHostRow& run : first->hosts) {
    if (run.state == RunState::kRunning) hosts.push_back(run.host + " (running)");
    if (run.state == RunState::kPending)
      hosts.push_back(run.host + (run.alive ? "" : " (no sign of life)"));
  }
  return fmt::format("{}; {} waits for {}", Count(view.unfinished(), "unfinished task"),
                     BaseName(first->path),
                     hosts.empty() ? "hosts that could not be read" : JoinSome(hosts));
}

std::string RenderDiff(const ClusterDiff& diff, Format format) {
  const std::vector<Difference>& items = diff.differences;
  if (format == Format::kJson) {
    json::object fields{{"a_ms", absl::ToUnixMillis(diff.before)},
                        {"b_ms", absl::ToUnixMillis(diff.after)},
                        {"exact", diff.exact},
                        {"differences", EncodeViewRows(items, EncodeDifference)},
                        {"not_compared", JsonStrings(diff.not_compared)}};
    if (diff.exact) {
      fields["nodes_compared"] = diff.nodes_compared;
      fields["unlisted"] = diff.unlisted;
    }
    return ViewJson(fields, diff.gaps);
  }
  Lines lines;
  for (size_t i = 0; i < items.size();) {
    const Difference& first = items[i];
    Grid grid({"", ""});
    for (; i < items.size() && items[i].owner == first.owner; ++i) {
      const std::string place = diff.exact ? PlaceInOwner(items[i]) : "";
      grid.Add({items[i].kind, place + Gist(items[i].summary)});
      NoteSide(grid, '-', items[i].removed, items[i].kind == "parts-changed");
      NoteSide(grid, '+', items[i].added, items[i].kind == "parts-changed");
    }
    AddOwnerHeading(lines, first.name, first.owner);
    grid.WriteTo(lines, 2);
  }
  lines.Break();
  const uint64_t total = items.size() + diff.unlisted;
  lines.Add(0, "{} from A ({}) to B ({}){}.",
            total == 0 ? "No difference" : Count(total, "difference"), FormatUtc(diff.before),
            FormatUtc(diff.after),
            diff.exact ? ", which share " + Count(diff.nodes_compared, "node") : "");
  if (diff.unlisted > 0)
    lines.Add(0, "{} of them are not listed; narrow it with --root.", diff.unlisted);
  for (const std::string& what : diff.not_compared) lines.Add(0, "Not compared: {}.", what);
  return ViewText(lines, diff.gaps);
}

}  // namespace zkch
