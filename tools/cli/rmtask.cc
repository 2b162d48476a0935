#include "base/status.h"
#include "cli/change.h"
#include "cli/programs.h"
#include "zkch/model/duration.h"

namespace zkch::cli {

void DeclareRmtask(Command& program) {
  const auto change = std::make_shared<Change>();
  const auto replica = std::make_shared<std::string>();
  Request& request = change->request;
  Selector& select = request.select;
  program.Option("TASK", "", Times::kAny, NameOrPath(request.targets),
                 "Name or path of a task; with --replica, of an entry");
  program.Section("Selection");
  program.Flag("--finished", select.finished, "Tasks that every host has finished");
  program.Flag("--abandoned", select.abandoned, "Tasks owed only by hosts with no sign of life");
  program.Flag("--tombstones", select.tombstones, "Tasks whose removal was not finished");
  program.Option("--older-than", "DURATION", Times::kOptional,
                 Parsed(select.older_than, ParseDuration),
                 "Only older ones; alone, all older ones");
  program.Option("--queue", "PATH", Times::kOptional, Path(request.queue),
                 "The DDL queue, where there are several");
  program.Option("--mark-finished", "HOST[:PORT]", Times::kAny,
                 Parsed(request.hosts, ParseServerName),
                 "Record a failure for this gone host instead");
  program.Option("--replica", "PATH", Times::kOptional, Path(*replica),
                 "Remove entries of this inactive replica's queue");
  program.Option("--type", "TYPE", Times::kAny, Parsed(select.types, ParseLogEntryType),
                 "Entries of this type: get, merge, mutate, ...");
  change->Declare(program);
  program.Action([change, replica] {
    Request& given = change->request;
    given.repair = given.hosts.empty() ? Repair::kRemoveTasks : Repair::kMarkFinished;
    if (!replica->empty()) {
      if (!given.queue.empty() || !given.hosts.empty()) {
        return Fail(BadInput("--queue and --mark-finished are for DDL tasks, not for --replica"));
      }
      given.repair = Repair::kRemoveQueueEntries;
      given.queue = *replica;
    }
    return change->PlanAndApply();
  });
}

}  // namespace zkch::cli
