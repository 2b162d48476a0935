#include "support/trees.h"

#include "support/zookeeper.h"
#include "zkch/cluster/cluster.h"
#include "zkch/keeper/connection.h"
#include "zkch/keeper/dump.h"
#include "zkch/keeper/path.h"
#include "zkch/keeper/walk.h"
#include "zkch/model/host_id.h"
#include "zkch/model/sequence.h"

namespace zkch::test {
namespace {

constexpr const char* kMetadata =
    "metadata format version: 1\ndate column: \nsampling expression: \nindex granularity: 8192\n"
    "mode: 0\nsign column: \nprimary key: id\ndata format version: 1\npartition key: ym\n";
constexpr const char* kColumns =
    "columns format version: 1\n2 columns:\n`id` UInt32\n`ym` UInt32\n";

void MustCommit(TreeWriter& tree, const Transaction& transaction) {
  const CommitResult result = tree.CommitOne(transaction);
  if (!result.applied()) throw std::runtime_error(ToString(result));
}

void PutParent(TreeWriter& tree, const std::string& path) {
  const std::string parent(ParentPath(path));
  if (!Exists(tree, parent)) Put(tree, parent);
}

std::unique_ptr<TreeWriter> ConnectForLong(const std::string& address) {
  return Must(Connect(Must(ParseEnsembleAddress(address)), {absl::Seconds(60)}));
}

}  // namespace

std::string CapturePath(const std::string& name) { return DataPath("trees/" + name + ".jsonl"); }

std::unique_ptr<MemoryTree> LoadCapture(const std::string& name) {
  return Must(LoadDump(CapturePath(name)));
}

Contents ContentsOf(TreeReader& tree, const std::string& root) {
  Contents contents;
  Must(Walk(tree, root, [&](std::vector<WalkedNode>& batch) {
    for (WalkedNode& item : batch) contents[item.path] = std::move(item.node.data);
    return absl::OkStatus();
  }));
  return contents;
}

Contents WithoutEmptyEntries(Contents contents) {
  Names entries;
  for (const auto& [path, data] : contents) {
    if (data.starts_with("version: 1\nquery: \n")) entries.push_back(path);
  }
  for (const std::string& entry : entries) {
    std::erase_if(contents, [&](const auto& item) { return IsAtOrUnder(item.first, entry); });
  }
  return contents;
}

bool Exists(TreeReader& tree, const std::string& path) { return Must(tree.Find(path)).has_value(); }

void Put(TreeWriter& tree, const std::string& path, const std::string& data) {
  if (Exists(tree, path)) return MustCommit(tree, Transaction().Set(path, data, kAnyVersion));
  PutParent(tree, path);
  MustCommit(tree, Transaction().Create(path, data));
}

void PutEphemeral(TreeWriter& tree, const std::string& path, const std::string& data) {
  PutParent(tree, path);
  MustCommit(tree, Transaction().CreateEphemeral(path, data));
}

void RemoveAll(TreeWriter& tree, const std::string& path) {
  for (Contents left = ContentsOf(tree, path); !left.empty(); left.erase(std::prev(left.end()))) {
    MustCommit(tree, Transaction().Remove(left.rbegin()->first, kAnyVersion));
  }
}

LiveTree::LiveTree(std::string server)
    : server_(server.empty() ? SharedServerAddress() : std::move(server)), chroot_(FreshPrefix()) {
  Put(*ConnectForLong(server_), chroot_);
  tree_ = ConnectForLong(address());
}

void LiveTree::Load(TreeReader& source) {
  Must(Walk(source, "/", [&](const std::vector<WalkedNode>& batch) {
    Transaction creations;
    for (const auto& [path, node] : batch) {
      if (path == "/") continue;
      node.stat.ephemeral() ? creations.CreateEphemeral(path, node.data)
                            : creations.Create(path, node.data);
      if (creations.WireSize(chroot_.size()) > 200'000)
        MustCommit(*tree_, std::exchange(creations, {}));
    }
    MustCommit(*tree_, creations);
    return absl::OkStatus();
  }));
}

void AddTable(TreeWriter& tree, const std::string& path, const std::vector<ReplicaSpec>& replicas) {
  PutParent(tree, path);
  Transaction create;
  create.Create(path).Create(path + "/metadata", kMetadata).Create(path + "/columns", kColumns);
  for (const char* child : {"/log", "/blocks", "/block_numbers", "/mutations", "/quorum", "/temp",
                            "/leader_election", "/replicas"}) {
    create.Create(path + child);
  }
  MustCommit(tree, create);
  for (const ReplicaSpec& replica : replicas) AddReplica(tree, path, replica);
}

void AddReplica(TreeWriter& tree, const std::string& table, const ReplicaSpec& replica) {
  const std::string path = table + "/replicas/" + replica.name;
  Transaction create;
  create.Create(path);
  for (const char* child :
       {"/host", "/log_pointer", "/mutation_pointer", "/queue", "/parts", "/flags"}) {
    create.Create(path + child);
  }
  create.Create(path + "/is_lost", replica.lost ? "1" : "0")
      .Create(path + "/metadata", kMetadata)
      .Create(path + "/columns", kColumns)
      .Set(table + "/replicas", "last added replica: " + replica.name, kAnyVersion);
  for (const std::string& part : replica.parts) create.Create(ChildPath(path + "/parts", part));
  MustCommit(tree, create);
  if (replica.host.empty()) return;
  if (!Activate(tree, path, replica.host)) throw std::runtime_error("cannot activate " + path);
  if (!replica.active) MustCommit(tree, Transaction().Remove(path + "/is_active", kAnyVersion));
}

bool Activate(TreeWriter& tree, const std::string& replica, const std::string& host) {
  const ReplicaAddress address{host, 9009, 9000, "db", std::string(BaseName(OwnerPath(replica)))};
  return tree
      .CommitOne(Transaction()
                     .CreateEphemeral(replica + "/is_active", "pid: 1, random: 2")
                     .Set(replica + "/host", ToString(address), kAnyVersion))
      .applied();
}

std::string HostNode(const std::string& host) { return ToString(HostId{host, 9000}); }

std::string AddTask(TreeWriter& tree, int number, const std::string& query,
                    const std::vector<std::string>& hosts, const std::vector<std::string>& finished,
                    const std::string& queue) {
  DdlEntry entry{.query = query, .initiator = HostNode("initiator")};
  for (const std::string& host : hosts) entry.hosts.push_back(HostNode(host));
  std::string path = ChildPath(queue, SequenceName("query-", number));
  Put(tree, path, ToString(entry));
  Put(tree, path + "/active");
  Put(tree, path + "/finished");
  for (const std::string& host : finished) Put(tree, path + "/finished/" + HostNode(host), "0\n");
  return path;
}

}  // namespace zkch::test
