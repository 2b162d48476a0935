#include "check/membership.h"

#include <algorithm>

#include "base/text.h"

namespace zkch {

Membership::Membership(const Servers& servers, const std::vector<ServerName>& cluster_hosts) {
  // Clusters often list a short name where the server reports its full one, or a secure port.
  const auto short_name = [](const ServerName& name) {
    const bool address = name.host.find_first_not_of("0123456789.") == std::string::npos;
    return Lower(address ? name.host : name.host.substr(0, name.host.find('.')));
  };
  std::set<std::string> listed;
  for (const ServerName& name : cluster_hosts) listed.insert(short_name(name));
  const auto is_listed = [&](const ServerName& name) { return listed.contains(short_name(name)); };
  bool any_listed = false;
  for (const Server& server : servers.all()) {
    if (std::ranges::any_of(server.names, is_listed)) {
      any_listed = true;
    } else if (!server.alive() && !server.names.empty()) {
      unlisted_.insert(&server);
    }
  }
  // Then the clusters are samples, or know the servers by other names.
  if (!any_listed) unlisted_.clear();
}

void Membership::Remark(const Server* server, Finding& finding) const {
  if (!unlisted_.contains(server)) return;
  const std::string remark = server->label() + " is in no cluster of remote_servers any more.";
  if (std::ranges::count(finding.evidence, remark) == 0) finding.evidence.push_back(remark);
}

}  // namespace zkch
