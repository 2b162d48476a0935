#include "base/status.h"
#include "base/text.h"
#include "cli/common.h"
#include "cli/programs.h"
#include "zkch/report/browse.h"
#include "zkch/report/usage.h"

namespace zkch::cli {
namespace {

using NodeView = absl::StatusOr<std::string> (*)(TreeReader&, const std::string&, Format);

void AddNodeView(Command& program, const std::string& name, const std::string& help,
                 NodeView view) {
  const auto common = std::make_shared<Common>();
  const auto path = std::make_shared<std::string>();
  Command command = program.Subcommand(name, help);
  command.Option("PATH", "", Times::kOnce, Path(*path), "The node");
  common->DeclareSource(command);
  common->DeclareScope(command);
  common->DeclareFormat(command);
  command.Action([common, path, view] {
    return common->WithClient([&](const Client& client, const Control&) {
      const absl::StatusOr<std::string> text = view(client.tree(), *path, common->format);
      return text.ok() ? Finish(*text, kClean) : Fail(text.status());
    });
  });
}

int Dump(const Client& client, const Control& control, const ScanOptions& scope,
         const std::string& output) {
  const DumpOptions options{scope.root, scope.exclude};
  const absl::StatusOr<DumpSummary> summary =
      output.empty() || output == "-" ? WriteDump(client.tree(), Print, options, control)
                                      : SaveDump(client.tree(), output, options, control);
  if (!summary.ok()) return Fail(summary.status());
  if (!output.empty() && output != "-") {
    Tell(fmt::format("wrote {} to {}", Count(summary->nodes, "node"), output));
  }
  if (summary->unreadable.empty()) return kClean;
  return Fail(absl::PermissionDeniedError("the dump is incomplete; no permission to read " +
                                          JoinSome(summary->unreadable)));
}

void AddDu(Command& program) {
  const auto common = std::make_shared<Common>();
  const auto path = std::make_shared<std::string>();
  const auto top = std::make_shared<size_t>(10);
  Command command = program.Subcommand("du", "What fills the tree: by kind, table and subtree");
  command.Option("PATH", "", Times::kOptional, Path(*path), "Default: --root");
  command.Option("--top", "N", Times::kOptional, Parsed(*top, ParsePositive),
                 "How many tables and subtrees; default 10");
  common->DeclareSource(command);
  common->DeclareScope(command);
  common->DeclareFormat(command);
  command.Action([common, path, top] {
    return common->WithClient([&](const Client& client, const Control& control) {
      const ScanOptions scope{path->empty() ? common->scan.root : *path, common->scan.exclude};
      const absl::StatusOr<Usage> usage = MeasureUsage(client.tree(), scope, *top, control);
      if (!usage.ok()) return Fail(usage.status());
      return Finish(RenderUsage(*usage, common->format),
                    usage->gaps.empty() ? kClean : kIncomplete);
    });
  });
}

}  // namespace

void DeclareBrowsing(Command& program) {
  program.Section("Look");
  AddNodeView(program, "show", "One node, decoded", ShowNode);
  AddNodeView(program, "ls", "The children of a node", ListNode);
  AddDu(program);

  const auto common = std::make_shared<Common>();
  const auto output = std::make_shared<std::string>();
  Command dump = program.Subcommand("dump", "Save the tree, for --from");
  dump.Option("--output", "FILE", Times::kOptional, Text(*output),
              "Written with mode 0600; default standard output");
  common->DeclareSource(dump);
  common->DeclareScope(dump);
  dump.Action([common, output] {
    if (output->empty() && StdoutIsTerminal()) {
      return Fail(
          BadInput("a dump holds passwords as they are, so it is not printed to a terminal; "
                   "give --output FILE"));
    }
    return common->WithClient([&](const Client& client, const Control& control) {
      return Dump(client, control, common->scan, *output);
    });
  });
}

}  // namespace zkch::cli
