#include "repair/restore_plan.h"

#include <absl/time/clock.h>

#include <algorithm>
#include <filesystem>

#include "base/status.h"
#include "base/text.h"
#include "keeper/source_flaws.h"
#include "repair/guards.h"
#include "repair/runner.h"
#include "restore/server_parts.h"
#include "zkch/keeper/path.h"
#include "zkch/model/duration.h"

namespace zkch {
namespace {

absl::StatusOr<Request> CheckRestoreRequest(Request request) {
  if (request.source.path.empty()) return BadInput("no source is given to restore");
  if (!request.hosts.empty() || !request.queue.empty() || !request.select.empty() ||
      !request.check.paths.empty() || request.scan.root != "/" || !request.value.empty() ||
      request.recursive) {
    return BadInput("restore takes a source, targets, exclusions and waivers, and nothing else");
  }
  for (std::string& target : request.targets) {
    ZKCH_ASSIGN_OR_RETURN(target, NormalizePath(target));
  }
  for (std::string& excluded : request.scan.exclude) {
    ZKCH_ASSIGN_OR_RETURN(excluded, NormalizePath(excluded));
  }
  // The run may be resumed from another directory.
  for (std::string* file : {&request.source.path, &request.source.log_dir}) {
    if (!file->empty() && *file != "-") *file = std::filesystem::absolute(*file).lexically_normal();
  }
  return request;
}

absl::StatusOr<std::shared_ptr<SurveyedSource>> OpenRequested(const Request& request,
                                                              const Control& control) {
  const RestoreSource& source = request.source;
  // A mistyped exclusion would restore just what was meant to stay out.
  Names named = request.targets;
  named.insert(named.end(), request.scan.exclude.begin(), request.scan.exclude.end());
  return OpenAndSurvey(source.path, {source.log_dir, source.at}, named, control);
}

// Debris moves with a whole tree. But whoever picks a table or a moment wants a table that works.
void JudgeIncomplete(PreparedRestore& restore, std::vector<Need>& needs) {
  const Request& request = restore.plan.request;
  Names debris;
  for (const auto& [table, lacking] : restore.source->survey.incomplete()) {
    if (!restore.selection.Includes(table)) continue;
    if (request.targets.empty() && request.source.at.empty()) {
      debris.push_back(table);
      continue;
    }
    needs.push_back(
        {Risk::kDataLoss, table, table,
         fmt::format("The source holds only a part of it, without {}. If it was being deleted at "
                     "that moment, use an earlier one. Servers cannot use what is incomplete, and "
                     "move parts that it does not list to detached/.",
                     JoinSome(Names(lacking.begin(), lacking.end())))});
  }
  if (debris.empty()) return;
  restore.plan.warnings.push_back(
      fmt::format("The source holds only a part of {} ({}), and so will the copy. zkch doctor "
                  "--from SOURCE says more.",
                  Count(debris.size(), "table"), JoinSome(debris)));
}

// Paths are kept as the source has them, so a wrong chroot puts them where no server looks.
absl::Status JudgeChroot(const std::string& chroot, PreparedRestore& restore) {
  const std::string& read_under = restore.source->nodes->info().chroot;
  if (read_under == chroot) return absl::OkStatus();
  if (!read_under.empty()) {
    restore.plan.warnings.push_back(
        fmt::format("The source was read under the chroot {}, and is written {}. Only servers "
                    "whose <zookeeper> "
                    "has {} will see it.",
                    read_under, chroot.empty() ? "without one" : "under " + chroot,
                    chroot.empty() ? "no <root>" : "that <root>"));
    return absl::OkStatus();
  }
  for (const auto& [path, tree] : restore.source->survey.trees()) {
    if (!IsAtOrUnder(path, chroot + "/clickhouse") || !restore.selection.Includes(path)) continue;
    return BadInput(
        "the source's paths already begin with the chroot {0}, so {1} would become {0}{1}; give "
        "--server without the chroot",
        chroot, path);
  }
  return absl::OkStatus();
}

// Adds the risks that the servers' answers show, if they were asked.
absl::Status JudgeByAnswers(PreparedRestore& restore, const Control& control,
                            std::vector<Need>& needs) {
  const std::vector<ServerAnswers>& answers = restore.plan.request.check.evidence.answers;
  if (answers.empty()) return absl::OkStatus();
  const SurveyedSource& source = *restore.source;
  ZKCH_ASSIGN_OR_RETURN(const Cluster replicas,
                        ReadSourceReplicas(*source.nodes, source.survey, restore.selection,
                                           /*with_parts=*/true, control));
  PartsVerdict verdict = CompareServerParts(replicas, source.survey, answers);
  // Not `stale-dump`: most backups need that anyway, and it would then hide these.
  for (const SourceRisk& risk : verdict.behind) {
    needs.push_back(
        {Risk::kDataLoss, std::string(ParentPath(ParentPath(risk.path))), risk.path, risk.reason});
  }
  for (const SourceRisk& risk : verdict.unchecked) {
    needs.push_back({Risk::kStaleDump, "/", risk.path, risk.reason});
  }
  std::ranges::move(verdict.notes, std::back_inserter(restore.plan.notes));
  return absl::OkStatus();
}

// By a node that the restore does not create.
absl::StatusOr<EnsembleIdentity> IdentifyTarget(TreeReader& tree, const Plan& plan) {
  const std::string inside = plan.actions.empty() ? "/" : plan.actions.front().path;
  std::string path = inside.substr(0, inside.find('/', 1));
  ZKCH_ASSIGN_OR_RETURN(std::optional<Node> node, tree.Find(path));
  if (!node) {
    path = "/";
    ZKCH_ASSIGN_OR_RETURN(node, tree.ReadOne(path));
  }
  return EnsembleIdentity{tree.chroot(), path, node->stat.czxid, node->stat.ctime_ms};
}

}  // namespace

absl::StatusOr<PreparedRestore> PrepareRestore(const Request& request, const Control& control) {
  PreparedRestore restore;
  Plan& plan = restore.plan;
  ZKCH_ASSIGN_OR_RETURN(plan.request, CheckRestoreRequest(request));
  // One that has a checksum comes from an earlier plan, and the file may have changed since.
  if (request.source.checksum.empty()) restore.source = request.source.opened;
  if (!restore.source) {
    ZKCH_ASSIGN_OR_RETURN(restore.source, OpenRequested(plan.request, control));
  }
  plan.request.source.checksum = restore.source->checksum;
  plan.request.source.opened = restore.source;
  plan.created_ms = absl::ToUnixMillis(absl::Now());
  const Survey& survey = restore.source->survey;
  ZKCH_ASSIGN_OR_RETURN(restore.selection, RestoreSelection::Make(survey, plan.request.targets,
                                                                  plan.request.scan.exclude));

  const absl::Time captured = restore.source->nodes->info().captured;
  plan.notes = {fmt::format("The source shows the tree as of {}, {} ago.", FormatUtc(captured),
                            FormatAge(absl::Now() - captured))};
  plan.warnings = restore.source->notes;
  SourceJudgement judged = JudgeSource(survey, restore.selection);
  std::ranges::move(judged.notes, std::back_inserter(plan.notes));
  plan.refusals = std::move(judged.refusals);
  std::vector<Need> needs;
  needs.reserve(judged.stale.size());
  // Being stale is one fact about the source, so the bare waiver covers all its tables.
  for (SourceRisk& risk : judged.stale) {
    needs.push_back({Risk::kStaleDump, "/", std::move(risk.path), std::move(risk.reason)});
  }
  const TreeOrigin& origin = restore.source->nodes->info().origin;
  if (origin.entries_behind > 0) {
    needs.push_back({Risk::kStaleDump, "/", "/", DescribeStaleness(origin)});
  }
  // Whatever is restored: what is missing may hold its zero-copy locks.
  if (!origin.missing_parents.empty()) {
    needs.push_back({Risk::kDataLoss, "/", "/", DescribeMissingParents(origin)});
  }
  for (const SourceRisk& risk : judged.without_locks) {
    needs.push_back({Risk::kZeroCopy, risk.path, risk.path, risk.reason});
  }
  JudgeIncomplete(restore, needs);
  ZKCH_RETURN_IF_ERROR(JudgeByAnswers(restore, control, needs));
  std::ranges::move(UnmetNeeds(needs, plan), std::back_inserter(plan.refusals));
  return restore;
}

absl::StatusOr<Plan> PlanRestore(TreeReader& tree, const Request& request, const Control& control) {
  ZKCH_ASSIGN_OR_RETURN(PreparedRestore restore, PrepareRestore(request, control));
  ZKCH_RETURN_IF_ERROR(JudgeChroot(tree.chroot(), restore));
  ZKCH_RETURN_IF_ERROR(PlaceRestore(tree, restore, control));
  Plan& plan = restore.plan;
  const auto was_in_use = [&](const auto& item) {
    return item.second.kind == SourceTree::Kind::kTable && !item.second.active_replicas.empty() &&
           restore.selection.Includes(item.first);
  };
  if (std::ranges::any_of(restore.source->survey.trees(), was_in_use)) {
    plan.notes.emplace_back(
        "If servers are running on this ensemble, DETACH these tables on every replica first, and "
        "ATTACH them afterwards. Otherwise a server can write into a half-restored table.");
  }
  std::ranges::stable_sort(plan.refusals, {}, &Refusal::path);
  if (plan.request.source.path == "-") {
    plan.notes.emplace_back("zkch apply and zkch resume need the same dump on standard input.");
  }
  ZKCH_ASSIGN_OR_RETURN(plan.ensemble, IdentifyTarget(tree, plan));
  return std::move(plan);
}

absl::StatusOr<Plan> RecheckRestore(TreeReader& tree, const Plan& saved, const Control& control) {
  Plan plan = saved;
  Names roots;
  for (const Action& action : saved.actions) {
    if (action.type != Action::Type::kRestoreTree) {
      return BadInput("the plan of an undo cannot be applied; undo its journal");
    }
    roots.push_back(action.path);
  }
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Refusal> foreign, CheckEnsemble(tree, saved));
  if (foreign) return Plan{.request = saved.request, .refusals = {*foreign}};
  ZKCH_ASSIGN_OR_RETURN(plan.request.source.opened, SourceOfPlan(saved, control));
  const std::vector<absl::StatusOr<Node>> nodes = tree.Read(roots);
  for (size_t i = 0; i < roots.size(); ++i) {
    if (absl::IsNotFound(nodes[i].status())) continue;
    ZKCH_RETURN_IF_ERROR(nodes[i].status());
    plan.refusals.push_back(MakeRefusal(refusal::kTreeChanged, roots[i],
                                        "It has been created since the plan was made."));
  }
  return plan;
}

absl::StatusOr<std::shared_ptr<SurveyedSource>> SourceOfPlan(const Plan& plan,
                                                             const Control& control) {
  const RestoreSource& wanted = plan.request.source;
  if (wanted.opened) return wanted.opened;
  absl::StatusOr<std::shared_ptr<SurveyedSource>> source = OpenRequested(plan.request, control);
  if (!source.ok()) return Annotate(source.status(), "the source of the restore");
  if ((*source)->checksum == wanted.checksum) return source;
  return BadInput("{} no longer holds the tree that the restore was planned from", wanted.path);
}

}  // namespace zkch
