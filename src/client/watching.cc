#include <absl/time/clock.h>

#include <algorithm>
#include <chrono>

#include "base/status.h"
#include "zkch/service.h"

namespace zkch {
namespace {

std::set<std::string> AskedServers(const Evidence& evidence, bool that_answered) {
  std::set<std::string> servers;
  for (const ServerAnswers& answers : evidence.answers) {
    if (answers.answered() == that_answered) servers.insert(answers.url);
  }
  return servers;
}

std::set<FindingId> ShownByKeeperAlone(const Diagnosis& diagnosis) {
  CheckOptions options = diagnosis.options;
  options.evidence.answers.clear();
  std::erase_if(options.evidence.inventories, [](const ServerInventory& owner) {
    return owner.inventory.origin != Inventory::Origin::kGiven;
  });
  std::set<FindingId> ids;
  for (const Finding& finding : Diagnose(diagnosis.cluster, options).findings)
    ids.insert({finding.kind, finding.path});
  return ids;
}

// Not the wall clock, so that setting the time back does not stop the scans.
absl::Duration SteadyNow() {
  return absl::FromChrono(std::chrono::steady_clock::now().time_since_epoch());
}

}  // namespace

FindingChanges FindingTracker::Update(const absl::StatusOr<Diagnosis>& diagnosis) {
  if (!diagnosis.ok()) return {.status = diagnosis.status()};
  FindingChanges changes{.status = diagnosis->report.status()};
  std::map<FindingId, const Finding*> current;
  for (const Finding& finding : diagnosis->report.findings) {
    const Finding*& worst = current[{finding.kind, finding.path}];
    if (worst == nullptr || finding.severity > worst->severity) worst = &finding;
  }

  const std::set<std::string> answered = AskedServers(diagnosis->options.evidence, true);
  std::optional<std::set<FindingId>> in_keeper;
  for (const auto& [id, finding] : current) {
    const auto [place, is_new] = seen_.try_emplace(id);
    Seen& seen = place->second;
    if (is_new) {
      changes.appeared.push_back(*finding);
      if (!answered.empty() && !in_keeper) in_keeper = ShownByKeeperAlone(*diagnosis);
      if (in_keeper && !in_keeper->contains(id)) seen.witnesses = answered;
    } else if (!changes.status.ok()) {
      continue;
    } else if (finding->severity != seen.finding.severity ||
               finding->verdict != seen.finding.verdict) {
      changes.changed.push_back(*finding);
    }
    seen.finding = *finding;
  }
  if (!changes.status.ok()) return changes;

  const std::set<std::string> silent = AskedServers(diagnosis->options.evidence, false);
  const auto is_silent = [&](const std::string& server) { return silent.contains(server); };
  std::erase_if(seen_, [&](const auto& entry) {
    const auto& [id, seen] = entry;
    if (current.contains(id) || std::ranges::any_of(seen.witnesses, is_silent)) return false;
    changes.cleared.push_back(seen.finding);
    return true;
  });
  return changes;
}

absl::Status WatchFindings(const Client& client, const WatchOptions& options,
                           const std::function<absl::Status(const FindingChanges&)>& on_change,
                           const Control& control) try {
  if (options.interval <= absl::ZeroDuration()) return BadInput("--interval must be above 0");
  const int64_t busy = options.max_busy_percent;
  if (busy < 1 || busy > 100) return BadInput("--max-busy-percent must be from 1 to 100");
  if (!on_change) return BadInput("the callback is empty");
  FindingTracker tracker;
  std::optional<absl::StatusCode> previous;
  while (control.Check().ok()) {
    const absl::Duration start = SteadyNow();
    FindingChanges changes;
    {
      // In its own scope, so that the cluster is not kept during the pause.
      const auto diagnosis = client.DiagnoseByTable(options.check, options.scan, control);
      if (!control.Check().ok()) break;
      changes = tracker.Update(diagnosis);
    }
    const absl::Duration end = SteadyNow();
    const absl::StatusCode code = changes.status.code();
    if (!previous && (absl::IsInvalidArgument(changes.status) || absl::IsNotFound(changes.status)))
      return changes.status;
    if (std::exchange(previous, code) != code || !changes.appeared.empty() ||
        !changes.changed.empty() || !changes.cleared.empty()) {
      ZKCH_RETURN_IF_ERROR(on_change(changes));
    }
    const absl::Duration next =
        end + std::max(options.interval, (end - start) * (100 - busy) / busy);
    while (SteadyNow() < next && control.Check().ok())
      absl::SleepFor(std::min(next - SteadyNow(), absl::Milliseconds(100)));
  }
  return absl::OkStatus();
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
