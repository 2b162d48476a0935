#include "cli/change.h"

#include <csignal>

#include "base/status.h"
#include "base/text.h"
#include "zkch/report/plan.h"

namespace zkch::cli {

void Change::DeclareRun(Command& command) {
  command.Section("Change");
  command.Flag("--apply", apply,
               apply ? "Implied: this command always makes the change"
                     : "Make the change; without it, only show the plan");
  common.DeclareSource(command);
  common.DeclareFormat(command);
  common.DeclareVerbose(command);
  command.Footer(kExitCodeHelp);
}

void Change::DeclareJournal(Command& command) {
  command.Section("Change");
  command.Option("--journal", "FILE", Times::kOptional, Text(journal),
                 "Default: a new file in $XDG_STATE_HOME/zkch");
}

void Change::DeclareSaveAndAccept(Command& command, const std::string& risks) {
  command.Option("--plan", "FILE", Times::kOptional, Text(plan_file),
                 "Save the plan, for zkch apply");
  command.Option("--accept", "RISK[=PATH]", Times::kAny, Parsed(request.waivers, ParseWaiver),
                 request.repair == Repair::kFix
                     ? "owner-alive: also remove S3Queue locks that may still be held"
                     : risks);
}

void Change::DeclarePlan(Command& command, const std::string& risks) {
  DeclareRun(command);
  DeclareJournal(command);
  DeclareSaveAndAccept(command, risks);
  common.DeclareScope(command);
}

void Change::Declare(Command& command) {
  DeclarePlan(command, "data-loss, owner-alive, zero-copy, skipped-ddl or divergence");
  common.DeclareAges(command);
  common.DeclareEvidence(command);
}

int Change::WithClient(const std::function<int(const Client&, const Control&)>& body) {
  if (apply && !common.source.from.empty()) {
    return Fail(BadInput("a dump cannot be changed; give --server instead of --from"));
  }
  common.writes = true;
  return common.WithClient(body);
}

int Change::Conclude(const absl::StatusOr<Plan>& plan, const Control& control, const Runner& run,
                     bool undoing) {
  if (!plan.ok()) return Fail(plan.status());
  Warn(plan->warnings);
  const bool text = common.format == Format::kText;
  const std::string shown = RenderPlan(*plan, common.format, common.verbose);
  const int success = plan->gaps.empty() ? kClean : kIncomplete;
  if (!plan->status().ok()) return Finish(shown, ExitCodeOf(plan->status()));
  if (plan->actions.empty() && !(apply && undoing)) return Finish(shown, success);
  if (!apply) {
    const std::string next =
        plan_file.empty()
            ? fmt::format(
                  "{} --apply to carry it out.",
                  common.source.from.empty() ? "Add" : "Give --server in place of --from, and add")
            : fmt::format("To carry it out: zkch apply {} {}", ShellQuote(plan_file),
                          common.WithAskFlags(common.source.from.empty() ? common.SourceFlags()
                                                                         : "--server ADDRESS"));
    return Finish(
        text ? shown + "\nDry run: nothing was changed. " + Printable(Trim(next)) + "\n" : shown,
        success);
  }

  // A closed pipe must not kill a run half way.
  std::signal(SIGPIPE, SIG_IGN);
  if (text) {
    if (const absl::Status printed = Print(shown + "\n"); !printed.ok()) return Fail(printed);
  }
  RunOptions options{.journal = journal, .control = control};
  options.on_journal = [](const std::string& path) { Tell("writing the journal " + path); };
  const Outcome outcome = run(options);
  if (!outcome.status.ok() && outcome.refusals.empty()) Tell(Message(outcome.status));
  int code = outcome.status.ok() ? success : ExitCodeOf(outcome.status);
  if (code == kBadInput && outcome.nodes_changed > 0) code = kIncomplete;
  // A suggested undo must not widen to what this one leaves out.
  std::string flags;
  for (const std::string& path : undo_scope.paths) flags += ShellQuote(path) + " ";
  for (const std::string& path : undo_scope.exclude) flags += "--exclude " + ShellQuote(path) + " ";
  flags += common.SourceFlags();
  Plan ran = *plan;  // One that was read from a file does not say how to ask the servers.
  ran.request.check.evidence.ask_flags = AskFlags(common.source.clickhouse);
  return Finish(RenderOutcome(ran, outcome, common.format, Trim(flags), undoing), code);
}

int Change::PlanAndApply() {
  return WithClient([&](const Client& client, const Control& control) {
    request.scan = common.scan;
    request.check = common.check;
    if (wait > absl::ZeroDuration()) {
      const absl::StatusOr<bool> silent = client.AwaitSilence(request, wait, control);
      if (!silent.ok()) return Fail(silent.status());
    }
    const absl::StatusOr<Plan> plan = client.MakePlan(request, control);
    if (plan.ok() && plan->status().ok() && !plan_file.empty()) {
      if (const absl::Status saved = SavePlan(*plan, plan_file); !saved.ok()) return Fail(saved);
    } else if (plan.ok() && !plan_file.empty()) {
      Tell(fmt::format("{} is not written, because the plan cannot run", plan_file));
    }
    return Conclude(plan, control, [&](const RunOptions& run) { return client.Apply(*plan, run); });
  });
}

int Change::ApplySaved() {
  const absl::StatusOr<Plan> plan = LoadPlan(plan_file);
  if (!plan.ok()) return Fail(plan.status());
  return WithClient([&](const Client& client, const Control& control) {
    return Conclude(plan, control, [&](const RunOptions& run) { return client.Apply(*plan, run); });
  });
}

int Change::Resume() {
  return WithClient([&](const Client& client, const Control& control) {
    return Conclude(client.PlanResume(journal, control), control,
                    [&](const RunOptions& run) { return client.Resume(journal, run); });
  });
}

int Change::Undo() {
  return WithClient([&](const Client& client, const Control& control) {
    undo_scope.command_flags = common.SourceFlags();
    return Conclude(
        client.PlanUndo(journal, control, undo_scope), control,
        [&](const RunOptions& run) { return client.Undo(journal, run, undo_scope); },
        /*undoing=*/true);
  });
}

}  // namespace zkch::cli
