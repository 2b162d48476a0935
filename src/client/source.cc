#include "base/status.h"
#include "client/configured.h"
#include "zkch/zkch.h"

namespace zkch {

absl::StatusOr<Client> Client::Open(const Source& source, const Control& control) try {
  if (source.server.empty() == (source.from.empty() && source.config.empty())) {
    return BadInput("give one source: a server, a configuration or a dump");
  }
  if (!source.keeper.empty() && (source.config.empty() || !source.from.empty())) {
    return BadInput(
        "--keeper chooses an ensemble of a configuration; it does not go with --server or --from");
  }
  if (source.writable && source.from.empty()) {
    return BadInput("--writable is for a copy in memory, and needs a dump; this is a real server");
  }
  ZKCH_ASSIGN_OR_RETURN(AskOptions clickhouse, CheckAskOptions(source.clickhouse));
  if (!clickhouse.timeout) clickhouse.timeout = source.connection.timeout;
  const auto note = [&](const std::string& text) {
    if (source.connection.on_note) source.connection.on_note(text);
  };
  std::optional<ServerConfig> config;
  if (!source.config.empty()) {
    ZKCH_ASSIGN_OR_RETURN(config, LoadServerConfig(source.config));
    // One that stops the run is told as the error.
    const std::string fatal =
        source.from.empty() ? Message(config->Ensemble(source.keeper).status()) : "";
    for (const std::string& warning : config->warnings) {
      if (warning != fatal) note(warning);
    }
    if (!source.keeper.empty() && source.keeper != "default") {
      config->ddl_path = BadInput("the DDL queue is in the main ensemble");
    }
  }
  if (!source.from.empty()) {
    OfflineOptions offline = source.offline;
    if (!offline.on_note) offline.on_note = source.connection.on_note;
    ZKCH_ASSIGN_OR_RETURN(std::unique_ptr<MemoryTree> tree,
                          LoadOffline(source.from, offline, control));
    MemoryTree* const writable = source.writable ? tree.get() : nullptr;
    Client client(std::move(tree), std::nullopt, std::move(config), std::move(clickhouse));
    client.memory_tree_ = writable;
    return client;
  }
  if (!source.offline.log_dir.empty() || !source.offline.at.empty()) {
    return BadInput("--log-dir and --at need a data directory in --from");
  }
  ZKCH_ASSIGN_OR_RETURN(const Destination options, DestinationOf(source, config));
  if (source.connection.tls.verify && !options.tls.verify) {
    note(FormatMessage(
        "as <openSSL> says, Keeper's certificate is not verified; --tls-ca would verify it"));
  }
  ZKCH_ASSIGN_OR_RETURN(std::unique_ptr<TreeWriter> tree,
                        Connect(options.address, options, control));
  return Client(std::move(tree), Live{options.address, options}, std::move(config),
                std::move(clickhouse));
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
