#include "repair/select_trees.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "check/server_uuids.h"

namespace zkch {
namespace {

bool TakesWholeTree(const Ownership& ownership, const SharedTree& tree,
                    const TreeVerdict& verdict) {
  return verdict.verdict == Verdict::kOrphan && ownership.options().Covers(tree.path);
}

// What the hosts' replicas of tables say of them. It may protect or hint, but proves nothing.
class HostHints {
 public:
  HostHints(const Ownership& ownership, const std::set<const Server*>& servers)
      : uuids_(ownership), servers_(servers) {
    for (const Table& table : ownership.cluster().tables) {
      for (const Replica& replica : table.replicas) {
        if (servers.contains(ownership.servers().Of(replica))) replica_names_.insert(replica.name);
      }
    }
  }

  // Why the entry may be theirs, and how to say that it is. Empty if nothing suggests it.
  std::string About(const SharedTree& tree, const TreeUser& user) const {
    if (tree.engine == SharedTree::Engine::kKafka) {
      if (!replica_names_.contains(user.name)) return "";
      return fmt::format(
          "This Kafka replica names no host, and has the name of this host's replicas. If no "
          "server has it, remove it with: zkch clean {} --gone-replica {}",
          ShellQuote(tree.path), ShellQuote(user.name));
    }
    const auto is_named = [&](const ServerName& address) {
      return std::ranges::any_of(servers_,
                                 [&](const Server* server) { return server->Matches(address); });
    };
    if (user.server_uuid.empty() ||
        std::ranges::none_of(uuids_.ServersWith(user.server_uuid), is_named)) {
      return "";
    }
    return fmt::format(
        "Only a UUID ties this {} table to the host. If server {} is gone too, name it to "
        "drop-host.",
        ToString(tree.engine), user.server_uuid);
  }

 private:
  const ServerUuids uuids_;
  const std::set<const Server*>& servers_;
  std::set<std::string> replica_names_;
};

// `machines` are those of the entries that go.
void SelectLocksOfHosts(const Ownership& ownership, const TreeOwners& owners, const S3Queue& queue,
                        const std::set<std::string>& machines, Targets& targets, Plan& plan) {
  const std::vector<LockVerdict> verdicts = owners.VerdictsOnLocks(queue);
  size_t kept = 0;
  for (size_t i = 0; i < verdicts.size(); ++i) {
    const S3QueueLock& lock = queue.locks[i];
    const auto names_it = [&](const ServerName& name) {
      return NamesHost(name, lock.host, ownership.options().evidence.aliases);
    };
    if (lock.stat.ephemeral() || !ownership.options().Covers(lock.path)) continue;
    if (!machines.contains(lock.host) && std::ranges::none_of(plan.request.hosts, names_it))
      continue;
    if (verdicts[i].state == LockVerdict::State::kStale) {
      targets.Add(Action::Type::kRemoveFileLocks, lock.path);
    } else {
      ++kept;
    }
  }
  if (kept == 0) return;
  plan.skipped.push_back(MakeRefusal(
      refusal::kLockInUse, queue.path,
      FormatMessage(
          "Kept: {} taken on that machine, too young or not shown to be stale. Peers skip "
          "those files. Afterwards, see: zkch fix {} --stuck-after 1m",
          Count(kept, "lock"), ShellQuote(queue.path))));
}

}  // namespace

Action::Type EntryRemoval(const SharedTree& tree) {
  return tree.engine == SharedTree::Engine::kS3Queue ? Action::Type::kUnregisterTables
                                                     : Action::Type::kRemoveTableEntry;
}

Action::Type TreeRemoval(const SharedTree& tree) {
  if (tree.engine == SharedTree::Engine::kS3Queue) return Action::Type::kDropS3Queue;
  return tree.engine == SharedTree::Engine::kKafka ? Action::Type::kDropKafkaTree
                                                   : Action::Type::kDropKeeperMap;
}

bool TakesEntry(const Request& request, const UserVerdict& verdict) {
  if (verdict.verdict != Verdict::kOrphan) return false;
  if (request.repair != Repair::kDropHost) return true;
  const auto names_it = [&](const ServerName& name) {
    return NamesServer(name, *verdict.gone_host, request.check.evidence.aliases) ||
           name == *verdict.gone_host;
  };
  return verdict.gone_host && std::ranges::any_of(request.hosts, names_it);
}

void TakeTreesWithTheirLastEntries(const Ownership& ownership, Targets& targets) {
  if (targets.Of(Action::Type::kRemoveTableEntry).empty()) return;
  PathSet& entries = targets.paths[Action::Type::kRemoveTableEntry];
  const TreeOwners owners(ownership);
  const auto is_taken = [&](const TreeUser& user) { return entries.contains(user.path); };
  for (const KafkaTree& tree : ownership.cluster().kafka_trees) {
    if (tree.users.empty() || !std::ranges::all_of(tree.users, is_taken)) continue;
    if (!TakesWholeTree(ownership, tree, owners.VerdictOn(tree))) continue;
    for (const TreeUser& user : tree.users) entries.erase(user.path);
    targets.Add(TreeRemoval(tree), tree.path);
  }
}

void SelectEntriesOfHosts(const Ownership& ownership, const std::set<const Server*>& servers,
                          Targets& targets, Plan& plan) {
  const std::vector<const SharedTree*> trees = SharedTrees(ownership.cluster());
  if (trees.empty()) return;
  const TreeOwners owners(ownership);
  const HostHints hints(ownership, servers);
  for (const SharedTree* tree : trees) {
    if (!ownership.options().AsksAbout(tree->path)) continue;
    const TreeVerdict verdict = owners.VerdictOn(*tree);
    Names taken;
    std::set<std::string> machines;
    for (size_t i = 0; i < tree->users.size(); ++i) {
      const TreeUser& user = tree->users[i];
      if (!ownership.options().Covers(user.path)) continue;
      if (TakesEntry(plan.request, verdict.users[i])) {
        taken.push_back(user.path);
        machines.insert(user.host);
      } else if (verdict.users[i].verdict == Verdict::kSuspect) {
        std::string hint = hints.About(*tree, user);
        if (hint.empty()) continue;
        plan.skipped.push_back(MakeRefusal(refusal::kUncertainOwner, user.path, std::move(hint)));
      }
    }
    if (!taken.empty() && taken.size() == tree->users.size() &&
        TakesWholeTree(ownership, *tree, verdict)) {
      targets.Add(TreeRemoval(*tree), tree->path);
      continue;
    }
    for (std::string& path : taken) targets.Add(EntryRemoval(*tree), std::move(path));
    if (const S3Queue* queue = ownership.cluster().FindS3Queue(tree->path))
      SelectLocksOfHosts(ownership, owners, *queue, machines, targets, plan);
  }
}

void SelectOldFileLocks(const Ownership& ownership, Targets& targets) {
  if (ownership.cluster().s3queues.empty()) return;
  const TreeOwners owners(ownership);
  for (const S3Queue& queue : ownership.cluster().s3queues) {
    if (!ownership.options().AsksAbout(queue.path)) continue;
    if (ownership.cluster().FindGapIn(queue.path) != nullptr) continue;
    // Nobody waits for the files of a queue that has no table left.
    if (owners.VerdictOn(queue).verdict == Verdict::kOrphan) continue;
    const std::vector<LockVerdict> verdicts = owners.VerdictsOnLocks(queue);
    for (size_t i = 0; i < verdicts.size(); ++i) {
      const std::string& path = queue.locks[i].path;
      if (verdicts[i].state != LockVerdict::State::kInUse && ownership.options().Covers(path))
        targets.Add(Action::Type::kRemoveFileLocks, path);
    }
  }
}

}  // namespace zkch
