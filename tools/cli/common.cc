#include "cli/common.h"

#include <algorithm>
#include <set>

#include "base/status.h"
#include "base/text.h"
#include "zkch/keeper/path.h"
#include "zkch/model/duration.h"
#include "zkch/view/table.h"

namespace zkch::cli {
namespace {

absl::StatusOr<Format> ParseFormat(std::string_view text) {
  if (text == "text") return Format::kText;
  if (text == "json") return Format::kJson;
  return BadInput("'{}' is neither text nor json", text);
}

void AddFlag(std::vector<std::string>& flags, std::string_view name, std::string_view value) {
  flags.push_back(fmt::format("{} {}", name, ShellQuote(value)));
}

// Where the paths of this command line are kept. Their macros wait for the configuration.
struct PathArguments {
  std::set<std::string*> single;
  std::set<std::vector<std::string>*> lists;
  std::set<const void*> own_names;  // Those whose command reads a name by itself.
};

PathArguments& GivenPaths() {
  static PathArguments given;
  return given;
}

absl::StatusOr<std::string> ParsePathArgument(const std::string& text) {
  return text.starts_with('{') || IsTableName(text) ? text : NormalizePath(text);
}

absl::Status ExpandGivenPaths(const Client& client) {
  std::set<std::string*> paths = GivenPaths().single;
  for (std::vector<std::string>* list : GivenPaths().lists) {
    for (std::string& path : *list) paths.insert(&path);
  }
  for (std::string* path : paths) {
    const bool is_path = path->starts_with('/') || path->starts_with('{');
    if (!is_path || path->find('{') == std::string::npos) continue;
    ZKCH_ASSIGN_OR_RETURN(*path, client.ExpandPath(*path));
  }
  return absl::OkStatus();
}

bool GivesTableName() {
  const PathArguments& given = GivenPaths();
  const auto single = [&](const std::string* path) {
    return !given.own_names.contains(path) && IsTableName(*path);
  };
  const auto list = [&](const std::vector<std::string>* paths) {
    return !given.own_names.contains(paths) && std::ranges::any_of(*paths, IsTableName);
  };
  return std::ranges::any_of(given.single, single) || std::ranges::any_of(given.lists, list);
}

// Replaces each db.table with its paths.
absl::Status ResolveGivenNames(const Client& client, const Common& common, const Control& control) {
  if (!GivesTableName()) return absl::OkStatus();
  ScanOptions scope = common.scan;
  if (IsTableName(scope.root)) scope.root = "/";
  std::erase_if(scope.exclude, IsTableName);
  ZKCH_ASSIGN_OR_RETURN(const Cluster cluster, client.Scan(scope, control));
  const PathArguments& given = GivenPaths();
  for (std::string* path : given.single) {
    if (given.own_names.contains(path) || !IsTableName(*path)) continue;
    ZKCH_ASSIGN_OR_RETURN(const Names found, ResolveTablePaths(cluster, *path, Matches::kOne));
    *path = found.front();
  }
  for (std::vector<std::string>* list : given.lists) {
    if (given.own_names.contains(list)) continue;
    const Matches matches = common.writes ? Matches::kOne : Matches::kAll;
    for (const std::string& path : std::exchange(*list, {})) {
      Names found{path};
      if (IsTableName(path)) {
        ZKCH_ASSIGN_OR_RETURN(found, ResolveTablePaths(cluster, path, matches));
      }
      list->insert(list->end(), found.begin(), found.end());
    }
  }
  return absl::OkStatus();
}

// What a suggested command needs to see the same tree in the same way.
std::string CommandFlags(const Common& common) {
  std::vector<std::string> flags;
  if (!common.SourceFlags().empty()) flags.push_back(common.SourceFlags());
  if (common.scan.root != "/") AddFlag(flags, "--root", common.scan.root);
  for (const std::string& path : common.scan.exclude) AddFlag(flags, "--exclude", path);
  return Join(flags, " ");
}

}  // namespace

const char* const kExitCodeHelp =
    "Exit codes: 0 nothing found, or done; 1 findings; 2 bad usage or input;\n"
    "3 refused by a guard; 4 could not read or finish.";

absl::StatusOr<uint32_t> ParsePositive(std::string_view text) {
  const uint32_t number = ParseInt<uint32_t>(text).value_or(0);
  if (number == 0) return BadInput("'{}' is not a whole number above zero", text);
  return number;
}

Setter Path(std::string& target) {
  GivenPaths().single.insert(&target);
  return Parsed(target, ParsePathArgument);
}

Setter Path(std::vector<std::string>& target) {
  GivenPaths().lists.insert(&target);
  return Parsed(target, ParsePathArgument);
}

Setter NameOrPath(std::string& target) {
  GivenPaths().single.insert(&target);
  GivenPaths().own_names.insert(&target);
  return Text(target);
}

Setter NameOrPath(std::vector<std::string>& target) {
  GivenPaths().lists.insert(&target);
  GivenPaths().own_names.insert(&target);
  return Text(target);
}

void Common::DeclareScope(Command& command) {
  command.Section("Source");
  command.Option("--root", "PATH", Times::kOptional, Path(scan.root),
                 "Where ClickHouse's trees are; default /");
  command.Option("--exclude", "PATH", Times::kAny, Path(scan.exclude),
                 "A subtree that is not ClickHouse's");
}

void Common::DeclareEvidence(Command& command) {
  Evidence& evidence = check.evidence;
  command.Section("Evidence (repeatable)");
  command.Option("--gone-host", "HOST[:PORT]", Times::kAny,
                 Parsed(evidence.gone_hosts, ParseServerName), "This server will never return");
  command.Option("--gone-replica", "NAME", Times::kAny, Text(evidence.gone_replicas),
                 "Nobody owns the replicas of this name");
  command.Option("--host-alias", "A=B", Times::kAny, Parsed(evidence.aliases, ParseHostAlias),
                 "Two names are one server");
  const auto load_inventory = [this](const std::string& text) {
    inventory_paths.push_back(text.substr(text.find('=') + 1));
    return AddInventory(text, check.evidence);
  };
  command.Option("--inventory", "HOST[:PORT]=PATH", Times::kAny, load_inventory,
                 "Its data directory or inventory-sql; or DIR of zkch inventory");
  DeclareAsking(command);
}

void Common::DeclareAges(Command& command) {
  command.Section("Options");
  command.Option("--min-age", "DURATION", Times::kOptional, Parsed(check.min_age, ParseDuration),
                 "Leave younger tasks and nodes alone; default 1h");
  command.Option("--tables-root", "PATH", Times::kOptional, Path(check.tables_root),
                 "Parent of {uuid} paths; default /clickhouse/tables");
}

void Common::DeclareDiagnosis(Command& command) {
  DeclareSource(command);
  DeclareScope(command);
  DeclareEvidence(command);
  DeclareAges(command);
  command.Option("--stuck-after", "DURATION", Times::kOptional,
                 Parsed(check.stuck_after, ParseDuration),
                 "The age at which waiting counts; default 10m");
  DeclareAll(command);
  command.Option("--max-buffer", "BYTES", Times::kOptional, Parsed(check.max_buffer, ParsePositive),
                 "The servers' jute.maxbuffer; default 1048575");
  command.Option("--max-entries", "N", Times::kOptional, Parsed(check.max_entries, ParsePositive),
                 "Queue entries of each sort to check; default 10000");
}

void Common::DeclareAll(Command& command) {
  command.Section("Options");
  command.Flag("--all", check.include_owned, "Also show what an inventory claims");
}

void Common::DeclareFormat(Command& command) {
  command.Section("Options");
  command.Option("--format", "text|json", Times::kOptional, Parsed(format, ParseFormat),
                 "Default text");
}

void Common::DeclareVerbose(Command& command) {
  command.Section("Options");
  command.Flag("--verbose", verbose, "List every item, however many are alike");
}

int Common::ResolveNames() {
  if (!GivesTableName()) return kClean;
  return WithClient([](const Client&, const Control&) { return kClean; });
}

int Common::WithClient(const std::function<int(const Client&, const Control&)>& body,
                       const std::function<int(const absl::Status&)>& if_not_open) {
  const absl::StatusOr<Source> chosen = ResolveSource();
  if (!chosen.ok()) return Fail(chosen.status());
  const Control control = TerminalControl();
  const absl::StatusOr<Client> client = Client::Open(*chosen, control);
  if (!client.ok()) return if_not_open(client.status());
  if (const absl::Status expanded = ExpandGivenPaths(*client); !expanded.ok())
    return Fail(expanded);
  if (const absl::Status resolved = ResolveGivenNames(*client, *this, control); !resolved.ok())
    return Fail(resolved);
  check.command_flags = CommandFlags(*this);
  return body(*client, control);
}

}  // namespace zkch::cli
