#include "cli/programs.h"
#include "cli/viewing.h"

namespace zkch::cli {

void DeclareDoctor(Command& program) {
  ViewCommand doctor(program, "doctor", "Say what is stuck or left over, and why");
  doctor.command.Option("PATH", "", Times::kAny, Path(doctor.view->check.paths),
                        "Report only what is under these paths, or db.table");
  doctor.view->DeclareDiagnosis(doctor.command);
  doctor.view->DeclareFormat(doctor.command);
  doctor.view->DeclareVerbose(doctor.command);
  doctor.command.Footer(kExitCodeHelp);

  ViewCommand script(program, "script", "Print all SQL that the doctor asks of one server");
  script.command.Option("HOST", "", Times::kOnce, Parsed(script.request.hosts, ParseServerName),
                        "HOST[:TCP_PORT]");
  script.view->DeclareDiagnosis(script.command);
  script.view->DeclareFormat(script.command);

  ViewCommand ensemble(program, "ensemble", "Each member's role, lag, latency and size");
  ensemble.view->DeclareSource(ensemble.command);
  ensemble.view->DeclareFormat(ensemble.command);
  ensemble.command.Footer(kExitCodeHelp);
  // It opens no session, since there may be no quorum.
  ensemble.command.Action([view = ensemble.view] {
    const absl::StatusOr<Source> source = view->ResolveSource();
    return source.ok() ? view->Show(*source) : Fail(source.status());
  });

  program.Subcommand("inventory-sql", "Print the query whose output --inventory takes").Action([] {
    return Finish(InventoryQuery(), kClean);
  });
}

}  // namespace zkch::cli
