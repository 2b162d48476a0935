// The flags that commands share.
#pragma once

#include "base/output_file.h"
#include "cli/options.h"
#include "cli/terminal.h"
#include "zkch/report/format.h"
#include "zkch/zkch.h"

namespace zkch::cli {

struct Common {
  Source source;
  ScanOptions scan;
  CheckOptions check;
  Format format = Format::kText;
  bool verbose = false;
  std::string identity_file;
  std::vector<std::string> inventory_paths;
  bool writes = false;  // Then a db.table must mean one table, and not all its shards.

  void DeclareSource(Command& command);
  void DeclareScope(Command& command);
  void DeclareEvidence(Command& command);
  void DeclareAsking(Command& command, Times urls = Times::kAny);
  void DeclareAges(Command& command);
  // The source, scope, evidence and thresholds of Client::Diagnose.
  void DeclareDiagnosis(Command& command);
  void DeclareAll(Command& command);
  void DeclareFormat(Command& command);
  void DeclareVerbose(Command& command);

  // `source`, completed from the environment and from files.
  absl::StatusOr<Source> ResolveSource() const;

  // Opens the source, and runs `body` on it. Returns its exit code, or that of the failure.
  int WithClient(const std::function<int(const Client&, const Control&)>& body,
                 const std::function<int(const absl::Status&)>& if_not_open = Fail);

  // For a command that opens the source by itself. Returns kClean, or the code of the failure.
  int ResolveNames();

  // InvalidArgument if writing `path` would destroy a journal, a plan, one of `inputs`, or a file
  // that these flags or the configuration name.
  absl::Status CheckOutput(const std::string& path, OutputKind kind,
                           const std::optional<ServerConfig>& config,
                           std::vector<std::string> inputs = {}) const;

  // The flags that name the source, for suggested commands.
  std::string SourceFlags() const;
  // `flags`, and those that name the ClickHouse servers.
  std::string WithAskFlags(std::string flags) const;
};

absl::StatusOr<uint32_t> ParsePositive(std::string_view text);

// WithClient expands the macros in these targets, in place, before it runs its body. For a
// Path it also replaces a db.table with its paths.
Setter Path(std::string& target);
Setter Path(std::vector<std::string>& target);
Setter NameOrPath(std::string& target);
Setter NameOrPath(std::vector<std::string>& target);

extern const char* const kExitCodeHelp;

}  // namespace zkch::cli
