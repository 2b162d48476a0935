#include "cli/common.h"
#include "cli/programs.h"

namespace zkch::cli {

void DeclareSelftest(Command& program) {
  const auto common = std::make_shared<Common>();
  const auto options = std::make_shared<SelftestOptions>();
  Command command =
      program.Subcommand("selftest", "Try on your server all that zkch assumes of one");
  command.Option("PARENT", "", Times::kOptional, Path(options->parent),
                 "Where to make the scratch node, zkch-selftest; default /");
  common->DeclareSource(command);
  common->DeclareFormat(command);
  command.Flag("--apply", options->apply, "Run the checks; without it, only list them");
  command.Footer(
      "Exit codes: 0 no check failed; 1 a check failed; 2 bad usage or input;\n"
      "3 the scratch node is in use; 4 could not finish.");
  command.Action([common, options] {
    return common->WithClient([&](const Client& client, const Control& control) {
      const absl::StatusOr<SelftestReport> report = client.Selftest(*options, control);
      if (!report.ok()) return Fail(report.status());
      const int verdict = report->any_failed() ? kFindings : kClean;
      return Finish(RenderSelftest(*report, common->format),
                    report->status.ok() ? verdict : kIncomplete);
    });
  });
}

}  // namespace zkch::cli
