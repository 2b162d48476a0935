#include "base/status.h"
#include "base/text.h"
#include "cli/common.h"
#include "cli/diff.h"
#include "cli/programs.h"
#include "zkch/report/browse.h"
#include "zkch/report/usage.h"

namespace zkch::cli {
namespace {

int PrintOrFail(const absl::StatusOr<std::string>& text) {
  return text.ok() ? Finish(*text, kClean) : Fail(text.status());
}

struct NodeFlags : Common {
  std::string path;
  ListOptions listing;

  Command Declare(Command& program, const std::string& name, const std::string& help) {
    Command command = program.Subcommand(name, help);
    command.Option("PATH", "", Times::kOnce, Path(path), "The node, db.table, or db.table/CHILD");
    DeclareSource(command);
    DeclareScope(command);
    return command;
  }
};

void AddShow(Command& program) {
  const auto flags = std::make_shared<NodeFlags>();
  Command command = flags->Declare(program, "show", "One node, decoded");
  flags->DeclareFormat(command);
  command.Action([flags] {
    return flags->WithClient([&](const Client& client, const Control&) {
      return PrintOrFail(ShowNode(client.tree(), flags->path, flags->format));
    });
  });
}

void AddGet(Command& program) {
  const auto flags = std::make_shared<NodeFlags>();
  Command command = flags->Declare(program, "get", "The value of a node, as it is stored");
  command.Footer(
      "A file or a pipe gets the exact bytes, passwords included.\n"
      "A terminal gets them escaped and masked.");
  command.Action([flags] {
    return flags->WithClient([&](const Client& client, const Control&) {
      if (StdoutIsTerminal()) return PrintOrFail(DisplayValue(client.tree(), flags->path));
      const absl::StatusOr<Node> node = client.tree().ReadOne(flags->path);
      return node.ok() ? Finish(node->data, kClean) : Fail(node.status());
    });
  });
}

void AddLs(Command& program) {
  const auto flags = std::make_shared<NodeFlags>();
  Command command = flags->Declare(program, "ls", "The children of a node");
  flags->DeclareFormat(command);
  command.Flag("-l,--long", flags->listing.with_stats,
               "With size, version, last write and session");
  command.Flag("-R,--recursive", flags->listing.recursive, "The paths of all nodes below it");
  command.Action([flags] {
    return flags->WithClient([&](const Client& client, const Control& control) -> int {
      ListOptions& listing = flags->listing;
      if (!listing.with_stats && !listing.recursive) {
        return PrintOrFail(ListNode(client.tree(), flags->path, flags->format));
      }
      listing.exclude = flags->scan.exclude;
      listing.format = flags->format;
      // A progress line would be drawn through the listing.
      const absl::Status listed =
          ListNodes(client.tree(), flags->path, listing, Print, {.cancelled = control.cancelled});
      return listed.ok() ? kClean : Fail(listed);
    });
  });
}

int Dump(const Client& client, const Control& control, const Common& common,
         const std::string& output, AclReading acls) {
  const bool to_file = !output.empty() && output != "-";
  if (to_file) {
    const absl::Status replaceable = common.CheckOutput(output, OutputKind::kDump, client.config());
    if (!replaceable.ok()) return Fail(replaceable);
  }
  const DumpOptions options{common.scan.root, common.scan.exclude, acls};
  const absl::StatusOr<DumpSummary> summary =
      to_file ? SaveDump(client.tree(), output, options, control)
              : WriteDump(client.tree(), Print, options, control);
  if (!summary.ok()) return Fail(summary.status());
  if (to_file) Tell(fmt::format("wrote {} to {}", Count(summary->nodes, "node"), output));
  if (summary->acls_assumed > 0) {
    Tell(
        fmt::format("note: every ACL that was read is the same, so it is assumed for {} more; "
                    "--acls all reads each, which takes much longer",
                    Count(summary->acls_assumed, "node")));
  }
  if (summary->acls_hidden > 0) {
    Tell(
        fmt::format("note: the server withheld the ACL of {}; for a backup, use an identity that "
                    "has the admin right",
                    Count(summary->acls_hidden, "node")));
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
  command.Option("PATH", "", Times::kOptional, Path(*path), "A path or db.table; default: --root");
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
  AddShow(program);
  AddGet(program);
  AddLs(program);
  AddDu(program);

  const auto common = std::make_shared<Common>();
  const auto output = std::make_shared<std::string>();
  Command dump = program.Subcommand("dump", "Save the tree, for --from");
  dump.Option("--output", "FILE", Times::kOptional, Text(*output),
              "Written with mode 0600; default standard output");
  const auto acls = std::make_shared<AclReading>(AclReading::kSample);
  DeclareAclReading(dump, *acls);
  common->DeclareSource(dump);
  common->DeclareScope(dump);
  dump.Action([common, output, acls] {
    if (output->empty() && StdoutIsTerminal()) {
      return Fail(
          BadInput("a dump holds passwords as they are, so it is not printed to a terminal; "
                   "give --output FILE"));
    }
    return common->WithClient([&](const Client& client, const Control& control) {
      return Dump(client, control, *common, *output, *acls);
    });
  });
}

}  // namespace zkch::cli
