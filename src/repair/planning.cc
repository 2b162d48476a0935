#include "repair/planning.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "check/answer_gaps.h"
#include "check/leftovers.h"
#include "cluster/scan_around.h"
#include "repair/action_kind.h"
#include "repair/select_fixes.h"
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
  // Other trees may know a server by a machine's name or a UUID that no replica gives.
  for (const ServerName& name : request.hosts) {
    const auto is_it = [&](const Server& server) { return server.Matches(name); };
    if (std::ranges::none_of(servers.all(), is_it)) gone.push_back(name);
  }
  for (const Server& server : servers.all()) {
    const auto names_it = [&](const ServerName& name) { return server.Matches(name); };
    if (!server.alive() && std::ranges::any_of(request.hosts, names_it)) {
      gone.push_back(server.names.front());
      // That it answers is accepted too. What its inventory claims still counts.
      std::erase_if(options.evidence.answers,
                    [&](const ServerAnswers& one) { return server.Matches(one.server); });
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

Planning::Planning(TreeReader& tree, Request request, const Control& control, Cluster cluster)
    : tree_(tree),
      request_(std::move(request)),
      control_(control),
      cluster_(std::move(cluster)),
      options_(WithNamedHosts(request_, cluster_)),
      ownership_(cluster_, options_) {}

absl::StatusOr<std::unique_ptr<Planning>> Planning::Begin(TreeReader& tree, const Request& request,
                                                          const Control& control) {
  ZKCH_ASSIGN_OR_RETURN(Cluster cluster, IsEdit(request.repair)
                                             ? ScanAround(tree, request.targets.at(0), control)
                                             : Scan(tree, request.scan, control));
  const Replica* replica = cluster.FindReplica(request.queue);
  if (request.repair == Repair::kRemoveQueueEntries && replica != nullptr) {
    const Table& table = *cluster.FindTable(OwnerPath(replica->path));
    DetailRequest details{.table = table.path, .parts = true};
    for (const Replica& each : table.replicas) details.queues.push_back(each.name);
    ZKCH_RETURN_IF_ERROR(LoadDetails(tree, {details}, cluster, control));
  }
  if (request.repair == Repair::kFix) {
    ZKCH_RETURN_IF_ERROR(LoadForFixes(tree, request.check, cluster, control));
  }
  return std::unique_ptr<Planning>(new Planning(tree, request, control, std::move(cluster)));
}

Plan Planning::EmptyPlan() const {
  return {.request = request_, .created_ms = absl::ToUnixMillis(cluster_.now)};
}

absl::Status Planning::LoadNodes(const Names& paths) {
  std::vector<absl::StatusOr<Node>> nodes = tree_.Read(paths);
  for (size_t i = 0; i < paths.size(); ++i) {
    if (!absl::IsNotFound(nodes[i].status())) ZKCH_RETURN_IF_ERROR(nodes[i].status());
    std::optional<Node>& slot = plain_.nodes[paths[i]];
    if (nodes[i].ok()) slot = *std::move(nodes[i]);
  }
  return absl::OkStatus();
}

absl::StatusOr<Targets> Planning::Select(Plan& plan) {
  while (request_.repair == Repair::kClean) {
    const std::vector<DetailRequest> needs = DetailsForLeftovers(ownership_);
    if (needs.empty()) break;
    ZKCH_RETURN_IF_ERROR(LoadDetails(tree_, needs, cluster_, control_));
  }
  if (request_.repair == Repair::kDropReplica || request_.repair == Repair::kDropTable ||
      IsEdit(request_.repair)) {
    Names paths = request_.targets;
    while (request_.repair == Repair::kCreate && paths.back() != "/") {
      paths.push_back(std::string(ParentPath(paths.back())));
    }
    ZKCH_RETURN_IF_ERROR(LoadNodes(paths));
  }
  return SelectTargets(ownership_, plain_.nodes, plan);
}

absl::Status Planning::LoadForGuards(const GuardContext& context) {
  while (true) {
    Wanted wanted;
    for (const Action::Type type : AllActionTypes()) KindOf(type).AskForDetails(context, wanted);
    if (!wanted.whole.inspect.empty() || wanted.whole.locks_outside_root) {
      wanted.tables.push_back(std::move(wanted.whole));
    }
    if (wanted.tables.empty() && wanted.nodes.empty() && wanted.summaries.empty()) {
      return absl::OkStatus();
    }
    ZKCH_RETURN_IF_ERROR(LoadDetails(tree_, wanted.tables, cluster_, control_));
    ZKCH_RETURN_IF_ERROR(LoadNodes(wanted.nodes));
    for (const std::string& root : wanted.summaries) {
      ZKCH_ASSIGN_OR_RETURN(plain_.summaries[root], Summarize(tree_, root, control_));
    }
  }
}

void Planning::AddNotes(Plan& plan) const {
  for (const Server& server : ownership_.servers().all()) {
    if (!ownership_.StatedGone(&server)) continue;
    plan.notes.push_back(
        fmt::format("{} is stated gone: {}.", server.label(), ownership_.LastSeen(server)));
  }
  for (const Action& action : plan.actions) {
    const std::string_view limit = KindOf(action.type).undo.limit;
    if (!limit.empty() && std::ranges::count(plan.notes, limit) == 0)
      plan.notes.emplace_back(limit);
  }
}

// They block nothing: without an answer, nothing was cleared. But a sweep may have missed
// something.
void Planning::AddMissingAnswers(Plan& plan) const {
  AnswerGaps missing = GapsInAnswers(ownership_.servers(), options_.evidence);
  std::ranges::move(missing.unseen, std::back_inserter(plan.notes));
  for (Gap& gap : missing.gaps) {
    if (request_.repair == Repair::kClean) {
      plan.gaps.push_back(std::move(gap));
    } else {
      plan.warnings.push_back(gap.path + ": " + gap.reason);
    }
  }
}

absl::Status Planning::Guard(const Targets& targets, Plan& plan) {
  GuardContext context = ContextFor(targets, plan);
  ZKCH_RETURN_IF_ERROR(LoadForGuards(context));
  std::vector<Refusal> contradictions = ownership_.Contradictions();
  for (Refusal& contradiction : contradictions) {
    if (request_.repair == Repair::kDropHost) {
      contradiction.reason += FormatMessage(
          " If it was just killed, {} for its session to expire. If it is back with "
          "an empty disk, --accept owner-alive removes its inactive replicas.",
          FlagOr("--wait 1m waits", "wait"));
    }
    plan.refusals.push_back(std::move(contradiction));
  }
  // What the false statement would have removed is beside the point.
  if (!contradictions.empty()) return absl::OkStatus();

  for (const Action::Type type : AllActionTypes()) KindOf(type).Guard(context);
  std::ranges::move(UnmetNeeds(context.needs, plan), std::back_inserter(plan.refusals));

  std::ranges::sort(plan.actions, {}, RunOrder);
  SortAndDeduplicate(plan.refusals);
  SortAndDeduplicate(plan.blockers);
  SortAndDeduplicate(plan.skipped);
  std::ranges::stable_sort(plan.sql, {}, &FollowUp::host);
  plan.warnings = ownership_.Warnings();
  AddNotes(plan);
  AddMissingAnswers(plan);
  return absl::OkStatus();
}

}  // namespace zkch
