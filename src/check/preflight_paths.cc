// What is already at the Keeper path that a CREATE names.
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/phrases.h"
#include "check/preflight_checks.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

constexpr const char* kPathHeading = "The path in Keeper";

bool CreatesReplica(const Statement& statement) {
  return statement.defines() && statement.verb != "ATTACH" && !statement.names.empty() &&
         statement.engine.starts_with("Replicated");
}

// Without a path and a replica, the first argument is a column such as the version.
bool GivesPath(const Statement& statement) {
  return !statement.engine_args.empty() &&
         statement.engine_args[0].find_first_of("/{") != std::string::npos;
}

// "name:/path" lies in one of the server's auxiliary_zookeepers.
std::optional<std::string> PathInMainKeeper(std::string path) {
  if (const size_t colon = path.find(":/"); colon != std::string::npos && colon < path.find('/')) {
    if (path.substr(0, colon) != "default") return std::nullopt;
    path.erase(0, colon + 1);
  }
  absl::StatusOr<std::string> normal = NormalizePath(path.starts_with('/') ? path : "/" + path);
  if (!normal.ok()) return std::nullopt;
  return *std::move(normal);
}

std::string WithKnownMacros(const std::string& text, const Statement& statement) {
  const auto value = [](const std::string& known, const char* macro) {
    return known.empty() ? macro : known;
  };
  return absl::StrReplaceAll(text,
                             {{"{database}", value(statement.names[0].database, "{database}")},
                              {"{table}", value(statement.names[0].table, "{table}")},
                              {"{uuid}", value(Lower(statement.uuid), "{uuid}")}});
}

void AddPathReason(Objections& out, const std::string& path, std::string summary,
                   std::vector<std::string> evidence, RemedyStep step) {
  out.Add({.kind = "path-leftover",
           .path = path,
           .summary = std::move(summary),
           .evidence = std::move(evidence),
           .group = kPathHeading,
           .steps = {std::move(step)}});
}

RemedyStep AdviseLookingAt(const Objections& out, const std::string& path) {
  return ZkchStep(out.options(), Effect::kReads, {"zkch-orphans", path},
                  "Choose another path, or see whether the leftovers can go:");
}

// Joining live replicas is how a table gets a new one, unless they hold the name under another
// table.
void ObjectToLiveReplicas(Objections& out, const Statement& statement, const Table& table,
                          const std::string& name) {
  const ObjectName& target = statement.names[0];
  for (const Replica& replica : table.replicas) {
    if (!replica.active || !replica.address || !FitsPattern(name, replica.name)) continue;
    const ObjectName holder{replica.address->database, replica.address->table};
    const bool same = holder.table == target.table &&
                      (target.database.empty() || holder.database == target.database);
    if (same && !statement.replaces) continue;
    out.Add(
        {.kind = "path-in-use",
         .path = table.path,
         .summary = fmt::format("The path belongs to the live table {}.", ToString(holder)),
         .evidence = {fmt::format("A CREATE as replica {} fails with REPLICA_ALREADY_EXISTS.",
                                  replica.name)},
         .group = kPathHeading,
         .steps = {ManualStep(Effect::kReads, "Choose another path, such as one with {uuid}.")}});
  }
}

void ObjectToTableAt(Objections& out, const Statement& statement, const Table& table) {
  if (table.being_dropped) {
    return AddPathReason(out, table.path,
                         "A server is still removing the table that was at this path.", {},
                         ManualStep(Effect::kReads, "Wait until the path is gone."));
  }
  if (table.replicas.empty()) {
    const char* effect = table.replicas_stat ? "A CREATE here must match the old schema."
                         : table.marked_dropped
                             ? "A CREATE here must first finish the removal."
                             : "A CREATE here fails with REPLICA_ALREADY_EXISTS.";
    return AddPathReason(out, table.path, "The path holds a half-dropped table.", {effect},
                         AdviseLookingAt(out, table.path));
  }
  const std::string name = statement.engine_args.size() > 1
                               ? WithKnownMacros(statement.engine_args[1], statement)
                               : "{replica}";
  std::vector<std::string> evidence;
  for (const Replica& replica : table.replicas) {
    if (replica.active || !FitsPattern(name, replica.name)) continue;
    evidence.push_back(fmt::format(
        "Replica {}{} is inactive; a CREATE under that name fails with REPLICA_ALREADY_EXISTS.",
        replica.name, Objections::On(out.ownership().servers().Of(replica))));
  }
  if (table.active_replicas() == 0) {
    evidence.emplace_back(
        "No replica is active. A new one must match the old schema, and has nobody to fetch from.");
  }
  if (!evidence.empty()) {
    AddPathReason(out, table.path,
                  fmt::format("The path holds inactive replicas of {}.", TableLabel(table)),
                  std::move(evidence), AdviseLookingAt(out, table.path));
  }
  ObjectToLiveReplicas(out, statement, table, name);
}

void ObjectToDatabaseAt(Objections& out, const Statement& statement, const Database& database) {
  const std::vector<std::string>& args = statement.engine_args;
  const std::string name =
      WithKnownMacros(fmt::format("{}|{}", args.size() > 1 ? args[1] : "{shard}",
                                  args.size() > 2 ? args[2] : "{replica}"),
                      statement);
  const bool abandoned = std::ranges::none_of(database.replicas, &DatabaseReplica::active);
  std::vector<std::string> evidence;
  for (const DatabaseReplica& replica : database.replicas) {
    if (!replica.active && FitsPattern(name, replica.name)) {
      evidence.push_back(
          fmt::format("Replica {} is inactive, and its name is taken.", replica.name));
    }
  }
  if (abandoned)
    evidence.emplace_back("No replica is active. A new one would inherit the old tables.");
  if (evidence.empty()) return;
  AddPathReason(out, database.path, "The path holds leftovers of a Replicated database.",
                std::move(evidence), AdviseLookingAt(out, database.path));
}

void ObjectToNodeAt(Objections& out, const Statement& statement, const NodeRef& node) {
  if (out.cluster().FindGapIn(node.path) != nullptr) return;
  const Table* table = out.cluster().FindTable(node.path);
  const Database* database = out.cluster().FindDatabase(node.path);
  if (statement.object == "DATABASE") {
    if (database != nullptr) return ObjectToDatabaseAt(out, statement, *database);
  } else if (table != nullptr) {
    return ObjectToTableAt(out, statement, *table);
  }
  AddPathReason(
      out, node.path,
      node.stat.num_children == 0 ? "An empty node is at the path."
                                  : "Something else is at the path.",
      {"ClickHouse must create this node itself, so even an empty one makes the CREATE fail."},
      ZkchStep(out.options(), Effect::kReads, {"zkch", "ls", node.path},
               "Choose another path, or find out whose it is:"));
}

}  // namespace

bool FitsPattern(std::string_view pattern, std::string_view text) {
  // The lengths of the prefixes of `text` that the pattern so far can stand for.
  std::vector<bool> reached(text.size() + 1);
  reached[0] = true;
  while (!pattern.empty()) {
    const size_t close = pattern[0] == '{' ? pattern.find('}') : std::string_view::npos;
    const bool macro = close != std::string_view::npos;
    std::vector<bool> next(reached.size());
    for (size_t i = 0; i < text.size(); ++i) {
      next[i + 1] =
          macro ? (reached[i] || next[i]) && text[i] != '/' : reached[i] && text[i] == pattern[0];
    }
    reached = std::move(next);
    pattern.remove_prefix(macro ? close + 1 : 1);
  }
  return reached.back();
}

std::optional<std::string> CreatedPathPattern(const Statement& statement) {
  if (!CreatesReplica(statement) || !GivesPath(statement)) return std::nullopt;
  const std::string path = WithKnownMacros(statement.engine_args[0], statement);
  if (path.find("{uuid}") != std::string::npos) return std::nullopt;
  return PathInMainKeeper(path);
}

void CheckCreatedPath(Objections& out, const Statement& statement,
                      const std::vector<NodeRef>& existing) {
  if (statement.defines() && statement.engine.empty() && !statement.copied_from.table.empty()) {
    out.Unseen(
        fmt::format("The engine is copied from {}, so its path, if it has one, was not checked.",
                    ToString(statement.copied_from)));
  }
  if (!CreatesReplica(statement)) return;
  const std::string& target = statement.targets[0];
  if (!GivesPath(statement)) {
    return out.Unseen(
        fmt::format("The path of {} is not in the statement, and was not checked. The default one "
                    "is new for each table.",
                    target));
  }
  if (!PathInMainKeeper(statement.engine_args[0])) {
    return out.Unseen(fmt::format(
        "The path of {} is malformed or in an auxiliary Keeper, and was not checked.", target));
  }
  const std::optional<std::string> pattern = CreatedPathPattern(statement);
  if (!pattern) return;
  if (pattern->find('{') != std::string::npos) {
    out.Unseen(fmt::format(
        "Only servers know the macros in {}. Each was taken to be any text without a slash.",
        *pattern));
  }
  for (const NodeRef& node : existing) {
    if (FitsPattern(*pattern, node.path)) ObjectToNodeAt(out, statement, node);
  }
}

}  // namespace zkch
