#include "base/status.h"
#include "cli/change.h"
#include "cli/programs.h"
#include "cli/viewing.h"

namespace zkch::cli {
namespace {

int RestoreAsFiles(Change& change, const std::string& directory) {
  const Common& common = change.common;
  if (!common.source.server.empty() || !common.source.config.empty() ||
      !common.source.keeper.empty()) {
    return Fail(BadInput("--data-dir writes files; it takes no --server, --config or --keeper"));
  }
  if (!change.plan_file.empty() || !change.journal.empty()) {
    return Fail(
        BadInput("--data-dir has no plan file and no journal; to undo it, remove its files"));
  }
  Viewing files("restore-data-dir");
  static_cast<Common&>(files) = common;
  files.source.from = change.request.source.path;  // So that no server is looked for.
  files.request.restore = change.request;
  files.request.restore.scan = common.scan;
  files.request.output = directory;
  files.request.apply = change.apply;
  const absl::StatusOr<Source> resolved = files.ResolveSource();
  return resolved.ok() ? files.Show(*resolved) : Fail(resolved.status());
}

}  // namespace

void DeclareRestore(Command& program) {
  const auto change = std::make_shared<Change>();
  Request& request = change->request;
  request.repair = Repair::kRestore;
  Command command =
      program.Subcommand("restore", "Put a tree back, with its counters and versions");
  command.Option("SOURCE", "FILE", Times::kOnce, Text(request.source.path),
                 "A dump, a ZooKeeper data directory, or - for standard input");
  command.Option("PATH", "", Times::kAny, Path(request.targets), "Only what is at or under these");
  command.Option("--exclude", "PATH", Times::kAny, Path(change->common.scan.exclude),
                 "Nothing that is at or under this");
  // Optional, so that an empty DIR is an error, and never means the default server.
  const auto directory = std::make_shared<std::optional<std::string>>();
  command.Option(
      "--data-dir", "DIR", Times::kOptional,
      [directory](const std::string& text) {
        *directory = text;
        return absl::OkStatus();
      },
      "Write ZooKeeper's files there, in place of a server");
  change->DeclareRun(command);
  change->DeclareJournal(command);
  change->DeclareSaveAndAccept(command, "stale-dump, zero-copy or data-loss");
  change->common.DeclareAsking(command);
  command.Action([change, directory] {
    Source& target = change->common.source;
    if (!target.from.empty()) {
      return Fail(BadInput("restore reads SOURCE, and writes to --server; it takes no --from"));
    }
    change->request.source.log_dir = std::exchange(target.offline.log_dir, {});
    change->request.source.at = std::exchange(target.offline.at, {});
    if (*directory) return RestoreAsFiles(*change, **directory);
    return change->PlanAndApply();
  });
}

}  // namespace zkch::cli
