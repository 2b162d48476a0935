// Which servers and machines run, for trees that name them only by a UUID or a machine's name.
#pragma once

#include <map>

#include "check/ownership.h"

namespace zkch {

// `ownership` must outlive it.
class ServerUuids {
 public:
  struct Machine {
    std::string life;                // A sign of life of a server of this or a like name, or empty.
    bool anonymous = false;          // One of those live servers does not show its UUID.
    bool known = false;              // The tree has a server of this or a like name.
    std::optional<ServerName> gone;  // The --gone-host that names it.
  };

  explicit ServerUuids(const Ownership& ownership);

  // The ephemeral node, or the URL, that shows a server running with this UUID. Empty if none does.
  std::string LifeOf(const std::string& uuid) const;
  // The --gone-host that names the UUID, itself or through aliases.
  std::optional<ServerName> Gone(const std::string& uuid) const;
  // The addresses of the replicas that were created, or are held, under this UUID.
  const std::vector<ServerName>& ServersWith(const std::string& uuid) const;
  // How many machines the S3Queues name for it. Clones share a UUID.
  size_t MachinesWith(const std::string& uuid) const;
  // The inventory's own; or else that with which its server runs. Empty if neither is known.
  std::string UuidOf(const ServerInventory& owner) const;

  // `host` is that of an entry or a lock of an S3Queue.
  const Machine& MachineNamed(const std::string& host) const { return machines_.at(host); }

 private:
  void AddTablesAndQueues();
  Machine Describe(const std::string& host) const;

  const Ownership& ownership_;
  std::map<std::string, std::string> life_;
  std::map<std::string, ServerName> gone_;
  std::map<std::string, std::vector<ServerName>> servers_;
  std::map<std::string, std::set<std::string>> hosts_;
  std::map<std::string, const TreeUser*> readers_;  // One that is active, for each machine.
  std::map<std::string, Machine> machines_;
};

// Whether `name` means the server or machine called `host`, whatever its port.
bool NamesHost(const ServerName& name, const std::string& host,
               const std::vector<HostAlias>& aliases);

}  // namespace zkch
