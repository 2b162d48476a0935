#include "repair/shared_trees.h"

#include "repair/actions/tree_entries.h"

namespace zkch::test {
namespace {

bool TryToCreate(MemoryTree& tree, const std::string& path) {
  return tree.CommitOne(Transaction().CreateEphemeral(path)).applied();
}

Request CleanWithout(int server) {
  Request request;
  request.check.evidence.gone_hosts = {{UuidOfServer(server)}};
  request.check.evidence.gone_replicas = {fmt::format("r{}", server)};
  return request;
}

// Someone else clears what is left, and a table with the same entry is created. It is idle.
Intrusion CreatedAnew(const std::string& root, bool (*join)(MemoryTree&, int)) {
  return [=](MemoryTree& tree) {
    RemoveAll(tree, root);
    join(tree, 2);
    return root;
  };
}

std::optional<std::string> ReaderWakes(MemoryTree& tree) {
  const std::optional<Node> registry = Must(tree.Find(kInbox + "/registry"));
  if (!registry || registry->data.find(InboxEntry(2)) == std::string::npos) return std::nullopt;
  StartReading(tree, 2);
  return kInbox;
}

std::optional<std::string> ConsumerWakes(MemoryTree& tree) {
  if (!TryToCreate(tree, kClicks + "/replicas/r2/is_active")) return std::nullopt;
  return kClicks;
}

}  // namespace

std::string UuidOfServer(int server) {
  return fmt::format("{:08}-1111-4222-8333-444455556666", server);
}

std::string InboxEntry(int server) {
  return fmt::format("1\nch{}\n{}\n{}\n", server, kSharedId, UuidOfServer(server));
}

std::string PricesEntry(int server) {
  return kPrices + "/metadata/tables/" + kSharedId + UuidOfServer(server);
}

bool JoinInbox(MemoryTree& tree, int server) {
  if (!Exists(tree, kInbox + "/metadata")) {
    if (Exists(tree, kInbox)) return false;
    Put(tree, kInbox + "/metadata", R"({"mode":"unordered","format_name":"CSV"})");
    for (const char* child : {"/processed", "/processing", "/failed"}) Put(tree, kInbox + child);
  }
  const std::optional<Node> registry = Must(tree.Find(kInbox + "/registry"));
  if (!registry && Exists(tree, kInbox + "/drop")) return false;
  Put(tree, kInbox + "/registry", (registry ? registry->data + "," : "") + InboxEntry(server));
  return true;
}

bool JoinClicks(MemoryTree& tree, int server) {
  if (!Exists(tree, kClicks + "/replicas")) {
    if (Exists(tree, kClicks + "/dropped/lock")) return false;
    if (Exists(tree, kClicks + "/dropped")) RemoveAll(tree, kClicks);
    if (Exists(tree, kClicks)) return false;
    for (const char* child : {"/topics/clicks/partitions", "/topic_partition_locks"})
      Put(tree, kClicks + child);
  }
  Put(tree, fmt::format("{}/replicas/r{}", kClicks, server));
  return true;
}

bool JoinPrices(MemoryTree& tree, int server) {
  if (!Exists(tree, kPrices + "/metadata/tables")) {
    if (Exists(tree, kPrices + "/metadata/dropped/lock")) return false;
    if (Exists(tree, kPrices + "/metadata/dropped")) {
      if (!Exists(tree, kPrices + "/metadata/drop_lock_version")) return false;
      for (const char* child : {"/data", "/metadata"}) RemoveAll(tree, kPrices + child);
    }
    if (Exists(tree, kPrices + "/metadata")) return false;
    for (const char* child : {"/metadata", "/data"}) {
      Put(tree, kPrices + child,
          "KeeperMap metadata format version: 1\ncolumns: columns format version: 1\n1 columns:\n"
          "`k` String\nprimary key: k\n");
    }
    Put(tree, kPrices + "/metadata/drop_lock_version");
  }
  Put(tree, PricesEntry(server));
  return true;
}

bool StartReading(MemoryTree& tree, int server) {
  const std::string entry = InboxEntry(server);
  const std::string path = kInbox + "/registry/" + ReaderNodeName(entry);
  return tree.CommitOne(Transaction().CreateEphemeral(path, entry)).applied();
}

Request AddDeadInbox(MemoryTree& tree, int size) {
  JoinInbox(tree, 2);
  for (int i = 0; i < size; ++i)
    Put(tree, fmt::format("{}/processed/{}", kInbox, i), R"({"file_path":"a.csv"})");
  return Accepting(DropHostNamed("ch2"), {"data-loss"});
}

Request AddDeadClicks(MemoryTree& tree, int size) {
  JoinClicks(tree, 2);
  for (int i = 0; i < size; i += 2)  // A partition is two nodes.
    Put(tree, fmt::format("{}/topics/clicks/partitions/{}/committed", kClicks, i), "17");
  return Accepting(CleanWithout(2), {"data-loss"});
}

Request AddDeadPrices(MemoryTree& tree, int size) {
  JoinPrices(tree, 2);
  for (int i = 0; i < size; ++i) Put(tree, fmt::format("{}/data/AW{}=", kPrices, i), "row");
  return Accepting(DropHostNamed(UuidOfServer(2)), {"data-loss"});
}

Request AddDeadBackup(MemoryTree& tree, int size) {
  Put(tree, kDeadBackup + "/stage/num_hosts", "1");
  Put(tree, kDeadBackup + "/stage/started|", "2");
  for (int i = 0; i < size; ++i) Put(tree, fmt::format("{}/writing_files/{}", kDeadBackup, i));
  return {.check = {.min_age = absl::ZeroDuration()}};
}

Request AddStalledInbox(MemoryTree& tree, int locks) {
  JoinInbox(tree, 1);
  JoinInbox(tree, 2);
  for (int i = 0; i < locks; ++i)
    Put(tree, fmt::format("{}/processing/{}", kInbox, i), R"({"hostname":"ch2"})");
  StartReading(tree, 1);
  Request request = Fix({kInbox});
  request.check.stuck_after = absl::ZeroDuration();
  return request;
}

std::vector<Scenario> SharedTreeScenarios() {
  std::vector<Scenario> scenarios;
  for (const int size : {0, 25}) {
    const auto add = [&](const std::string& name, Request (*build)(MemoryTree&, int),
                         const std::string& root, Intrusion wake, Intrusion replace) {
      scenarios.push_back({(size == 0 ? "Small" : "Large") + name,
                           [=](MemoryTree& tree) { return build(tree, size); },
                           {root},
                           size == 0 ? 2U : 6U,
                           std::move(wake),
                           std::move(replace),
                           size == 0 ? 4 * kSmallSteps : kSmallSteps});
    };
    add("S3Queue", AddDeadInbox, kInbox, ReaderWakes, CreatedAnew(kInbox, JoinInbox));
    add("KafkaTree", AddDeadClicks, kClicks, ConsumerWakes, CreatedAnew(kClicks, JoinClicks));
    // It shows no life but its writes; shared_trees_test.cc has those.
    add(
        "KeeperMap", AddDeadPrices, kPrices, [](MemoryTree&) { return std::nullopt; },
        CreatedAnew(kPrices, JoinPrices));
    add("Backup", AddDeadBackup, kDeadBackup,
        [](MemoryTree& tree) {
          return TryToCreate(tree, kDeadBackup + "/stage/alive|") ? std::optional(kDeadBackup)
                                                                  : std::nullopt;
        },
        {});
  }
  scenarios.push_back({"RegistryEntry",
                       [](MemoryTree& tree) {
                         AddStalledInbox(tree, 0);
                         return DropHostNamed("ch2");
                       },
                       {},
                       1,
                       ReaderWakes,
                       [](MemoryTree& tree) {
                         RemoveAll(tree, kInbox);
                         JoinInbox(tree, 3);
                         return kInbox;
                       },
                       kSmallSteps,
                       [](MemoryTree& tree) {
                         EXPECT_EQ(Must(tree.ReadOne(kInbox + "/registry")).data, InboxEntry(1));
                       }});
  scenarios.push_back({"KafkaReplica",
                       [](MemoryTree& tree) {
                         JoinClicks(tree, 1);
                         JoinClicks(tree, 2);
                         return CleanWithout(2);
                       },
                       {kClicks + "/replicas/r2"},
                       1,
                       ConsumerWakes});
  scenarios.push_back({"FileLocks",
                       [](MemoryTree& tree) {
                         Request request = AddStalledInbox(tree, 25);
                         request.check.evidence.gone_hosts = {{"ch2"}};
                         return request;
                       },
                       {kInbox + "/processing/0", kInbox + "/processing/24"},
                       3,
                       ReaderWakes});
  return scenarios;
}

}  // namespace zkch::test
