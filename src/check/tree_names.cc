// What the entries of shared trees are called, in statements and in sentences.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/steps.h"
#include "check/tree_owners.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

// A table without a UUID is registered by its full name.
std::string TableOfEntry(const SharedTree& tree, const TreeUser& user) {
  if (!user.table_uuid.empty()) return user.table_uuid;
  const std::vector<std::string_view> lines = Split(user.name, '\n');
  return tree.engine == SharedTree::Engine::kS3Queue && lines.size() > 2
             ? std::string(lines[2])
             : user.name.substr(0, user.name.size() / 2);
}

}  // namespace

std::vector<std::string> GoneNames(const SharedTree& tree, const TreeUser& user) {
  if (tree.engine == SharedTree::Engine::kKafka) return {user.name};
  std::vector<std::string> names{TableOfEntry(tree, user) + user.server_uuid};
  if (!user.host.empty()) names.push_back(names.front() + "@" + user.host);
  return names;
}

std::string GoneName(const SharedTree& tree, const TreeUser& user) {
  const std::vector<std::string> names = GoneNames(tree, user);
  const auto alike = [&](const TreeUser& other) {
    return other.table_uuid == user.table_uuid && other.server_uuid == user.server_uuid;
  };
  return names.size() > 1 && std::ranges::count_if(tree.users, alike) > 1 ? names.back()
                                                                          : names.front();
}

std::string GoneName(const SharedTree& tree) { return tree.path; }

std::vector<std::string> WithEvidenceOn(const CheckOptions& options, const SharedTree* tree,
                                        const std::string& path, std::vector<std::string> argv) {
  std::set<std::string> named;
  if (tree != nullptr && !options.evidence.gone_replicas.empty()) {
    if (tree->users.empty()) named.insert(GoneName(*tree));
    for (const TreeUser& user : tree->users) {
      if (!IsAtOrUnder(user.path, path)) continue;
      for (std::string& name : GoneNames(*tree, user)) named.insert(std::move(name));
    }
  }
  const auto given = std::ssize(argv);
  argv = WithEvidence(options, std::move(argv));
  for (auto word = argv.begin() + given; word != argv.end();) {
    const bool idle = *word == "--gone-replica" && !named.contains(word[1]);
    word = idle ? argv.erase(word, word + 2) : word + 1;
  }
  return argv;
}

bool OtherTreesName(const Cluster& cluster, const ServerName& name) {
  const auto is_named = [&](const std::string& host) { return EqualsIgnoreCase(host, name.host); };
  for (const SharedTree* tree : SharedTrees(cluster)) {
    if (std::ranges::any_of(tree->users, is_named, &TreeUser::host) ||
        std::ranges::any_of(tree->users, is_named, &TreeUser::server_uuid)) {
      return true;
    }
  }
  return std::ranges::any_of(cluster.s3queues, [&](const S3Queue& queue) {
    return std::ranges::any_of(queue.locks, is_named, &S3QueueLock::host);
  });
}

std::string UserLabel(const SharedTree& tree, const TreeUser& user) {
  if (tree.engine == SharedTree::Engine::kKafka) return "replica " + user.name;
  std::string label = "table " + TableOfEntry(tree, user);
  if (!user.host.empty()) label += " on " + user.host;
  if (!user.server_uuid.empty()) label += fmt::format(" (server {})", user.server_uuid);
  return label;
}

std::string LossOf(const Cluster& cluster, const SharedTree& tree) {
  if (const KeeperMap* map = cluster.FindKeeperMap(tree.path); map != nullptr && map->rows > 0) {
    return fmt::format("It holds the only copy of {}.", Count(map->rows, "row"));
  }
  if (const KafkaTree* kafka = cluster.FindKafkaTree(tree.path);
      kafka != nullptr && !kafka->offsets.empty()) {
    std::vector<std::string> offsets;
    offsets.reserve(kafka->offsets.size());
    for (const KafkaOffset& offset : kafka->offsets) {
      offsets.push_back(fmt::format("{}/{} at {}", offset.topic, offset.partition, offset.next));
    }
    return fmt::format(
        "It holds the offsets of {} ({}). A new table would start where the broker says, and may "
        "read messages again or skip some.",
        Count(offsets.size(), "partition"), JoinSome(offsets));
  }
  const S3Queue* queue = cluster.FindS3Queue(tree.path);
  if (queue == nullptr) return "";
  std::vector<std::string> records;
  if (queue->processed_files > 0)
    records.push_back(Count(queue->processed_files, "processed file"));
  if (!queue->last_files.empty()) {
    records.push_back("the files read up to " + JoinSome(queue->last_files, 3));
  }
  if (queue->failed_files > 0) records.push_back(Count(queue->failed_files, "failed file"));
  if (records.empty()) return "";
  return fmt::format(
      "It holds the only record of {}. A new table would read again all that are still in the "
      "bucket.",
      Join(records, " and of "));
}

}  // namespace zkch
