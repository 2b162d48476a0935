// What a client takes from ClickHouse's configuration.
#include "client/configured.h"

#include <algorithm>

#include "base/status.h"
#include "cluster/narrowing.h"
#include "zkch/keeper/path.h"
#include "zkch/zkch.h"

namespace zkch {
namespace {

absl::Status CompleteTls(const absl::StatusOr<OpenSslClient>& section, TlsOptions& tls) {
  // Whoever gives files of their own is not held up by a section that cannot be read.
  if (!section.ok()) {
    return tls.ca.empty() && tls.certificate.empty() ? section.status() : absl::OkStatus();
  }
  if (tls.ca.empty()) {
    tls.ca = section->ca;
    tls.system_roots |= section->default_cas;
    tls.verify &= section->verify;
  }
  if (!tls.certificate.empty()) return absl::OkStatus();
  tls.certificate = section->certificate_file;
  if (tls.key.empty()) tls.key = section->key_file;
  if (tls.key_passphrase.empty()) tls.key_passphrase = section->key_passphrase;
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Destination> DestinationOf(const Source& source,
                                          const std::optional<ServerConfig>& config) {
  Destination options{source.connection};
  if (!config) {
    ZKCH_ASSIGN_OR_RETURN(options.address, ParseEnsembleAddress(source.server));
    return options;
  }
  ZKCH_ASSIGN_OR_RETURN(const EnsembleConfig ensemble, config->Ensemble(source.keeper));
  options.address = ensemble.address;
  if (options.identity.empty()) {
    ZKCH_ASSIGN_OR_RETURN(options.identity, ensemble.identity);
  }
  if (options.password.empty()) options.password = ensemble.password;
  options.tls.enabled |= ensemble.secure;
  if (options.tls.enabled) ZKCH_RETURN_IF_ERROR(CompleteTls(config->open_ssl, options.tls));
  return options;
}

absl::StatusOr<std::string> Client::ExpandPath(const std::string& path) const try {
  absl::StatusOr<std::string> literal = NormalizePath(path);
  if (!config_ || path.find('{') == std::string::npos) return literal;
  absl::StatusOr<std::string> expanded = config_->ExpandMacros(path);
  if (expanded.ok()) expanded = NormalizePath(*expanded);
  if (!literal.ok()) return expanded;
  // Names in Keeper can hold braces, and reports print them as they are.
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> as_written, tree_->Find(*literal));
  if (!as_written) return expanded;
  if (!expanded.ok()) return literal;
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> other, tree_->Find(*expanded));
  if (!other) return literal;
  return BadInput("{} and {} both exist; write the macros out, or use --server for the first",
                  *literal, *expanded);
} catch (...) {
  return CaughtException();
}

CheckOptions Client::Configured(CheckOptions check) const {
  if (!config_ || !config_->all_clusters_known || !check.cluster_hosts.empty()) return check;
  for (const auto& [name, hosts] : config_->clusters) {
    for (const HostId& id : hosts) check.cluster_hosts.push_back({id.host, id.port});
  }
  return check;
}

absl::StatusOr<Request> Client::Configured(Request request) const {
  const auto is_path = [](const std::string& name) { return name.find('/') != std::string::npos; };
  if (!config_ || !config_->ddl_path.ok() || !request.queue.empty() ||
      (request.repair != Repair::kRemoveTasks && request.repair != Repair::kMarkFinished) ||
      std::ranges::any_of(request.targets, is_path)) {
    return request;
  }
  const std::string& queue = *config_->ddl_path;
  const absl::Status usable = CheckNarrowing(*tree_, Names{queue}, request.scan);
  if (usable.ok()) {
    request.queue = queue;
  } else if (!absl::IsNotFound(usable) && !absl::IsInvalidArgument(usable)) {
    return usable;
  }
  return request;
}

}  // namespace zkch
