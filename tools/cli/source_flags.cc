// Where a command's tree comes from.
#include "base/file.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/common.h"
#include "zkch/model/duration.h"

namespace zkch::cli {
namespace {

absl::StatusOr<Reader> ParseReader(std::string_view text) {
  if (text == "bulk") return Reader::kBulk;
  if (text == "classic") return Reader::kClassic;
  return BadInput("'{}' is neither bulk nor classic", text);
}

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

absl::Status FindDefaultSource(Source& source) {
  if (source.keeper.empty()) source.server = Environment("ZKCH_SERVER");
  if (!source.server.empty()) return absl::OkStatus();
  absl::StatusOr<std::string> file = Environment("ZKCH_CONFIG");
  if (file->empty()) file = FindServerConfig();
  const absl::Status readable = file.ok() ? File::OpenToRead(*file).status() : file.status();
  if (!readable.ok()) {
    return BadInput(
        "give --server HOST[:PORT], --config FILE or --from DUMP, or set ZKCH_SERVER: {}",
        Message(readable));
  }
  source.config = *file;
  Tell("using " + source.config);
  return absl::OkStatus();
}

}  // namespace

void Common::DeclareSource(Command& command) {
  command.Section("Source");
  command.Option("--server", "ADDRESS", Times::kOptional, Text(source.server),
                 "HOST[:PORT][,...][/chroot]; default $ZKCH_SERVER");
  command.Option("--config", "FILE", Times::kOptional, Text(source.config),
                 "ClickHouse's; default $ZKCH_CONFIG, or this host's");
  command.Option("--keeper", "NAME", Times::kOptional, Text(source.keeper),
                 "One of its auxiliary_zookeepers");
  command.Option("--from", "PATH", Times::kOptional, Text(source.from),
                 "Read a dump, or ZooKeeper's or Keeper's files, instead");
  command.Option("--log-dir", "DIR", Times::kOptional, Text(source.offline.log_dir),
                 "Its transaction log, if apart");
  command.Option("--at", "ZXID|TIME", Times::kOptional, Text(source.offline.at),
                 "Stop replaying the log there");
  command.Option("--timeout", "DURATION", Times::kOptional,
                 Parsed(source.connection.timeout, ParseDuration),
                 "Longest wait for the server; default 10s");
  command.Option("--max-rate", "NODES_PER_S", Times::kOptional,
                 Parsed(source.connection.max_rate, ParsePositive), "Go no faster than this");
  command.Option("--reader", "bulk|classic", Times::kOptional,
                 Parsed(source.connection.reader, ParseReader),
                 "Default: bulk where the server has MultiRead");
  command.Section("Security");
  command.Option("--identity-file", "FILE", Times::kOptional, Text(identity_file),
                 "Holds USER:PASSWORD; default $ZKCH_IDENTITY");
  command.Flag("--tls", source.connection.tls.enabled, "Use TLS; the flags below imply it");
  command.Option("--tls-ca", "PATH", Times::kOptional, Text(source.connection.tls.ca),
                 "Trust these, not the system's roots");
  command.Option("--tls-cert", "FILE", Times::kOptional, Text(source.connection.tls.certificate),
                 "This client's certificate");
  command.Option("--tls-key", "FILE", Times::kOptional, Text(source.connection.tls.key),
                 "Its key, if not in the same file");
}

std::string Common::SourceFlags() const {
  std::vector<std::string> flags;
  const auto add = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) flags.push_back(fmt::format("{} {}", name, ShellQuote(value)));
  };
  add("--server", source.server);
  add("--config", source.config);
  add("--keeper", source.keeper);
  add("--from", source.from);
  add("--log-dir", source.offline.log_dir);
  add("--at", source.offline.at);
  add("--identity-file", identity_file);
  if (source.connection.tls.enabled) flags.emplace_back("--tls");
  add("--tls-ca", source.connection.tls.ca);
  add("--tls-cert", source.connection.tls.certificate);
  add("--tls-key", source.connection.tls.key);
  return Join(flags, " ");
}

absl::StatusOr<Source> Common::ResolveSource() const {
  if (!source.server.empty() && !source.from.empty())
    return BadInput("give either --server or --from, not both");
  if (!source.server.empty() && !source.config.empty())
    return BadInput("give either --server or --config, not both");
  Source chosen = source;
  if (chosen.server.empty() && chosen.from.empty() && chosen.config.empty()) {
    ZKCH_RETURN_IF_ERROR(FindDefaultSource(chosen));
  }
  chosen.connection.identity = Environment("ZKCH_IDENTITY");
  if (!identity_file.empty()) {
    ZKCH_ASSIGN_OR_RETURN(chosen.connection.identity, ReadIdentityFile(identity_file));
  }
  chosen.connection.password = Environment("ZKCH_KEEPER_PASSWORD");
  chosen.clickhouse.user = Environment("CLICKHOUSE_USER");
  chosen.clickhouse.password = Environment("CLICKHOUSE_PASSWORD");
  TlsOptions& tls = chosen.connection.tls;
  tls.enabled |= !tls.ca.empty() || !tls.certificate.empty() || !tls.key.empty();
  chosen.connection.on_note = [](const std::string& note) { Tell("note: " + note); };
  return chosen;
}

}  // namespace zkch::cli
