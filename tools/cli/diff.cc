#include "cli/diff.h"

#include <filesystem>

#include "base/status.h"
#include "base/text.h"
#include "cli/viewing.h"

namespace zkch::cli {
namespace {

struct DiffFlags {
  Viewing common{"diff"};
  std::string a;
  std::string b;
};

absl::StatusOr<AclReading> ParseAclReading(std::string_view text) {
  if (text == "sample") return AclReading::kSample;
  if (text == "all") return AclReading::kAll;
  if (text == "none") return AclReading::kNone;
  return BadInput("'{}' is not sample, all or none", text);
}

// A file if there is one of that name; else a server, if it has a port.
Source SourceNamed(const std::string& name, Source source) {
  std::error_code ignored;
  const std::string_view hosts = std::string_view(name).substr(0, name.find('/'));
  const bool server = !std::filesystem::exists(name, ignored) && hosts.find(':') != hosts.npos &&
                      ParseInt(hosts.substr(hosts.rfind(':') + 1));
  source.config.clear();
  source.keeper.clear();
  source.server = server ? name : "";
  source.from = server ? "" : name;
  return source;
}

// An empty name stands for the source flags.
Common FlagsOfSide(const DiffFlags& flags, const std::string& name) {
  Common side = flags.common;
  if (!name.empty()) side.source = SourceNamed(name, side.source);
  // --at and --log-dir are for A, if that is a file and B is a server.
  const bool a_is_file = !SourceNamed(flags.a, {}).from.empty();
  if (a_is_file && side.source.from.empty()) side.source.offline = {};
  return side;
}

int ShowDiff(DiffFlags& flags) {
  if (flags.a.empty()) return Fail(BadInput("A is empty; give a dump or HOST:PORT"));
  const Source& given = flags.common.source;
  if (!flags.b.empty() && (!given.server.empty() || !given.from.empty() || !given.config.empty() ||
                           !given.keeper.empty())) {
    return Fail(BadInput("--config, --server and --from stand for B; give only one of them and B"));
  }
  const ScanOptions& scope = flags.common.scan;
  if (flags.b.empty() && given.server.empty() &&
      (scope.root + Join(scope.exclude)).find('{') != std::string::npos) {
    return Fail(
        BadInput("macros may differ between A and B; write them out in --root and --exclude"));
  }
  if (flags.a == "-" && (flags.b == "-" || given.from == "-")) {
    return Fail(BadInput("only one of A and B can be standard input"));
  }
  Common a = FlagsOfSide(flags, flags.a);
  if (const int code = a.ResolveNames(); code != kClean) return code;
  const absl::StatusOr<Source> before = a.ResolveSource();
  if (!before.ok()) return Fail(before.status());
  flags.common.request.before = *before;
  const absl::StatusOr<Source> after = FlagsOfSide(flags, flags.b).ResolveSource();
  return after.ok() ? flags.common.Show(*after) : Fail(after.status());
}

}  // namespace

void DeclareAclReading(Command& command, AclReading& acls) {
  command.Option("--acls", "sample|all|none", Times::kOptional, Parsed(acls, ParseAclReading),
                 "Default sample: all if they are few or differ");
}

void DeclareDiff(Command& program) {
  const auto flags = std::make_shared<DiffFlags>();
  Command command =
      program.Subcommand("diff", "What changed between two dumps, or a dump and a server");
  command.Option("A", "", Times::kOnce, Text(flags->a), "A dump, or HOST:PORT[/chroot]");
  command.Option("B", "", Times::kOptional, Text(flags->b), "Likewise; default --server");
  command.Flag("--exact", flags->common.request.exact,
               "Prove a copy: every node, ACL, counter and version");
  DeclareAclReading(command, flags->common.request.acls);
  flags->common.DeclareSource(command);
  flags->common.DeclareScope(command);
  flags->common.DeclareFormat(command);
  command.Footer("Exit codes: 0 the same; 1 they differ; 2 bad usage or input; 4 could not read.");
  command.Action([flags] { return ShowDiff(*flags); });
}

}  // namespace zkch::cli
