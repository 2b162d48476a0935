#include "cli/viewing.h"

namespace zkch::cli {
namespace {

int ExitCodeOfView(const absl::StatusOr<ViewResult>& result) {
  if (!result.ok()) return Fail(result.status());
  if (!result->status.ok()) return ExitCodeOf(result->status);
  return result->found ? kFindings : kClean;
}

}  // namespace

ViewRequest Viewing::Completed() const {
  ViewRequest whole = request;
  whole.format = format;
  whole.verbose = verbose;
  whole.scan = scan;
  whole.check = check;
  whole.on_note = Tell;
  whole.on_warnings = Warn;
  return whole;
}

int Viewing::Show() {
  return WithClient(
      [&](const Client& client, const Control& control) { return Show(client, control); });
}

int Viewing::Show(const Client& client, const Control& control) const {
  return ExitCodeOfView(RunView(client, Completed(), Print, control));
}

int Viewing::Show(const Source& chosen) const {
  return ExitCodeOfView(RunView(chosen, Completed(), Print, TerminalControl()));
}

ViewCommand::ViewCommand(Command& program, const std::string& name, const std::string& help)
    : view(std::make_shared<Viewing>(name)),
      request(view->request),
      command(program.Subcommand(name, help)) {
  command.Action([shown = view] { return shown->Show(); });
}

void ViewCommand::DeclareUsual() {
  view->DeclareSource(command);
  view->DeclareScope(command);
  view->DeclareFormat(command);
}

void ViewCommand::DeclareAliases() {
  command.Option("--host-alias", "A=B", Times::kAny,
                 Parsed(view->check.evidence.aliases, ParseHostAlias), "Two names are one server");
}

}  // namespace zkch::cli
