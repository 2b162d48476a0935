#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/leftovers.h"
#include "check/phrases.h"
#include "zkch/keeper/path.h"
#include "zkch/model/duration.h"

namespace zkch {
namespace {

void AddEmptyParents(const Ownership& ownership, Leftovers& out) {
  for (const NodeRef& node : ownership.cluster().empty_uuid_nodes) {
    const absl::Duration age = ownership.cluster().Age(node.stat.ctime_ms);
    if (ParentPath(node.path) != ownership.options().tables_root ||
        age < ownership.options().min_age) {
      continue;
    }
    Finding finding{
        std::string(kEmptyParent),
        node.path,
        Severity::kInfo,
        Verdict::kOrphan,
        "The tables that were below this node are gone.",
        {fmt::format("It has no children and no value, and is {} old.", FormatAge(age))},
        {},
        std::string(kUnfinishedHeading)};
    finding.steps = {
        ZkchStep(ownership.options(), Effect::kChanges,
                 WithEvidence(ownership.options(), {"zkch", "drop-table", node.path}))};
    HoldBack(ownership, FindEmptyNodeObstacle(ownership.cluster(), node.path, {"", node.stat}),
             finding, out);
    out.findings.push_back(std::move(finding));
  }
}

void AddStaleLocks(const Ownership& ownership, Leftovers& out) {
  const auto clean = [&](std::vector<std::string> words) {
    return ZkchStep(ownership.options(), Effect::kChanges,
                    WithEvidence(ownership.options(), std::move(words)));
  };
  for (const ZeroCopyLock& lock : ownership.cluster().idle_locks) {
    const auto partly_read = [&](const Table* table) {
      return ownership.cluster().FindGapIn(table->path + "/replicas") != nullptr;
    };
    if (!ownership.Holders(lock).empty() ||
        std::ranges::any_of(ownership.TablesOf(lock), partly_read)) {
      continue;
    }
    const OwnerVerdict owner_verdict = ownership.VerdictOn(lock);
    Finding finding{std::string(kStaleLock), lock.path, Severity::kInfo, owner_verdict.verdict,
                    fmt::format("This lock keeps data in object storage for {}, which is not a "
                                "replica of any table that shares it.",
                                lock.replica)};
    finding.evidence = {
        fmt::format("Tables with this shared id: {}.", ownership.TablesOf(lock).size()),
        owner_verdict.reason};
    if (const Gap* gap = ownership.cluster().FindGapHidingLife()) {
      finding.evidence.push_back(
          fmt::format("Its replica may be in {}: {}.", gap->path, gap->reason));
    } else if (owner_verdict.verdict == Verdict::kOrphan) {
      finding.steps = {clean({"zkch", "clean", lock.path})};
    } else {
      finding.evidence.emplace_back(
          "Detached parts, frozen backups and tables in another Keeper hold locks too.");
      finding.otherwise = {{fmt::format("the disks of {} will never return", lock.replica),
                            {clean({"zkch", "clean", lock.path, "--gone-replica", lock.replica})}}};
      out.wanted.insert({lock.path, {"--gone-replica", lock.replica}});
    }
    HoldBack(ownership, FindObstacle(ownership.cluster(), lock.path), finding, out);
    finding.group = "Zero-copy locks of a replica named " + lock.replica;
    out.findings.push_back(std::move(finding));
  }
}

}  // namespace

void FindNodeLeftovers(const Ownership& ownership, Leftovers& out) {
  AddEmptyParents(ownership, out);
  AddStaleLocks(ownership, out);
}

}  // namespace zkch
