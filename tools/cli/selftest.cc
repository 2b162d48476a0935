#include "cli/programs.h"
#include "cli/viewing.h"

namespace zkch::cli {

void DeclareSelftest(Command& program) {
  ViewCommand test(program, "selftest", "Try on your server all that zkch assumes of one");
  test.command.Option("PARENT", "", Times::kOptional, Path(test.request.path),
                      "Where to make the scratch node, zkch-selftest; default /");
  test.view->DeclareSource(test.command);
  test.view->DeclareFormat(test.command);
  test.command.Flag("--apply", test.request.apply, "Run the checks; without it, only list them");
  test.command.Footer(
      "Exit codes: 0 no check failed; 1 a check failed; 2 bad usage or input;\n"
      "3 the scratch node is in use; 4 could not finish.");
}

}  // namespace zkch::cli
