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
                   "Only what is under these");
  };
  const auto named = [](Command& command, Change& change) {
    command.Option("PATH", "", Times::kAtLeastOnce, Path(change.request.targets),
                   "Naming it states that it is gone");
  };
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

  AddRunning(program, "apply", "Carry out a saved plan (needs no --apply)", &Change::ApplySaved,
             [](Command& command, Change& change) {
               command.Option("PLAN", "FILE", Times::kOnce, Text(change.plan_file),
                              "Saved with --plan");
               change.apply = true;
               change.DeclareJournal(command);
             });
  const auto journal = [](Command& command, Change& change) {
    command.Option("JOURNAL", "FILE", Times::kOnce, Text(change.journal), "The journal of the run");
  };
  AddRunning(program, "resume", "Finish an interrupted run", &Change::Resume, journal);
  AddRunning(program, "undo", "Put back the replicas and tables of a run", &Change::Undo, journal);
}

}  // namespace zkch::cli
