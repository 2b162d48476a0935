#include "cli/programs.h"
#include "cli/viewing.h"

namespace zkch::cli {

void DeclareOrphans(Command& program) {
  const auto common = std::make_shared<Viewing>("orphans");
  program.Option("PATH", "", Times::kAny, Path(common->check.paths),
                 "Report only what is under these paths, or db.table");
  common->DeclareSource(program);
  common->DeclareScope(program);
  common->DeclareEvidence(program);
  common->DeclareAges(program);
  common->DeclareAll(program);
  common->DeclareFormat(program);
  common->DeclareVerbose(program);
  program.Footer(kExitCodeHelp);
  program.Action([common] { return common->Show(); });
}

}  // namespace zkch::cli
