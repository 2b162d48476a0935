#include "cli/common.h"
#include "cli/programs.h"

namespace zkch::cli {

void DeclareOrphans(Command& program) {
  const auto common = std::make_shared<Common>();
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
  program.Action([common] {
    return common->WithClient([&](const Client& client, const Control& control) {
      const absl::StatusOr<Report> report =
          client.FindOrphans(common->check, common->scan, control);
      if (!report.ok()) return Fail(report.status());
      return common->Conclude(*report, !report->findings.empty());
    });
  });
}

}  // namespace zkch::cli
