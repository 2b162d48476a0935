// What zkch needs from a ClickHouse server's configuration. Plain values.
//
// A part that cannot be resolved or used is an InvalidArgument in its own field, which names the
// file and the element, so that it stops only those who need it. No message holds a secret.
#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "zkch/keeper/address.h"
#include "zkch/model/host_id.h"

namespace zkch {

struct EnsembleConfig {
  EnsembleAddress address;
  bool secure = false;                                   // Its members speak TLS.
  absl::StatusOr<std::string> identity = std::string();  // USER:PASSWORD, or empty. A secret.
  std::string password;  // A secret. Empty, with a warning, if it cannot be used.
};

// <openSSL><client>.
struct OpenSslClient {
  std::string ca;  // A file or a directory.
  bool default_cas = true;
  std::string certificate_file;
  std::string key_file;
  std::string key_passphrase;  // A secret.
  bool verify = true;          // False if the server is told to accept any certificate.
};

struct ServerConfig {
  std::vector<std::string> files;  // In the order of merging; the first is the main file.
  // What is unresolved or left unused, in the sections below only.
  std::vector<std::string> warnings;

  absl::StatusOr<EnsembleConfig> keeper;
  std::map<std::string, absl::StatusOr<EnsembleConfig>> auxiliary;
  absl::StatusOr<OpenSslClient> open_ssl;
  absl::StatusOr<std::string> ddl_path;  // Below the chroot of `keeper`.
  std::map<std::string, absl::StatusOr<std::string>> macros;

  // The clusters of <remote_servers> whose hosts are all known, and whether that is all of them.
  std::map<std::string, std::vector<HostId>> clusters;
  bool all_clusters_known = true;

  std::string include_from;  // The file that <include_from> names, if any.

  // The auxiliary ensemble of this name; `keeper` for an empty name or "default".
  absl::StatusOr<EnsembleConfig> Ensemble(std::string_view name) const;

  // Replaces each {name}, also inside what a macro gives. InvalidArgument if one is not defined.
  absl::StatusOr<std::string> ExpandMacros(std::string_view text) const;
};

// The machine on which a configuration is read.
struct ConfigHost {
  // Put before the paths that zkch looks at unasked, such as /etc/metrika.xml.
  std::string root;
  // Answers `from_env`. The default is this process's environment.
  std::function<std::optional<std::string>(const std::string& name)> environment;
};

// Reads an XML or YAML file, and merges the overrides beside it as the server does. Fails, with
// InvalidArgument, only if one of those files is unreadable, malformed or beyond a limit.
absl::StatusOr<ServerConfig> LoadServerConfig(const std::string& file, const ConfigHost& host = {});

// The file that best tells how this machine's server is configured: the preprocessed one that it
// wrote, unless that is unreadable or hides something needed; else the one in
// /etc/clickhouse-server. NotFound if there is neither.
absl::StatusOr<std::string> FindServerConfig(const ConfigHost& host = {});

}  // namespace zkch
