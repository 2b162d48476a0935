#include "config/sections.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "config/values.h"
#include "zkch/keeper/connection.h"

namespace zkch {
namespace {

using ConfigWarnings = std::vector<std::string>;

void WarnOf(const absl::Status& status, ConfigWarnings& warnings) {
  if (!status.ok()) warnings.push_back(Message(status));
}

void CollectCaveats(const ConfigElement& element, ConfigWarnings& warnings) {
  if (!element.caveat.empty()) WarnOf(element.Fault(element.caveat), warnings);
  for (const ConfigElement& child : element.children) CollectCaveats(child, warnings);
}

void AddMember(std::vector<Endpoint>& members, const Endpoint& member) {
  if (std::ranges::count(members, member) == 0) members.push_back(member);
}

absl::StatusOr<std::string> IdentityIn(const ConfigElement& section) {
  ZKCH_ASSIGN_OR_RETURN(std::string identity, TextIn(section, "identity"));
  if (identity.empty() || identity.find(':') != std::string::npos) return identity;
  return section.Child("identity")->Fault("is not USER:PASSWORD");
}

// One that cannot be used stops nothing, since the server may not require it.
std::string PasswordIn(const ConfigElement& section, ConfigWarnings& warnings) {
  absl::StatusOr<std::string> password = TextIn(section, "password");
  if (password.ok() && password->size() > kKeeperPasswordBytes) {
    password =
        section.Child("password")
            ->Fault(fmt::format("is longer than Keeper's limit of {} bytes", kKeeperPasswordBytes));
  }
  if (password.ok()) return *password;
  warnings.push_back(Message(password.status()) + "; it is not sent");
  return "";
}

constexpr size_t kMaxEnsembleChildren = 1000;

absl::Status CheckMemberList(const ConfigElement& list) {
  if (list.children.size() <= kMaxEnsembleChildren) return CheckSection(list);
  return list.Fault(fmt::format("has more than the limit of {} children", kMaxEnsembleChildren));
}

absl::StatusOr<EnsembleConfig> ReadEnsemble(const ConfigElement& section,
                                            ConfigWarnings& warnings) {
  ZKCH_RETURN_IF_ERROR(CheckMemberList(section));
  std::vector<Endpoint> plain;
  std::vector<Endpoint> secure;
  for (const ConfigElement& node : section.children) {
    if (!node.name.starts_with("node")) continue;
    Endpoint member;
    ZKCH_ASSIGN_OR_RETURN(member.host, HostIn(node, "host"));
    ZKCH_ASSIGN_OR_RETURN(member.port, PortIn(node, "port", member.port));
    ZKCH_ASSIGN_OR_RETURN(const bool tls, FlagIn(node, "secure", false));
    AddMember(tls ? secure : plain, member);
  }
  if (plain.empty() && secure.empty()) return section.Fault("has no <node>");
  if (!plain.empty() && !secure.empty()) {
    WarnOf(section.Fault("has both secure and plain nodes; only the secure ones are used"),
           warnings);
  }
  EnsembleConfig ensemble{.address = {secure.empty() ? plain : secure},
                          .secure = !secure.empty(),
                          .identity = IdentityIn(section),
                          .password = PasswordIn(section, warnings)};
  ZKCH_ASSIGN_OR_RETURN(ensemble.address.chroot, NodePathIn(section, "root", ""));
  if (ensemble.address.chroot == "/") ensemble.address.chroot.clear();
  return ensemble;
}

// A server with Keeper built in, and no section for a client, uses that Keeper's members.
absl::StatusOr<EnsembleConfig> ReadEmbeddedKeeper(const ConfigElement& section) {
  ZKCH_RETURN_IF_ERROR(CheckSection(section));
  ZKCH_ASSIGN_OR_RETURN(const bool used, FlagIn(section, "use_cluster", true));
  if (!used) return section.Fault("has use_cluster off, and there is no <zookeeper>");
  EnsembleConfig ensemble{.secure = section.Child("tcp_port_secure") != nullptr};
  ZKCH_ASSIGN_OR_RETURN(const uint16_t port,
                        PortIn(section, ensemble.secure ? "tcp_port_secure" : "tcp_port", 0));
  if (port == 0) return section.Fault("has neither <tcp_port> nor <tcp_port_secure>");
  const ConfigElement* raft = section.Child("raft_configuration");
  if (raft == nullptr) return section.Fault("has no <raft_configuration>");
  ZKCH_RETURN_IF_ERROR(CheckMemberList(*raft));
  for (const ConfigElement& server : raft->children) {
    if (!server.name.starts_with("server")) continue;
    ZKCH_ASSIGN_OR_RETURN(const std::string host, HostIn(server, "hostname"));
    AddMember(ensemble.address.members, {host, port});
  }
  if (ensemble.address.members.empty()) return raft->Fault("has no <server>");
  return ensemble;
}

absl::StatusOr<EnsembleConfig> ReadMainEnsemble(const ConfigElement& root,
                                                ConfigWarnings& warnings) {
  const ConfigElement* zookeeper = root.Child("zookeeper");
  const ConfigElement* keeper = root.Child("keeper");
  if (zookeeper != nullptr && keeper != nullptr) {
    return keeper->Fault(fmt::format("cannot be used beside <zookeeper> ({})", zookeeper->Place()));
  }
  if (zookeeper != nullptr) return ReadEnsemble(*zookeeper, warnings);
  if (keeper != nullptr) return ReadEnsemble(*keeper, warnings);
  ZKCH_RETURN_IF_ERROR(CheckSection(root));
  if (const ConfigElement* own = root.Child("keeper_server")) return ReadEmbeddedKeeper(*own);
  if (const ConfigElement* wrapper = root.Child("clickhouse")) {
    return wrapper->Fault("hides its content: in YAML, sections go at the top level");
  }
  return BadInput("{} has no <zookeeper>, <keeper> or <keeper_server>", *root.file);
}

absl::StatusOr<OpenSslClient> ReadOpenSsl(const ConfigElement& root) {
  OpenSslClient tls;
  const ConfigElement* section = root.Child("openSSL");
  if (section == nullptr) return tls;
  ZKCH_RETURN_IF_ERROR(CheckSection(*section));
  const ConfigElement* client = section->Child("client");
  if (client == nullptr) return tls;
  ZKCH_RETURN_IF_ERROR(CheckSection(*client));
  ZKCH_ASSIGN_OR_RETURN(tls.ca, TextIn(*client, "caConfig"));
  ZKCH_ASSIGN_OR_RETURN(tls.default_cas, FlagIn(*client, "loadDefaultCAFile", true));
  ZKCH_ASSIGN_OR_RETURN(tls.key_file, TextIn(*client, "privateKeyFile"));
  ZKCH_ASSIGN_OR_RETURN(tls.certificate_file, TextIn(*client, "certificateFile"));
  if (tls.certificate_file.empty()) tls.certificate_file = tls.key_file;
  const ConfigElement* unlock = client->Child("privateKeyPassphraseHandler");
  if (const ConfigElement* options = unlock == nullptr ? nullptr : unlock->Child("options")) {
    ZKCH_ASSIGN_OR_RETURN(tls.key_passphrase, TextIn(*options, "password"));
  }
  ZKCH_ASSIGN_OR_RETURN(const std::string mode, TextIn(*client, "verificationMode"));
  tls.verify = !EqualsIgnoreCase(mode, "none");
  if (const ConfigElement* handler = client->Child("invalidCertificateHandler")) {
    ZKCH_ASSIGN_OR_RETURN(const std::string name, TextIn(*handler, "name"));
    if (name == "AcceptCertificateHandler") tls.verify = false;
  }
  return tls;
}

absl::StatusOr<std::string> ReadDdlPath(const ConfigElement& root) {
  constexpr std::string_view kDefault = "/clickhouse/task_queue/ddl";
  const ConfigElement* section = root.Child("distributed_ddl");
  if (section == nullptr) return std::string(kDefault);
  ZKCH_RETURN_IF_ERROR(CheckSection(*section));
  return NodePathIn(*section, "path", kDefault);
}

// A replica without a port has that of the server which reads the file.
struct OwnPorts {
  absl::StatusOr<uint16_t> plain;
  absl::StatusOr<uint16_t> secure;
};

absl::StatusOr<HostId> ReadClusterHost(const ConfigElement& replica, const OwnPorts& own) {
  HostId id;
  ZKCH_ASSIGN_OR_RETURN(id.host, HostIn(replica, "host"));
  ZKCH_ASSIGN_OR_RETURN(id.port, PortIn(replica, "port", 0));
  if (id.port != 0) return id;
  ZKCH_ASSIGN_OR_RETURN(const bool secure, FlagIn(replica, "secure", false));
  ZKCH_ASSIGN_OR_RETURN(id.port, secure ? own.secure : own.plain);
  return id;
}

absl::StatusOr<std::vector<HostId>> ReadClusterHosts(const ConfigElement& cluster,
                                                     const OwnPorts& own) {
  ZKCH_RETURN_IF_ERROR(CheckSection(cluster));
  std::vector<HostId> hosts;
  for (const ConfigElement& child : cluster.children) {
    if (child.name.starts_with("node")) {
      ZKCH_ASSIGN_OR_RETURN(hosts.emplace_back(), ReadClusterHost(child, own));
    } else if (child.name.starts_with("shard")) {
      ZKCH_RETURN_IF_ERROR(CheckSection(child));
      for (const ConfigElement& replica : child.children) {
        if (!replica.name.starts_with("replica")) continue;
        ZKCH_ASSIGN_OR_RETURN(hosts.emplace_back(), ReadClusterHost(replica, own));
      }
    }
  }
  return hosts;
}

void ReadClusters(const ConfigElement& root, ServerConfig& config) {
  const ConfigElement* section = root.Child("remote_servers");
  config.all_clusters_known =
      CheckSection(root).ok() && (section == nullptr || CheckSection(*section).ok());
  if (section == nullptr) return;
  const OwnPorts own{PortIn(root, "tcp_port", 9000), PortIn(root, "tcp_port_secure", 9440)};
  for (const ConfigElement& cluster : section->children) {
    if (cluster.name == "include") continue;
    absl::StatusOr<std::vector<HostId>> hosts = ReadClusterHosts(cluster, own);
    WarnOf(hosts.status(), config.warnings);
    // With discovery, hosts enter themselves in Keeper.
    if (hosts.ok() && cluster.Child("discovery") == nullptr) {
      config.clusters.emplace(cluster.name, *std::move(hosts));
    } else {
      config.all_clusters_known = false;
    }
  }
}

// Calls `visit` on each child of a section whose children are named freely.
template <typename Function>
void ForEachEntry(const ConfigElement& root, std::string_view name, const Function& visit) {
  const ConfigElement* section = root.Child(name);
  if (section == nullptr) return;
  for (const ConfigElement& child : section->children) {
    if (child.name != "include" || child.problem.empty()) visit(child);
  }
}

void WarnOfSection(const ConfigElement& root, std::string_view name, ConfigWarnings& warnings) {
  const ConfigElement* first = root.Child(name);
  if (first == nullptr) return;
  WarnOf(CheckSection(*first), warnings);
  CollectCaveats(*first, warnings);
  for (const ConfigElement& other : root.children) {
    if (other.name != name || &other == first) continue;
    WarnOf(other.Fault(fmt::format("is ignored, because the one at {} comes first and was not "
                                   "merged with it",
                                   first->Place())),
           warnings);
  }
}

}  // namespace

ServerConfig ReadSections(const MergedConfig& merged) {
  const ConfigElement& root = merged.root;
  ServerConfig config;
  config.files = merged.files;
  if (const ConfigElement* named = root.Child("include_from"))
    config.include_from = Trim(named->text);
  ConfigWarnings& warnings = config.warnings;
  WarnOf(CheckSection(root), warnings);
  for (const std::string_view name : kConnectionSections) WarnOfSection(root, name, warnings);
  for (const char* name : {"distributed_ddl", "macros", "remote_servers"}) {
    WarnOfSection(root, name, warnings);
  }

  config.keeper = ReadMainEnsemble(root, warnings);
  ForEachEntry(root, "auxiliary_zookeepers", [&](const ConfigElement& entry) {
    config.auxiliary.emplace(entry.name, ReadEnsemble(entry, warnings));
  });
  config.open_ssl = ReadOpenSsl(root);
  config.ddl_path = ReadDdlPath(root);
  if (const ConfigElement* ddl = root.Child("distributed_ddl");
      ddl != nullptr && CheckSection(*ddl).ok()) {
    WarnOf(config.ddl_path.status(), warnings);
  }
  ForEachEntry(root, "macros", [&](const ConfigElement& entry) {
    WarnOf(config.macros.emplace(entry.name, ElementText(entry)).first->second.status(), warnings);
  });
  ReadClusters(root, config);
  return config;
}

}  // namespace zkch
