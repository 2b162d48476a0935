#include "zkch/model/evidence.h"

#include "base/host_port.h"
#include "base/status.h"
#include "base/text.h"
#include "zkch/model/host_id.h"

namespace zkch {

bool ServerName::Matches(std::string_view other_host, int64_t other_port) const {
  return EqualsIgnoreCase(host, other_host) && (!port || *port == other_port);
}

absl::StatusOr<ServerName> ParseServerName(std::string_view text) try {
  ZKCH_ASSIGN_OR_RETURN(HostPort parsed, ParseHostPort(text));
  if (const auto id = ParseHostId(parsed.host + ":1"); id.ok()) parsed.host = id->host;
  return ServerName{std::move(parsed.host), parsed.port};
} catch (...) {
  return CaughtException();
}

std::string ToString(const ServerName& name) { return FormatHostPort(name.host, name.port); }

absl::StatusOr<HostAlias> ParseHostAlias(std::string_view text) try {
  const std::vector<std::string_view> names = Split(text, '=');
  if (names.size() != 2) return BadInput("'{}' is not two host names joined by =", text);
  HostAlias alias;
  ZKCH_ASSIGN_OR_RETURN(alias.first, ParseServerName(names[0]));
  ZKCH_ASSIGN_OR_RETURN(alias.second, ParseServerName(names[1]));
  return alias;
} catch (...) {
  return CaughtException();
}

std::string ToString(const HostAlias& alias) {
  return ToString(alias.first) + "=" + ToString(alias.second);
}

void AddAnswers(std::vector<ServerAnswers> answers, Evidence& evidence) {
  for (ServerAnswers& one : answers) {
    if (one.answered()) {
      std::erase_if(evidence.inventories, [&](const ServerInventory& old) {
        return old.inventory.origin != Inventory::Origin::kGiven && old.server == one.server;
      });
      evidence.inventories.push_back({one.server, InventoryOf(one)});
    }
    evidence.answers.push_back(std::move(one));
  }
}

}  // namespace zkch
