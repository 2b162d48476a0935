#include "cli/diff.h"

#include <filesystem>

#include "base/status.h"
#include "base/text.h"
#include "cli/common.h"
#include "zkch/report/views.h"
#include "zkch/view/exact_diff.h"

namespace zkch::cli {
namespace {

struct DiffFlags {
  Common common;
  std::string a;
  std::string b;
  bool exact = false;
  AclReading acls = AclReading::kSample;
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

int ConcludeDiff(const ClusterDiff& diff, Format format) {
  const int code = diff.differences.empty() ? kClean : kFindings;
  return Finish(RenderDiff(diff, format), diff.gaps.empty() ? code : kIncomplete);
}

// A or B of --exact.
struct DiffSide {
  std::optional<Client> client;
  std::unique_ptr<TreeSource> source;
};

absl::StatusOr<DiffSide> OpenDiffSide(const Common& common, AclReading acls,
                                      const Control& control) {
  ZKCH_ASSIGN_OR_RETURN(Source source, common.ResolveSource());
  DiffSide side;
  if (!source.from.empty()) {
    source.offline.on_note = source.connection.on_note;
    ZKCH_ASSIGN_OR_RETURN(side.source, OpenTreeSource(source.from, source.offline, control));
    return side;
  }
  ZKCH_ASSIGN_OR_RETURN(Client client, Client::Open(source, control));
  TreeReader& tree = side.client.emplace(std::move(client)).tree();
  ZKCH_ASSIGN_OR_RETURN(side.source,
                        ViewAsSource(tree, {common.scan.root, common.scan.exclude, acls}));
  return side;
}

absl::StatusOr<ClusterDiff> DiffSidesExactly(const DiffFlags& flags) {
  const Control control = TerminalControl();
  std::vector<DiffSide> sides;
  for (const std::string& name : {flags.a, flags.b}) {
    ZKCH_ASSIGN_OR_RETURN(sides.emplace_back(),
                          OpenDiffSide(FlagsOfSide(flags, name), flags.acls, control));
  }
  const ScanOptions& scope = flags.common.scan;
  return DiffExactly(*sides[0].source, *sides[1].source,
                     {.paths = {scope.root}, .exclude = scope.exclude}, control);
}

int ShowDiff(const DiffFlags& flags) {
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
  if (flags.exact) {
    const absl::StatusOr<ClusterDiff> diff = DiffSidesExactly(flags);
    return diff.ok() ? ConcludeDiff(*diff, flags.common.format) : Fail(diff.status());
  }
  std::vector<Cluster> sides;
  for (const std::string& name : {flags.a, flags.b}) {
    Common side = FlagsOfSide(flags, name);
    const int code = side.WithClient([&](const Client& client, const Control& control) -> int {
      absl::StatusOr<Cluster> cluster = ScanForDiff(client.tree(), scope, control);
      if (!cluster.ok()) return Fail(cluster.status());
      sides.push_back(*std::move(cluster));
      return kClean;
    });
    if (code != kClean) return code;
  }
  // One empty side is a difference; two are the wrong root.
  const absl::Status found = RequireClickHouse(sides[sides[0].empty() ? 1 : 0], flags.common.scan);
  if (!found.ok()) return Fail(found);
  return ConcludeDiff(DiffClusters(sides[0], sides[1]), flags.common.format);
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
  command.Flag("--exact", flags->exact, "Prove a copy: every node, ACL, counter and version");
  DeclareAclReading(command, flags->acls);
  flags->common.DeclareSource(command);
  flags->common.DeclareScope(command);
  flags->common.DeclareFormat(command);
  command.Footer("Exit codes: 0 the same; 1 they differ; 2 bad usage or input; 4 could not read.");
  command.Action([flags] { return ShowDiff(*flags); });
}

}  // namespace zkch::cli
