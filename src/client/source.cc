#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "check/ensemble_health.h"
#include "client/configured.h"
#include "keeper/errors.h"
#include "zkch/zkch.h"

namespace zkch {

namespace {

void TellNote(const Source& source, const std::string& text) {
  if (source.connection.on_note) source.connection.on_note(text);
}

// A member without a leader closes connections, and only a four-letter word shows that.
absl::Status WithWhatMembersSay(const absl::Status& failure, Destination destination,
                                const Control& control) {
  if (!failure.GetPayload(kClosesConnections)) return failure;
  // The caller has waited already, and a member that closes connections answers at once.
  destination.timeout = std::min(destination.timeout, absl::Seconds(3));
  ZKCH_ASSIGN_OR_RETURN(const EnsembleState ensemble,
                        AskEnsemble(destination.address, destination, control));
  std::vector<std::string> said;
  bool any_told = false;
  for (const MemberState& member : ensemble.members) {
    said.push_back(DescribeMember(member));
    any_told |= member.role != MemberRole::kUnknown && member.role != MemberRole::kUnreachable;
  }
  if (!any_told) return failure;
  absl::Status explained =
      ensemble.has_quorum() == false
          ? Error(failure.code(),
                  "cannot connect, because no given member has a leader: {}. zkch ensemble says "
                  "what to do",
                  Join(said, "; "))
          : Error(failure.code(), "{}. The members say: {}", Message(failure), Join(said, "; "));
  explained.SetPayload(kClosesConnections, {});
  return explained;
}

}  // namespace

absl::StatusOr<std::optional<ServerConfig>> ConfigOf(const Source& source) {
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
  std::optional<ServerConfig> config;
  if (!source.config.empty()) {
    ZKCH_ASSIGN_OR_RETURN(config, LoadServerConfig(source.config));
    // One that stops the run is told as the error.
    const std::string fatal =
        source.from.empty() ? Message(config->Ensemble(source.keeper).status()) : "";
    for (const std::string& warning : config->warnings) {
      if (warning != fatal) TellNote(source, warning);
    }
    if (!source.keeper.empty() && source.keeper != "default") {
      config->ddl_path = BadInput("the DDL queue is in the main ensemble");
    }
  }
  return config;
}

absl::StatusOr<Client> Client::Open(const Source& source, const Control& control) try {
  ZKCH_ASSIGN_OR_RETURN(std::optional<ServerConfig> config, ConfigOf(source));
  ZKCH_ASSIGN_OR_RETURN(AskOptions clickhouse, CheckAskOptions(source.clickhouse));
  if (!clickhouse.timeout) clickhouse.timeout = source.connection.timeout;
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
    TellNote(
        source,
        FormatMessage(
            "as <openSSL> says, Keeper's certificate is not verified; --tls-ca would verify it"));
  }
  absl::StatusOr<std::unique_ptr<TreeWriter>> tree = Connect(options.address, options, control);
  if (!tree.ok()) return WithWhatMembersSay(tree.status(), options, control);
  return Client(*std::move(tree), Live{options.address, options}, std::move(config),
                std::move(clickhouse));
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
