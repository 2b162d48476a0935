#include "zkch/report/data_directory.h"

#include "check/reasons_json.h"
#include "keeper/offline/txn.h"
#include "report/lines.h"
#include "zkch/report/plan.h"
#include "zkch/report/usage.h"

namespace zkch {

std::string RenderDataDirectory(const DataDirectoryRestore& restore, Format format,
                                bool every_refusal) {
  const Plan& plan = restore.plan;
  if (format == Format::kJson) {
    return PrettyJson({{"schema", 1},
                       {"done", restore.written},
                       {"directory", restore.directory},
                       {"nodes", restore.nodes},
                       {"tables", restore.tables},
                       {"bytes", restore.bytes},
                       {"zxid", ZxidText(restore.zxid)},
                       {"refusals", EncodeRefusals(plan.refusals)},
                       {"notes", JsonStrings(plan.notes)},
                       {"warnings", JsonStrings(plan.warnings)},
                       {"next", JsonStrings(restore.next)}});
  }
  if (!plan.refusals.empty()) return RenderPlan(plan, format, every_refusal);
  Lines lines;
  lines.Add(0, "{} a ZooKeeper data directory in {}: {}, {}, {}.",
            restore.written ? "Wrote" : "Plan: write", restore.directory,
            Count(restore.tables, "table"), Count(restore.nodes, "node"),
            FormatBytes(restore.bytes));
  if (restore.written) lines.Add(0, "It was read back, and is an exact copy of the source.");
  lines.Break();
  for (const std::string& note : plan.notes) lines.Add(0, "{}", note);
  lines.Break();
  if (!restore.written) {
    lines.Add(0, "Dry run: nothing was changed. Add --apply to carry it out.");
    return lines.Take();
  }
  lines.Add(0, "Next:");
  for (size_t i = 0; i < restore.next.size(); ++i) lines.Add(2, "{}. {}", i + 1, restore.next[i]);
  return lines.Take();
}

}  // namespace zkch
