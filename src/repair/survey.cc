#include "repair/survey.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "check/leftovers.h"
#include "repair/guards.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

bool AcceptsLiveOwner(const Request& request) {
  return request.repair == Repair::kDropHost &&
         std::ranges::count(request.waivers, Risk::kOwnerAlive, &Waiver::risk) > 0;
}

// Naming a host states that it is gone, unless it is alive and the operator has accepted that.
CheckOptions WithNamedHosts(const Request& request, const Cluster& cluster) {
  CheckOptions options = request.check;
  std::vector<ServerName>& gone = options.evidence.gone_hosts;
  if (!AcceptsLiveOwner(request)) {
    gone.insert(gone.end(), request.hosts.begin(), request.hosts.end());
    return options;
  }
  const Servers servers(cluster, options.evidence.aliases);
  for (const Server& server : servers.all()) {
    const auto names_it = [&](const ServerName& name) { return server.Matches(name); };
    if (!server.alive() && std::ranges::any_of(request.hosts, names_it)) {
      gone.push_back(server.names.front());
    }
  }
  return options;
}

template <typename T>
void SortAndDeduplicate(std::vector<T>& items) {
  const auto key = [](const T& item) { return std::tie(item.path, item.reason); };
  std::ranges::sort(items, {}, key);
  items.erase(std::ranges::unique(items, {}, key).begin(), items.end());
}

}  // namespace

Survey::Survey(TreeReader& tree, Request request, const Control& control, Cluster cluster)
    : tree_(tree),
      request_(std::move(request)),
      control_(control),
      cluster_(std::move(cluster)),
      options_(WithNamedHosts(request_, cluster_)),
      judge_(cluster_, options_) {}

absl::StatusOr<std::unique_ptr<Survey>> Survey::Take(TreeReader& tree, const Request& request,
                                                     const Control& control) {
  ZKCH_ASSIGN_OR_RETURN(Cluster cluster, Scan(tree, request.scan, control));
  const Replica* replica = cluster.FindReplica(request.queue);
  if (request.repair == Repair::kRemoveQueueEntries && replica != nullptr) {
    const DetailRequest details{std::string(OwnerPath(replica->path)),
                                /*parts=*/true,
                                /*log=*/false,
                                {replica->name}};
    ZKCH_RETURN_IF_ERROR(LoadDetails(tree, {details}, cluster, control));
  }
  return std::unique_ptr<Survey>(new Survey(tree, request, control, std::move(cluster)));
}

Plan Survey::EmptyPlan() const {
  return {.request = request_, .created_ms = absl::ToUnixMillis(cluster_.now)};
}

absl::StatusOr<Targets> Survey::Select(Plan& plan) {
  while (request_.repair == Repair::kClean) {
    const std::vector<DetailRequest> needs = DetailsForLeftovers(judge_);
    if (needs.empty()) break;
    ZKCH_RETURN_IF_ERROR(LoadDetails(tree_, needs, cluster_, control_));
  }
  std::map<std::string, Node> named;
  if (request_.repair == Repair::kDropReplica || request_.repair == Repair::kDropTable) {
    for (const std::string& path : request_.targets) {
      ZKCH_ASSIGN_OR_RETURN(std::optional<Node> node, tree_.Find(path));
      if (node) named[path] = *std::move(node);
    }
  }
  return SelectTargets(judge_, named, plan);
}

absl::Status Survey::Guard(const Targets& targets, Plan& plan) {
  for (auto needs = DetailsForGuards(judge_, targets); !needs.empty();
       needs = DetailsForGuards(judge_, targets)) {
    ZKCH_RETURN_IF_ERROR(LoadDetails(tree_, needs, cluster_, control_));
  }
  std::vector<Refusal> contradictions = judge_.Contradictions();
  for (Refusal& contradiction : contradictions) {
    if (request_.repair == Repair::kDropHost) {
      contradiction.reason +=
          " If it was just killed, --wait 1m waits for its session to expire. If it is back with "
          "an empty disk, --accept owner-alive removes its inactive replicas.";
    }
    plan.refusals.push_back(std::move(contradiction));
  }
  // What the false statement would have removed is beside the point.
  if (!contradictions.empty()) return absl::OkStatus();

  GuardReplicas(judge_, targets, plan);
  GuardLocks(judge_, targets, plan);
  GuardEmptyNodes(judge_, targets, plan);
  GuardTasks(judge_, targets, plan);
  GuardEntries(judge_, targets, plan);

  std::ranges::sort(plan.actions, {}, [](const Action& a) { return std::tie(a.type, a.path); });
  SortAndDeduplicate(plan.refusals);
  SortAndDeduplicate(plan.blockers);
  SortAndDeduplicate(plan.skipped);
  plan.warnings = judge_.Warnings();
  for (const Server& server : judge_.servers().all()) {
    if (!judge_.StatedGone(&server)) continue;
    plan.notes.push_back(
        fmt::format("{} is stated gone: {}.", server.label(), judge_.LastSeen(server)));
  }
  return absl::OkStatus();
}

}  // namespace zkch
