// When a client asks the ClickHouse servers, and what.
#include <algorithm>
#include <set>

#include "base/status.h"
#include "base/text.h"
#include "check/answer_gaps.h"
#include "client/confirming.h"
#include "keeper/patience.h"
#include "repair/targets.h"
#include "zkch/keeper/path.h"
#include "zkch/zkch.h"

namespace zkch {
namespace {

// The servers are asked after the scan. A table created in between would seem missing in Keeper.
absl::Status ForgetTablesNewerThanScan(TreeWriter& tree, const Cluster& cluster,
                                       Evidence& evidence) {
  std::set<std::string_view> scanned;
  for (const Table& table : cluster.tables) {
    for (const Replica& replica : table.replicas) scanned.insert(replica.path);
  }
  const auto path_of = [](const InventoryItem& item) {
    return item.table.empty() ? "" : item.path + "/replicas/" + item.replica;
  };
  Names unscanned;
  for (const ServerInventory& owner : evidence.inventories) {
    if (owner.inventory.origin != Inventory::Origin::kAsked) continue;
    for (const InventoryItem& item : owner.inventory.items) {
      std::string path = path_of(item);
      if (!scanned.contains(path) && ValidatePath(path).ok()) unscanned.push_back(std::move(path));
    }
  }
  if (unscanned.empty()) return absl::OkStatus();
  ZKCH_RETURN_IF_ERROR(tree.Sync().status());
  const std::vector<absl::StatusOr<Node>> nodes = tree.Read(unscanned);
  std::set<std::string_view> there_now;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i].ok()) there_now.insert(unscanned[i]);
  }
  for (ServerInventory& owner : evidence.inventories) {
    if (owner.inventory.origin != Inventory::Origin::kAsked) continue;
    std::erase_if(owner.inventory.items,
                  [&](const InventoryItem& item) { return there_now.contains(path_of(item)); });
  }
  return absl::OkStatus();
}

// Likewise. A database's answer may hold macros in place of its replica's name, so it goes by
// whether there is any new replica.
void ForgetDatabasesNewerThanScan(TreeWriter& tree, const Cluster& cluster, Evidence& evidence) {
  std::set<std::string> scanned;
  for (const Database& database : cluster.databases) {
    for (const DatabaseReplica& replica : database.replicas) {
      if (replica.id) scanned.insert(Lower(replica.id->database_uuid));
    }
  }
  const auto is_newer = [&](const InventoryItem& item) {
    const std::string replicas = item.path + "/replicas";
    if (!item.table.empty() || item.path.empty() || scanned.contains(item.uuid) ||
        !ValidatePath(replicas).ok() || !tree.Sync().ok()) {
      return false;
    }
    return std::ranges::any_of(tree.ListOne(replicas).value_or(Names()), [&](const auto& name) {
      return cluster.FindDatabaseReplica(ChildPath(replicas, name)) == nullptr;
    });
  };
  for (ServerInventory& owner : evidence.inventories) {
    if (owner.inventory.origin == Inventory::Origin::kAsked)
      std::erase_if(owner.inventory.items, is_newer);
  }
}

Questions QuestionsOfDoctor() {
  return {{Topic::kProcesses, Topic::kQueue, Topic::kMutations, Topic::kReplicaErrors}};
}

// Schemas are not compared while a task runs. An old server would not even list its columns then:
// it waits for the lock of each table.
bool MayCompareSchemas(const Cluster& cluster) {
  return !cluster.queues.empty() && std::ranges::all_of(cluster.queues, [](const DdlQueue& queue) {
    return std::ranges::all_of(queue.tasks,
                               [](const DdlTask& task) { return task.executing.empty(); });
  });
}

// Edits and restores go by what the operator names, and take no evidence.
bool WeighsEvidence(const Request& request) {
  return !IsEdit(request.repair) && request.repair != Repair::kRestore;
}

}  // namespace

absl::StatusOr<CheckOptions> Client::WithAnswers(const Cluster& cluster, CheckOptions check,
                                                 const Questions& questions,
                                                 const Control& control) const try {
  if (clickhouse_.urls.empty()) return check;
  Evidence& evidence = check.evidence;
  ZKCH_ASSIGN_OR_RETURN(std::vector<ServerAnswers> answers,
                        AskServers(clickhouse_, cluster, evidence.aliases, questions, control));
  AddAnswers(std::move(answers), evidence);
  evidence.ask_flags = AskFlags(clickhouse_);
  return check;
} catch (...) {
  return CaughtException();
}

absl::StatusOr<CheckOptions> Client::WithAnswersForDoctor(const Cluster& cluster,
                                                          CheckOptions check,
                                                          const Control& control) const {
  Questions questions = QuestionsOfDoctor();
  if (MayCompareSchemas(cluster)) questions.topics.push_back(Topic::kColumns);
  if (live_) questions.topics.push_back(Topic::kParts);
  ZKCH_ASSIGN_OR_RETURN(check, WithAnswers(cluster, std::move(check), questions, control));
  ZKCH_RETURN_IF_ERROR(ForgetTablesNewerThanScan(*tree_, cluster, check.evidence));
  ForgetDatabasesNewerThanScan(*tree_, cluster, check.evidence);
  return check;
}

absl::StatusOr<SavedAnswers> Client::SaveAnswers(const std::string& directory,
                                                 const std::vector<HostAlias>& aliases,
                                                 const ScanOptions& scan,
                                                 const Control& control) const {
  return Interruptible(control, [&]() -> absl::StatusOr<SavedAnswers> {
    if (clickhouse_.urls.empty()) return BadInput("no ClickHouse URL is given");
    ZKCH_RETURN_IF_ERROR(tree_->Sync().status());
    ZKCH_ASSIGN_OR_RETURN(const Cluster cluster, zkch::Scan(*tree_, scan, control));
    Questions questions = QuestionsOfDoctor();
    questions.topics.insert(questions.topics.end(), {Topic::kColumns, Topic::kDefinitions});
    Evidence evidence;
    ZKCH_ASSIGN_OR_RETURN(evidence.answers,
                          AskServers(clickhouse_, cluster, aliases, questions, control));
    AnswerGaps missing = GapsInAnswers(Servers(cluster, aliases), evidence);
    SavedAnswers saved{directory, {}, std::move(missing.gaps), std::move(missing.unseen)};
    ZKCH_ASSIGN_OR_RETURN(saved.files, zkch::SaveAnswers(evidence.answers, directory));
    return saved;
  });
}

// The planner scans again, after the servers have answered.
absl::StatusOr<Request> Client::WithAnswers(Request request, const Control& control) const {
  if (clickhouse_.urls.empty() || !WeighsEvidence(request)) return request;
  ZKCH_RETURN_IF_ERROR(tree_->Sync().status());
  ZKCH_ASSIGN_OR_RETURN(Cluster cluster, zkch::Scan(*tree_, request.scan, control));
  const bool compares_parts = request.repair == Repair::kFix && live_;
  Questions questions;
  if (compares_parts) questions.topics = {Topic::kParts};
  ZKCH_ASSIGN_OR_RETURN(request.check,
                        WithAnswers(cluster, std::move(request.check), questions, control));
  if (!compares_parts) return request;
  std::vector<DetailRequest> parts;
  for (const Table& table : cluster.tables) {
    if (request.check.AsksAbout(table.path)) parts.push_back({.table = table.path, .parts = true});
  }
  ZKCH_RETURN_IF_ERROR(LoadDetails(*tree_, parts, cluster, control));
  ZKCH_RETURN_IF_ERROR(
      ConfirmDisagreements(*tree_, clickhouse_, cluster, request.check.evidence, control));
  return request;
}

absl::StatusOr<std::vector<ServerAnswers>> Client::AnswersForRun(const Plan& plan,
                                                                 const Control& control) const {
  if (clickhouse_.urls.empty() || plan.actions.empty() || !plan.status().ok())
    return std::vector<ServerAnswers>();
  Request request = plan.request;
  request.check.evidence.answers.clear();
  ZKCH_ASSIGN_OR_RETURN(request, WithAnswers(std::move(request), control));
  return std::move(request.check.evidence.answers);
}

Outcome Client::RunWithAnswers(const Plan& plan, RunOptions options,
                               const std::function<Outcome(const RunOptions&)>& run) const {
  return Run(plan, options.control, [&]() -> Outcome {
    if (clickhouse_.urls.empty()) return run(options);  // With the caller's own answers, if any.
    auto answers =
        Interruptible(options.control, [&] { return AnswersForRun(plan, options.control); });
    if (!answers.ok()) return {answers.status()};
    options.answers = *std::move(answers);
    return run(options);
  });
}

}  // namespace zkch
