#include "cli/common.h"
#include "cli/programs.h"

namespace zkch::cli {

void DeclareDoctor(Command& program) {
  const auto common = std::make_shared<Common>();
  Command command = program.Subcommand("doctor", "Say what is stuck or left over, and why");
  command.Option("PATH", "", Times::kAny, Path(common->check.paths),
                 "Report only what is under these");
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
  program.Subcommand("inventory-sql", "Print the query whose output --inventory takes").Action([] {
    return Finish(InventoryQuery(), kClean);
  });
}

}  // namespace zkch::cli
