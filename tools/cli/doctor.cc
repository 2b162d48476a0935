#include "cli/common.h"
#include "cli/programs.h"
#include "zkch/report/script.h"

namespace zkch::cli {
namespace {

void AddScript(Command& program) {
  const auto common = std::make_shared<Common>();
  const auto host = std::make_shared<ServerName>();
  Command command =
      program.Subcommand("script", "Print all SQL that the doctor asks of one server");
  command.Option("HOST", "", Times::kOnce, Parsed(*host, ParseServerName), "HOST[:TCP_PORT]");
  common->DeclareDiagnosis(command);
  common->DeclareFormat(command);
  command.Action([common, host] {
    return common->WithClient([&](const Client& client, const Control& control) {
      const absl::StatusOr<Diagnosis> diagnosis =
          client.Diagnose(common->check, common->scan, control);
      if (!diagnosis.ok()) return Fail(diagnosis.status());
      // A script from half a report could restore the wrong replica first.
      if (!diagnosis->report.status().ok()) return Fail(diagnosis->report.status());
      Warn(diagnosis->report.warnings);
      const absl::StatusOr<Script> script =
          MakeScript(diagnosis->cluster, diagnosis->options, diagnosis->report, *host);
      return script.ok() ? Finish(RenderScript(*script, common->format), kClean)
                         : Fail(script.status());
    });
  });
}

}  // namespace

void DeclareDoctor(Command& program) {
  const auto common = std::make_shared<Common>();
  Command command = program.Subcommand("doctor", "Say what is stuck or left over, and why");
  command.Option("PATH", "", Times::kAny, Path(common->check.paths),
                 "Report only what is under these paths, or db.table");
  common->DeclareDiagnosis(command);
  common->DeclareFormat(command);
  common->DeclareVerbose(command);
  command.Footer(kExitCodeHelp);
  command.Action([common] {
    return common->WithClient([&](const Client& client, const Control& control) {
      const absl::StatusOr<Diagnosis> diagnosis =
          client.Diagnose(common->check, common->scan, control);
      if (!diagnosis.ok()) return Fail(diagnosis.status());
      return common->Conclude(diagnosis->report, diagnosis->report.alarming());
    });
  });
  AddScript(program);
  program.Subcommand("inventory-sql", "Print the query whose output --inventory takes").Action([] {
    return Finish(InventoryQuery(), kClean);
  });
}

}  // namespace zkch::cli
