// What is stuck in S3Queues and refreshable views.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/doctor_checks.h"
#include "check/tree_owners.h"
#include "zkch/model/duration.h"
#include "zkch/sql/secrets.h"

namespace zkch {
namespace {

constexpr std::string_view kS3QueueHeading = "S3Queue tables";

// Masked, on one line, and without its stack trace.
std::string GistOfError(std::string_view error) {
  constexpr size_t kMaxBytes = 400;
  std::string text = MaskSecrets(error);
  text.resize(std::min(text.size(), text.find(", Stack trace")));
  std::ranges::replace(text, '\n', ' ');
  return text.size() > kMaxBytes ? text.substr(0, kMaxBytes) + "..." : text;
}

RemedyStep RestartReaders() {
  return ManualStep(Effect::kChanges,
                    "Restart each server that reads this queue: it remembers the files that it "
                    "skipped.");
}

void CheckS3QueueLocks(DoctorFindings& findings, const TreeOwners& owners, const S3Queue& queue) {
  using enum LockVerdict::State;
  const std::vector<LockVerdict> verdicts = owners.VerdictsOnLocks(queue);
  std::map<LockVerdict::State, size_t> counts;
  std::map<std::pair<std::string, std::string>, std::vector<const S3QueueLock*>> by_cause;
  for (size_t i = 0; i < verdicts.size(); ++i) {
    if (verdicts[i].state == kInUse) continue;
    ++counts[verdicts[i].state];
    by_cause[{queue.locks[i].host, verdicts[i].reason}].push_back(&queue.locks[i]);
  }
  if (by_cause.empty()) return;
  const size_t doubtful = counts[kUnproven] + counts[kMayBeHeld];
  // A large file may take long, and then its reader is still at work.
  const bool idle = counts[kStale] + counts[kUnproven] > 0;
  Finding& finding = findings.Add(
      "s3queue-stalled", queue.path, idle ? Severity::kWarning : Severity::kInfo, kS3QueueHeading,
      fmt::format("The queue has {}. Other servers skip a locked file until its lock expires, by "
                  "default after 6 hours.",
                  Count(doubtful + counts[kStale], "old lock")));
  for (const auto& [cause, locks] : by_cause) {
    const S3QueueLock& oldest = **std::ranges::min_element(
        locks, {}, [](const S3QueueLock* lock) { return lock->stat.mtime_ms; });
    finding.evidence.push_back(
        fmt::format("{}{}, the oldest for {} ({}). {}", Count(locks.size(), "lock"),
                    cause.first.empty() ? "" : " taken on " + cause.first,
                    findings.Age(oldest.stat.mtime_ms), oldest.path, cause.second));
  }
  const auto fix = [&](std::vector<std::string> words) {
    return RemedySteps{
        ZkchStep(findings.options(), Effect::kChanges,
                 WithEvidenceOn(findings.options(), &queue, queue.path, std::move(words)),
                 "Rows that were inserted before the reader died may come twice."),
        RestartReaders()};
  };
  if (counts[kStale] > 0) {
    finding.steps = fix({"zkch", "fix", queue.path});
  } else {
    finding.steps = {
        ManualStep(Effect::kReads,
                   "On the servers of that machine, see whether system.s3queue_metadata_cache "
                   "(in older releases, system.s3queue) shows a file as Processing.")};
  }
  if (doubtful == 0) return;
  finding.otherwise = {{"the server that took the locks has died, or has been restarted since",
                        fix({"zkch", "fix", queue.path, "--accept", "owner-alive"})}};
}

void CheckFailedFiles(DoctorFindings& findings, const S3Queue& queue) {
  if (queue.failed_files == 0) return;
  Finding& finding =
      findings.Add("s3queue-failed-files", queue.path, Severity::kWarning, kS3QueueHeading,
                   fmt::format("The queue has given up {}, and will not try again.",
                               Count(queue.failed_files, "file")));
  for (const FailedFile& file : queue.some_failed) {
    finding.evidence.push_back(fmt::format("{}, {} ago: {}", MaskSecrets(file.value.file),
                                           findings.Age(file.stat.mtime_ms),
                                           GistOfError(file.value.exception)));
  }
  const auto zkch = [&](Effect effect, std::vector<std::string> argv, std::string why) {
    return ZkchStep(findings.options(), effect, std::move(argv), std::move(why));
  };
  if (queue.some_failed.size() < queue.failed_files) {
    finding.steps.push_back(zkch(Effect::kReads, {"zkch", "ls", queue.path + "/failed"},
                                 "Each node names a file and its error, which zkch show prints."));
  }
  if (queue.some_failed.empty()) return;
  const FailedFile& first = queue.some_failed.front();
  finding.steps.push_back(
      zkch(Effect::kReads, {"zkch", "show", first.path}, "This prints the whole error."));
  // In ordered mode no reader goes back to a name before the last one that was read.
  const bool ordered = queue.metadata.mode == "ordered";
  RemedySteps again{zkch(Effect::kChanges, {"zkch", "rm", first.path, "--accept", "raw-edit"}, "")};
  again.push_back(ordered ? ManualStep(Effect::kChanges,
                                       "Upload the file again, under a name that sorts after all "
                                       "that have been read.")
                          : RestartReaders());
  finding.otherwise = {
      {fmt::format("{} has been corrected, and is to be read again", MaskSecrets(first.value.file)),
       std::move(again)}};
}

void CheckRefresh(DoctorFindings& findings, const RefreshableView& view) {
  const RefreshState& state = view.state;
  const auto age = [&](int64_t seconds) {
    return FormatAge(findings.cluster().now - absl::FromUnixSeconds(seconds));
  };
  if (view.paused && findings.Stuck(view.paused->stat.ctime_ms)) {
    Finding& finding =
        findings.Add("refresh-paused", view.path, Severity::kInfo, "Refreshable views",
                     fmt::format("The view has been stopped on all replicas for {}.",
                                 findings.Age(view.paused->stat.ctime_ms)));
    if (!view.paused->data.empty())
      finding.evidence = {"Reason: " + GistOfError(view.paused->data)};
    finding.steps = {ManualStep(Effect::kReads, "system.view_refreshes gives the view's name.")};
    finding.otherwise = {
        {"it should refresh again",
         {ManualStep(Effect::kChanges,
                     "Run SYSTEM START REPLICATED VIEW for it, on any replica.")}}};
  }
  // While an attempt runs, its own error is a placeholder.
  const std::string& error =
      view.running_on ? state.previous_attempt_error : state.last_attempt_error;
  if (error.empty() || (state.last_attempt_succeeded && !view.running_on)) return;
  if (view.running_on && state.attempt_number < 2) return;
  Finding& finding = findings.Add("refresh-failed", view.path, Severity::kWarning,
                                  "Refreshable views", "The view's last refresh failed.");
  finding.evidence = {
      GistOfError(error),
      fmt::format("Attempt {} began on {}, {} ago{}.", state.attempt_number,
                  state.last_attempt_replica, age(state.last_attempt_time),
                  view.running_on ? ", and is running" : ""),
      state.last_success_time == 0
          ? "It has never been refreshed."
          : fmt::format("Its last good refresh was {} ago.", age(state.last_success_time))};
  finding.steps = {ManualStep(Effect::kChanges,
                              "Mend what the error names, and run SYSTEM REFRESH VIEW. "
                              "system.view_refreshes gives the view's name.")};
}

}  // namespace

void CheckOtherTrees(DoctorFindings& findings) {
  const TreeOwners owners(findings.ownership());
  for (const S3Queue& queue : findings.cluster().s3queues) {
    // Nobody waits for the files of a queue that has no table left.
    if (owners.VerdictOn(queue).verdict == Verdict::kOrphan) continue;
    CheckS3QueueLocks(findings, owners, queue);
    CheckFailedFiles(findings, queue);
  }
  for (const RefreshableView& view : findings.cluster().refreshable_views) {
    CheckRefresh(findings, view);
  }
}

}  // namespace zkch
