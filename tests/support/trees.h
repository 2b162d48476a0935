// Trees for tests: captures, copies on a server, and ClickHouse's nodes made by hand. Everything
// here throws on failure.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "support/testing.h"
#include "zkch/keeper/memory_tree.h"

namespace zkch::test {

// "ch18-dead-host" and the like, from tests/data/trees.
std::string CapturePath(const std::string& name);
std::unique_ptr<MemoryTree> LoadCapture(const std::string& name);

// Every path at or under `root`, with its value.
using Contents = std::map<std::string, std::string>;
Contents ContentsOf(TreeReader& tree, const std::string& root = "/");

// Leaves out the empty entries of databases' logs, whose numbers depend on how often a run tried.
Contents WithoutEmptyEntries(Contents contents);

bool Exists(TreeReader& tree, const std::string& path);
// Sets the node, or creates it with any missing parents.
void Put(TreeWriter& tree, const std::string& path, const std::string& data = "");
void PutEphemeral(TreeWriter& tree, const std::string& path, const std::string& data = "");
void RemoveAll(TreeWriter& tree, const std::string& path);

// A fresh chroot on a real server, and a session that owns the ephemeral nodes made through it.
class LiveTree {
 public:
  // On the shared server unless `server` is given.
  explicit LiveTree(std::string server = "");

  TreeWriter& operator*() const { return *tree_; }
  TreeWriter* operator->() const { return tree_.get(); }
  const std::string& server() const { return server_; }
  const std::string& chroot() const { return chroot_; }
  // For --server.
  std::string address() const { return server_ + chroot_; }

  // Copies the values of all nodes. Versions, times and counters start anew.
  void Load(TreeReader& source);

 private:
  std::string server_;
  std::string chroot_;
  std::unique_ptr<TreeWriter> tree_;
};

struct ReplicaSpec {
  std::string name;
  std::string host;  // Its TCP port is 9000. If empty, the replica was never activated.
  bool active = false;
  std::vector<std::string> parts;
  bool lost = false;
};

// These follow ClickHouse's own steps, so versions rise as they would on a server.
void AddTable(TreeWriter& tree, const std::string& path, const std::vector<ReplicaSpec>& replicas);
void AddReplica(TreeWriter& tree, const std::string& table, const ReplicaSpec& replica);
// False if ClickHouse would fail too, as on a fenced replica.
bool Activate(TreeWriter& tree, const std::string& replica, const std::string& host);

// Hosts are plain names on port 9000. Returns the task's path.
std::string AddTask(TreeWriter& tree, int number, const std::string& query,
                    const std::vector<std::string>& hosts, const std::vector<std::string>& finished,
                    const std::string& queue = "/clickhouse/task_queue/ddl");
std::string HostNode(const std::string& host);

}  // namespace zkch::test
