#include "client/confirming.h"

#include <algorithm>
#include <set>

#include "base/status.h"
#include "check/answers_index.h"
#include "zkch/cluster/scan.h"

namespace zkch {
namespace {

// By the server's place in Evidence::answers, and then by the replica's path.
using DisagreementsByServer = std::map<size_t, std::map<std::string, Disagreement>>;

DisagreementsByServer CompareOnce(const Cluster& cluster, const Evidence& evidence) {
  const AnswerIndex index(evidence);
  DisagreementsByServer all;
  for (const Table& table : cluster.tables) {
    if (table.being_dropped || cluster.FindGapIn(table.path) != nullptr) continue;
    for (const Replica& replica : table.replicas) {
      const ReplicaAnswers* answers = replica.parts ? index.Of(replica) : nullptr;
      if (answers == nullptr || !answers->server->running()) continue;
      Disagreement found = CompareWithServer(table, replica, *answers);
      if (AgreesInAll(found)) continue;
      all[static_cast<size_t>(answers->server - evidence.answers.data())][replica.path] =
          std::move(found);
    }
  }
  return all;
}

absl::Status AskThoseAgain(const AskOptions& options, const Cluster& cluster,
                           const DisagreementsByServer& first, Evidence& evidence,
                           const Control& control) {
  std::vector<ServerAnswers*> servers;
  std::set<std::pair<std::string, std::string>> tables;
  std::set<Topic> topics;
  for (const auto& [server, replicas] : first) {
    servers.push_back(&evidence.answers[server]);
    for (const auto& [path, found] : replicas) {
      const ReplicaAddress& address = *cluster.FindReplica(path)->address;
      tables.emplace(address.database, address.table);
      if (!found.not_on_disk.empty() || !found.not_registered.empty()) topics.insert(Topic::kParts);
      if (!found.alters.empty()) topics.insert(Topic::kQueue);
      if (!found.mutations.empty()) topics.insert(Topic::kMutations);
    }
  }
  return AskAgain(options, servers,
                  {{topics.begin(), topics.end()}, {tables.begin(), tables.end()}}, control);
}

// Just the tables in question, with just those replicas.
absl::StatusOr<Cluster> ReadThoseAgain(TreeWriter& tree, const Cluster& cluster,
                                       const DisagreementsByServer& first, const Control& control) {
  std::map<std::string_view, std::set<std::string_view>> wanted;
  for (const auto& [server, replicas] : first) {
    for (const auto& [path, found] : replicas) wanted[OwnerPath(path)].insert(path);
  }
  Cluster again{.now = cluster.now};
  std::vector<DetailRequest> requests;
  for (const auto& [path, replicas] : wanted) {
    const Table& table = *cluster.FindTable(path);
    Table& copy = again.tables.emplace_back(Table{.path = table.path, .metadata = table.metadata});
    DetailRequest& request = requests.emplace_back(DetailRequest{
        .table = table.path, .parts = true, .mutations = table.mutations.has_value()});
    for (const Replica& replica : table.replicas) {
      if (!replicas.contains(replica.path)) continue;
      copy.replicas.push_back({.path = replica.path,
                               .name = replica.name,
                               .active = replica.active,
                               .host = replica.host,
                               .address = replica.address});
      if (replica.queue && !replica.omitted) request.queues.push_back(replica.name);
    }
  }
  ZKCH_RETURN_IF_ERROR(tree.Sync().status());
  ZKCH_RETURN_IF_ERROR(LoadDetails(tree, requests, again, control));
  return again;
}

}  // namespace

absl::Status ConfirmDisagreements(TreeWriter& tree, const AskOptions& options,
                                  const Cluster& cluster, Evidence& evidence,
                                  const Control& control) {
  for (ServerAnswers& answers : evidence.answers) {
    if (answers.running()) answers.disagreements.emplace();
  }
  const DisagreementsByServer first = CompareOnce(cluster, evidence);
  if (first.empty()) return absl::OkStatus();
  ZKCH_RETURN_IF_ERROR(AskThoseAgain(options, cluster, first, evidence, control));
  ZKCH_ASSIGN_OR_RETURN(const Cluster again, ReadThoseAgain(tree, cluster, first, control));
  for (auto& [server, replicas] : CompareOnce(again, evidence)) {
    for (auto& [path, second] : replicas) {
      Disagreement confirmed = ShownByBoth(first.at(server).at(path), std::move(second));
      if (!AgreesInAll(confirmed))
        evidence.answers[server].disagreements->push_back(std::move(confirmed));
    }
  }
  return absl::OkStatus();
}

void ForgetColumnsAfterNewTask(TreeReader& tree, const Cluster& cluster, Evidence& evidence) {
  const bool has_new_task = std::ranges::any_of(cluster.queues, [&](const DdlQueue& queue) {
    const absl::StatusOr<Names> names = tree.ListOne(queue.path);
    return !names.ok() || std::ranges::any_of(*names, [&](const std::string& name) {
      return name.starts_with("query-") && (queue.tasks.empty() || name > queue.tasks.back().name);
    });
  });
  if (!has_new_task) return;
  for (ServerAnswers& answers : evidence.answers) answers.columns.reset();
}

}  // namespace zkch
