#include "base/status.h"
#include "cli/diff.h"
#include "cli/programs.h"
#include "cli/viewing.h"

namespace zkch::cli {
namespace {

ViewCommand AddViewOfNode(Command& program, const std::string& name, const std::string& help) {
  ViewCommand added(program, name, help);
  added.command.Option("PATH", "", Times::kOnce, Path(added.request.path),
                       "The node, db.table, or db.table/CHILD");
  added.view->DeclareSource(added.command);
  added.view->DeclareScope(added.command);
  return added;
}

void AddDump(Command& program) {
  const auto view = std::make_shared<Viewing>("dump");
  Command dump = program.Subcommand("dump", "Save the tree, for --from");
  dump.Option("--output", "FILE", Times::kOptional, Text(view->request.output),
              "Written with mode 0600; default standard output");
  DeclareAclReading(dump, view->request.acls);
  view->DeclareSource(dump);
  view->DeclareScope(dump);
  dump.Action([view] {
    std::string& output = view->request.output;
    if (output.empty() && StdoutIsTerminal()) {
      return Fail(
          BadInput("a dump holds passwords as they are, so it is not printed to a terminal; "
                   "give --output FILE"));
    }
    if (output == "-") output.clear();
    return view->WithClient([&](const Client& client, const Control& control) {
      const absl::Status replaceable =
          output.empty() ? absl::OkStatus()
                         : view->CheckOutput(output, OutputKind::kDump, client.config());
      return replaceable.ok() ? view->Show(client, control) : Fail(replaceable);
    });
  });
}

}  // namespace

void DeclareBrowsing(Command& program) {
  program.Section("Look");
  ViewCommand show = AddViewOfNode(program, "show", "One node, decoded");
  show.view->DeclareFormat(show.command);

  ViewCommand get = AddViewOfNode(program, "get", "The value of a node, as it is stored");
  get.request.raw = !StdoutIsTerminal();
  get.command.Footer(
      "A file or a pipe gets the exact bytes, passwords included.\n"
      "A terminal gets them escaped and masked.");

  ViewCommand ls = AddViewOfNode(program, "ls", "The children of a node");
  ls.view->DeclareFormat(ls.command);
  ls.command.Flag("-l,--long", ls.request.with_stats, "With size, version, last write and session");
  ls.command.Flag("-R,--recursive", ls.request.recursive, "The paths of all nodes below it");

  ViewCommand du(program, "du", "What fills the tree: by kind, table and subtree");
  du.command.Option("PATH", "", Times::kOptional, Path(du.request.path),
                    "A path or db.table; default: --root");
  du.command.Option("--top", "N", Times::kOptional, Parsed(du.request.top, ParsePositive),
                    "How many tables and subtrees; default 10");
  du.DeclareUsual();
  AddDump(program);
}

}  // namespace zkch::cli
