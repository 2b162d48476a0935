#include <absl/time/clock.h>

#include <algorithm>

#include "base/status.h"
#include "check/ownership.h"
#include "check/refusals.h"
#include "check/tree_owners.h"
#include "client/confirming.h"
#include "client/examining.h"
#include "cluster/narrowing.h"
#include "keeper/member_words.h"
#include "keeper/patience.h"
#include "keeper/source_flaws.h"
#include "repair/journal.h"
#include "zkch/cluster/servers.h"
#include "zkch/keeper/members.h"
#include "zkch/keeper/path.h"
#include "zkch/zkch.h"

namespace zkch {
namespace {

absl::StatusOr<Plan> PlanInJournal(const std::string& path) {
  ZKCH_ASSIGN_OR_RETURN(JournalContents contents, ReadJournal(path, /*with_nodes=*/false));
  return std::move(contents.plan);
}

absl::Status RequireServers(const Cluster& cluster, const Servers& servers,
                            const std::vector<ServerName>& names) {
  for (const ServerName& name : names) {
    absl::Status known = RequireServer(servers, name);
    if (known.ok() || OtherTreesName(cluster, name)) continue;
    if (cluster.gaps.empty()) return known;
    return Error(absl::StatusCode::kUnavailable,
                 "nothing that could be read names the server {}, and {} could not be read: {}",
                 ToString(name), cluster.gaps.front().path, cluster.gaps.front().reason);
  }
  return absl::OkStatus();
}

}  // namespace

std::string_view Version() { return ZKCH_VERSION; }

absl::StatusOr<Cluster> Client::ScanEvenIfEmpty(const ScanOptions& scan,
                                                const Control& control) const {
  return Interruptible(control, [&]() -> absl::StatusOr<Cluster> {
    ZKCH_RETURN_IF_ERROR(tree_->Sync().status());
    return zkch::Scan(*tree_, scan, control);
  });
}

absl::StatusOr<Cluster> Client::Scan(const ScanOptions& scan, const Control& control) const {
  return Interruptible(control, [&]() -> absl::StatusOr<Cluster> {
    ZKCH_ASSIGN_OR_RETURN(Cluster cluster, ScanEvenIfEmpty(scan, control));
    ZKCH_RETURN_IF_ERROR(RequireClickHouse(cluster, scan));
    ZKCH_RETURN_IF_ERROR(LoadDatabaseLogs(*tree_, /*all=*/false, cluster, control));
    return cluster;
  });
}

absl::StatusOr<Cluster> Client::ScanTable(std::string_view name, const ScanOptions& scan,
                                          const Control& control) const {
  return Interruptible(control, [&]() -> absl::StatusOr<Cluster> {
    if (!name.starts_with('/')) return Scan(scan, control);
    ZKCH_ASSIGN_OR_RETURN(const std::string path, NormalizePath(name));
    if (IsAtOrUnder(path, scan.root)) {
      ZKCH_ASSIGN_OR_RETURN(Cluster cluster, ScanEvenIfEmpty({path, scan.exclude}, control));
      if (cluster.FindTable(path) != nullptr) return cluster;
    }
    // The error will suggest the tables that there are.
    return Scan(scan, control);
  });
}

absl::StatusOr<Report> Client::FindOrphans(const CheckOptions& check, const ScanOptions& scan,
                                           const Control& control) const {
  return Interruptible(control, [&]() -> absl::StatusOr<Report> {
    ZKCH_RETURN_IF_ERROR(CheckNarrowing(*tree_, check.paths, scan));
    ZKCH_ASSIGN_OR_RETURN(Cluster cluster, Scan(scan, control));
    ZKCH_ASSIGN_OR_RETURN(const CheckOptions answered, WithAnswers(cluster, check, {}, control));
    ZKCH_RETURN_IF_ERROR(CheckInventories(cluster, answered));
    for (auto needs = DetailsForOrphans(cluster, answered); !needs.empty();
         needs = DetailsForOrphans(cluster, answered)) {
      ZKCH_RETURN_IF_ERROR(LoadDetails(*tree_, needs, cluster, control));
    }
    return zkch::FindOrphans(cluster, Configured(answered));
  });
}

absl::StatusOr<Diagnosis> Client::Diagnose(const CheckOptions& check, const ScanOptions& scan,
                                           const Control& control) const {
  return Examine(check, scan, /*keep_details=*/true, control);
}

absl::StatusOr<Diagnosis> Client::DiagnoseByTable(const CheckOptions& check,
                                                  const ScanOptions& scan,
                                                  const Control& control) const {
  return Examine(check, scan, /*keep_details=*/false, control);
}

absl::StatusOr<Diagnosis> Client::Examine(const CheckOptions& check, const ScanOptions& scan,
                                          bool keep_details, const Control& control) const {
  return Interruptible(control, [&]() -> absl::StatusOr<Diagnosis> {
    ZKCH_RETURN_IF_ERROR(CheckNarrowing(*tree_, check.paths, scan));
    ZKCH_RETURN_IF_ERROR(tree_->Sync().status());
    ZKCH_ASSIGN_OR_RETURN(Cluster cluster, zkch::Scan(*tree_, scan, control));
    ZKCH_ASSIGN_OR_RETURN(CheckOptions answered, WithAnswersForDoctor(cluster, check, control));
    ZKCH_RETURN_IF_ERROR(CheckInventories(cluster, answered));
    ZKCH_RETURN_IF_ERROR(LoadDdlDetails(*tree_, cluster, control));
    answered = Configured(std::move(answered));
    MemberComparison members;
    const auto compare = [&]() -> absl::StatusOr<MemberComparison> {
      if (!live_) return members;
      if (!clickhouse_.urls.empty()) {
        ZKCH_RETURN_IF_ERROR(
            ConfirmDisagreements(*tree_, clickhouse_, cluster, answered.evidence, control));
        ForgetColumnsAfterNewTask(*tree_, cluster, answered.evidence);
      }
      Names sample;
      for (const DdlQueue& queue : cluster.queues) sample.push_back(queue.path);
      for (const Table& table : cluster.tables) sample.push_back(ChildPath(table.path, "log"));
      ZKCH_ASSIGN_OR_RETURN(members,
                            CompareMembers(live_->address, live_->options, sample, control));
      if (members.ensemble.members.empty()) {
        ZKCH_ASSIGN_OR_RETURN(members.ensemble,
                              AskEnsemble(live_->address, live_->options, control));
        ExcuseSilence(members.ensemble.members.front());
      }
      return members;
    };
    ZKCH_ASSIGN_OR_RETURN(
        Report report, DiagnoseInGroups(*tree_, cluster, answered, {.keep_details = keep_details},
                                        control, compare));
    answered.cluster_hosts = check.cluster_hosts;
    if (!live_) {
      ZKCH_ASSIGN_OR_RETURN(const TreeOrigin origin, tree_->Origin());
      for (const std::string& flaw : {DescribeStaleness(origin), DescribeMissingParents(origin)}) {
        if (!flaw.empty()) report.unseen.push_back(flaw);
      }
    }
    // An inventory can show that an empty tree is a wiped one, and not the wrong one. So can
    // the other members.
    if (std::ranges::count(report.findings, "missing-in-keeper", &Finding::kind) == 0 &&
        members.differences.empty())
      ZKCH_RETURN_IF_ERROR(RequireClickHouse(cluster, scan));
    return Diagnosis{std::move(report), std::move(cluster), std::move(answered),
                     std::move(members.ensemble)};
  });
}

absl::StatusOr<bool> Client::AwaitSilence(const Request& request, absl::Duration patience,
                                          const Control& control) const {
  return Interruptible(control, [&]() -> absl::StatusOr<bool> {
    const absl::Time deadline = absl::Now() + (live_ ? patience : absl::ZeroDuration());
    for (bool first = true;; first = false) {
      ZKCH_ASSIGN_OR_RETURN(const Cluster cluster, Scan(request.scan, control));
      const Servers servers(cluster, request.check.evidence.aliases);
      // Later its last trace may have gone with its session.
      if (first) ZKCH_RETURN_IF_ERROR(RequireServers(cluster, servers, request.hosts));
      const auto alive = std::ranges::find_if(servers.all(), [&](const Server& server) {
        return server.alive() && std::ranges::any_of(request.hosts, [&](const auto& name) {
                 return server.Matches(name);
               });
      });
      if (alive == servers.all().end()) return true;
      // One node is watched meanwhile: a session's nodes go together, and a scan is costly.
      do {
        if (absl::Now() >= deadline) return false;
        ZKCH_RETURN_IF_ERROR(control.Checkpoint("waiting for the session to expire", 0));
        absl::SleepFor(absl::Milliseconds(200));
      } while (tree_->ReadOne(alive->signs_of_life.front()).ok());
    }
  });
}

absl::StatusOr<Plan> Client::WithMembersCompared(absl::StatusOr<Plan> plan,
                                                 const Control& control) const {
  if (!plan.ok() || !live_) return plan;
  Names paths{plan->ensemble.path};
  for (const Action& action : plan->actions) {
    paths.insert(paths.end(), {action.path, action.path + "/is_active", action.path + "/active"});
    for (const Premise& premise : action.premises) paths.push_back(premise.path);
  }
  ZKCH_ASSIGN_OR_RETURN(const MemberComparison comparison,
                        CompareMembers(live_->address, live_->options, paths, control));
  for (const std::string& difference : comparison.differences) {
    plan->refusals.push_back(MakeRefusal(refusal::kMembersDisagree, "/",
                                         difference + ". They are not one healthy ensemble."));
  }
  for (const std::string& reason : comparison.unreachable) {
    plan->warnings.push_back("One server was not compared with the others: " + reason);
  }
  return plan;
}

absl::StatusOr<Plan> Client::MakePlan(const Request& request, const Control& control) const {
  return Interruptible(control, [&]() -> absl::StatusOr<Plan> {
    ZKCH_RETURN_IF_ERROR(tree_->Sync().status());
    ZKCH_ASSIGN_OR_RETURN(const Request configured, Configured(request));
    ZKCH_ASSIGN_OR_RETURN(const Request answered,
                          request.repair == Repair::kRestore
                              ? WithServersParts(clickhouse_, configured, control)
                              : WithAnswers(configured, control));
    return WithMembersCompared(zkch::MakePlan(*tree_, answered, control), control);
  });
}

absl::StatusOr<Plan> Client::PlanResume(const std::string& journal, const Control& control) const {
  return Interruptible(control, [&]() -> absl::StatusOr<Plan> {
    std::vector<ServerAnswers> answers;
    if (!clickhouse_.urls.empty()) {
      ZKCH_ASSIGN_OR_RETURN(const Plan saved, PlanInJournal(journal));
      ZKCH_ASSIGN_OR_RETURN(answers, AnswersForRun(saved, control));
    }
    return WithMembersCompared(zkch::PlanResume(*tree_, journal, control, answers), control);
  });
}

absl::StatusOr<Plan> Client::PlanUndo(const std::string& journal, const Control& control,
                                      const UndoScope& scope) const {
  return Interruptible(control, [&]() -> absl::StatusOr<Plan> {
    return WithMembersCompared(zkch::PlanUndo(*tree_, journal, control, scope), control);
  });
}

Outcome Client::Run(const Plan& plan, const Control& control,
                    const std::function<Outcome()>& run) const {
  if (!live_ && memory_tree_ == nullptr) {
    return {BadInput("a dump cannot be changed; give a server{}",
                     FlagOr("", ", or set option \"writable\""))};
  }
  // This copy of the plan may be large, and goes before the run.
  if (const absl::StatusOr<Plan> compared = WithMembersCompared(plan, control); !compared.ok()) {
    return {compared.status()};
  } else if (!compared->status().ok()) {
    return {compared->status(), compared->refusals};
  }
  return run();
}

absl::StatusOr<SelftestReport> Client::Selftest(const SelftestOptions& options,
                                                const Control& control) const try {
  if (!live_) return BadInput("a selftest needs a server, not a dump");
  return RunSelftest(live_->address, live_->options, options, control);
} catch (...) {
  return CaughtException();
}

Outcome Client::Apply(const Plan& plan, const RunOptions& options) const try {
  return RunWithAnswers(plan, options,
                        [&](const RunOptions& run) { return zkch::Apply(*tree_, plan, run); });
} catch (...) {
  return {CaughtException()};
}

Outcome Client::Resume(const std::string& journal, const RunOptions& options) const try {
  const absl::StatusOr<Plan> plan = PlanInJournal(journal);
  if (!plan.ok()) return {plan.status()};
  return RunWithAnswers(*plan, options,
                        [&](const RunOptions& run) { return zkch::Resume(*tree_, journal, run); });
} catch (...) {
  return {CaughtException()};
}

Outcome Client::Undo(const std::string& journal, const RunOptions& options,
                     const UndoScope& scope) const try {
  const absl::StatusOr<Plan> plan = PlanInJournal(journal);
  if (!plan.ok()) return {plan.status()};
  return Run(*plan, options.control, [&] { return zkch::Undo(*tree_, journal, options, scope); });
} catch (...) {
  return {CaughtException()};
}

}  // namespace zkch
