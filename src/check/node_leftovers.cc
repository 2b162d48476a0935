#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/leftovers.h"
#include "check/phrases.h"
#include "zkch/keeper/path.h"
#include "zkch/model/duration.h"

namespace zkch {
namespace {

void AddEmptyParents(const Judge& judge, Leftovers& out) {
  for (const NodeRef& node : judge.cluster().empty_uuid_nodes) {
    const absl::Duration age = judge.cluster().Age(node.stat.ctime_ms);
    if (ParentPath(node.path) != judge.options().tables_root || age < judge.options().min_age) {
      continue;
    }
    Finding finding{
        std::string(kEmptyParent),
        node.path,
        Severity::kInfo,
        Verdict::kOrphan,
        "The tables that were below this node are gone.",
        {fmt::format("It has no children and no value, and is {} old.", FormatAge(age))},
        {CommandWithEvidence(judge.options(), "zkch", {"drop-table", node.path})},
        std::string(kUnfinishedHeading)};
    HoldBack(judge, FindEmptyNodeObstacle(judge.cluster(), node.path, {"", node.stat}), finding,
             out);
    out.findings.push_back(std::move(finding));
  }
}

void AddStaleLocks(const Judge& judge, Leftovers& out) {
  for (const ZeroCopyLock& lock : judge.cluster().idle_locks) {
    const auto partly_read = [&](const Table* table) {
      return judge.cluster().FindGapIn(table->path + "/replicas") != nullptr;
    };
    if (!judge.Holders(lock).empty() || std::ranges::any_of(judge.TablesOf(lock), partly_read)) {
      continue;
    }
    const Ruling ruling = judge.Rule(lock);
    Finding finding{std::string(kStaleLock), lock.path, Severity::kInfo, ruling.verdict,
                    fmt::format("This lock keeps data in object storage for {}, which is not a "
                                "replica of any table that shares it.",
                                lock.replica)};
    finding.evidence = {fmt::format("Tables with this shared id: {}.", judge.TablesOf(lock).size()),
                        ruling.reason};
    if (const Gap* gap = judge.cluster().FindGapHidingLife()) {
      finding.evidence.push_back(
          fmt::format("Its replica may be in {}: {}.", gap->path, gap->reason));
    } else if (ruling.verdict == Verdict::kOrphan) {
      finding.remedy = {CommandWithEvidence(judge.options(), "zkch", {"clean", lock.path})};
    } else {
      finding.remedy = {
          "Detached parts, frozen backups and tables in another Keeper hold locks too. If the "
          "replica's disks will never return, add --gone-replica " +
          ShellQuote(lock.replica)};
      out.wanted.insert({lock.path, {"--gone-replica", lock.replica}});
    }
    HoldBack(judge, FindObstacle(judge.cluster(), lock.path), finding, out);
    finding.group = "Zero-copy locks of a replica named " + lock.replica;
    out.findings.push_back(std::move(finding));
  }
}

}  // namespace

void FindNodeLeftovers(const Judge& judge, Leftovers& out) {
  AddEmptyParents(judge, out);
  AddStaleLocks(judge, out);
}

}  // namespace zkch
