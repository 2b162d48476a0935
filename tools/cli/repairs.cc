#include "base/file.h"
#include "base/status.h"
#include "cli/change.h"
#include "cli/programs.h"
#include "zkch/model/duration.h"

namespace zkch::cli {
namespace {

using Declarations = std::function<void(Command&, Change&)>;

void AddPlanning(Command& program, Repair repair, const std::string& help,
                 const Declarations& own) {
  const auto change = std::make_shared<Change>();
  change->request.repair = repair;
  Command command = program.Subcommand(std::string(ToString(repair)), help);
  own(command, *change);
  change->Declare(command);
  command.Action([change] { return change->PlanAndApply(); });
}

void AddEdit(Command& program, Repair repair, const std::string& help) {
  const auto change = std::make_shared<Change>();
  const auto values = std::make_shared<int>(0);
  Request& request = change->request;
  request.repair = repair;
  Command command = program.Subcommand(std::string(ToString(repair)), help);
  command.Option("PATH", "", Times::kOnce, Path(request.targets), "The node");
  const auto counted = [values](const Setter& setter) -> Setter {
    return [values, setter](const std::string& text) {
      return ++*values > 1 ? BadInput("give either VALUE or --file") : setter(text);
    };
  };
  const auto read_value = [](const std::string& file) {
    return ReadWholeFile(file == "-" ? "/dev/stdin" : file, Request::kMaxValueBytes);
  };
  if (repair == Repair::kRemove) {
    command.Flag("--recursive", request.recursive, "With all that is below it");
  } else {
    command.Option("VALUE", "", Times::kOptionalOrEmpty, counted(Text(request.value)),
                   "Its bytes, with no line break added");
    command.Option("--file", "FILE", Times::kOptional, counted(Parsed(request.value, read_value)),
                   "Take the exact bytes of this file; - is standard input");
  }
  if (repair == Repair::kCreate)
    command.Flag("--parents", request.recursive, "Create its missing parents too");
  change->DeclarePlan(command, "raw-edit, in or above a tree of ClickHouse's");
  command.Action([change, values] {
    if (change->request.repair == Repair::kSet && *values == 0) {
      return Fail(BadInput("give a VALUE, which may be '', or --file"));
    }
    return change->PlanAndApply();
  });
}

void AddRunning(Command& program, const std::string& name, const std::string& help,
                int (Change::*run)(), const Declarations& own) {
  const auto change = std::make_shared<Change>();
  Command command = program.Subcommand(name, help);
  own(command, *change);
  change->DeclareRun(command);
  command.Action([change, run] { return (*change.*run)(); });
}

}  // namespace

void DeclareRepairs(Command& program) {
  program.Section("Repair (a dry run until --apply)");
  const auto narrowing = [](Command& command, Change& change) {
    command.Option("PATH", "", Times::kAny, Path(change.common.check.paths),
                   "Only what is under these paths, or db.table");
  };
  const auto named = [](Command& command, Change& change) {
    command.Option("PATH", "", Times::kAtLeastOnce, Path(change.request.targets),
                   "Naming it states that it is gone");
  };
  AddPlanning(program, Repair::kFix, "Mend schema versions, counters, logs and stuck queues",
              [](Command& command, Change& change) {
                command.Option("PATH", "", Times::kAny, Path(change.common.check.paths),
                               "Only this table, replica, log, counter or entry, or what is below");
                command.Option(
                    "--stuck-after", "DURATION", Times::kOptional,
                    Parsed(change.common.check.stuck_after, ParseDuration),
                    "Leave younger S3Queue locks, and younger logs unless named; default 10m");
              });
  AddPlanning(program, Repair::kClean, "Remove all that the evidence shows to be orphaned",
              narrowing);
  AddPlanning(program, Repair::kDropReplica, "Remove a replica of a table or database", named);
  AddPlanning(program, Repair::kDropTable, "Remove a table, its remains, or an empty node", named);
  AddPlanning(program, Repair::kDropHost, "Remove all that belongs to one server",
              [&](Command& command, Change& change) {
                command.Option("HOST", "HOST[:PORT]", Times::kOnce,
                               Parsed(change.request.hosts, ParseServerName),
                               "Naming it states that it will never return");
                narrowing(command, change);
                command.Option("--wait", "DURATION", Times::kOptional,
                               Parsed(change.wait, ParseDuration),
                               "Wait this long for its session to expire");
              });

  AddEdit(program, Repair::kSet, "Set a node's value");
  AddEdit(program, Repair::kCreate, "Create a node");
  AddEdit(program, Repair::kRemove, "Remove a node");

  AddRunning(program, "apply", "Carry out a saved plan (needs no --apply)", &Change::ApplySaved,
             [](Command& command, Change& change) {
               command.Option("PLAN", "FILE", Times::kOnce, Text(change.plan_file),
                              "Saved with --plan");
               change.apply = true;
               change.DeclareJournal(command);
               change.common.DeclareAsking(command);
             });
  const auto journal = [](Command& command, Change& change) {
    command.Option("JOURNAL", "FILE", Times::kOnce, Text(change.journal), "The journal of the run");
  };
  AddRunning(program, "resume", "Finish an interrupted run", &Change::Resume,
             [&](Command& command, Change& change) {
               journal(command, change);
               change.common.DeclareAsking(command);
             });
  AddRunning(program, "undo", "Put back what a run changed", &Change::Undo,
             [&](Command& command, Change& change) {
               journal(command, change);
               command.Option("PATH", "", Times::kAny, Path(change.undo_scope.paths),
                              "Only what is at or under these");
               command.Option("--exclude", "PATH", Times::kAny, Path(change.undo_scope.exclude),
                              "Nothing that is at or under this");
             });
}

}  // namespace zkch::cli
