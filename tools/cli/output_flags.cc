// What a command reads, and so must not write over.
#include "cli/common.h"

namespace zkch::cli {

absl::Status Common::CheckOutput(const std::string& path, OutputKind kind,
                                 const std::optional<ServerConfig>& config,
                                 std::vector<std::string> inputs) const {
  const TlsOptions& tls = source.connection.tls;
  inputs.insert(inputs.end(), {source.from, source.offline.log_dir, source.config, identity_file,
                               tls.ca, tls.certificate, tls.key});
  inputs.insert(inputs.end(), {source.clickhouse.identity_file, source.clickhouse.ca});
  inputs.insert(inputs.end(), inventory_paths.begin(), inventory_paths.end());
  if (config) {
    inputs.insert(inputs.end(), config->files.begin(), config->files.end());
    inputs.push_back(config->include_from);
    if (const absl::StatusOr<OpenSslClient>& ssl = config->open_ssl; ssl.ok()) {
      inputs.insert(inputs.end(), {ssl->ca, ssl->certificate_file, ssl->key_file});
    }
  }
  return CheckOutputFile(path, kind, inputs);
}

}  // namespace zkch::cli
