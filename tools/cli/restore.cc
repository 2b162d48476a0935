#include "base/status.h"
#include "cli/change.h"
#include "cli/programs.h"

namespace zkch::cli {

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
  change->DeclareRun(command);
  change->DeclareJournal(command);
  change->DeclareSaveAndAccept(command, "stale-dump or zero-copy");
  command.Action([change] {
    Source& target = change->common.source;
    if (!target.from.empty()) {
      return Fail(BadInput("restore reads SOURCE, and writes to --server; it takes no --from"));
    }
    change->request.source.log_dir = std::exchange(target.offline.log_dir, {});
    change->request.source.at = std::exchange(target.offline.at, {});
    return change->PlanAndApply();
  });
}

}  // namespace zkch::cli
