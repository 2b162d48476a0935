#include "base/status.h"
#include "keeper/patience.h"
#include "repair/restore_plan.h"
#include "restore/server_parts.h"
#include "zkch/zkch.h"

namespace zkch {

absl::StatusOr<Request> WithServersParts(const AskOptions& clickhouse, Request request,
                                         const Control& control) {
  return Interruptible(control, [&]() -> absl::StatusOr<Request> {
    ZKCH_ASSIGN_OR_RETURN(const AskOptions checked, CheckAskOptions(clickhouse));
    if (checked.urls.empty()) return std::move(request);
    request.check.evidence.answers.clear();
    ZKCH_ASSIGN_OR_RETURN(const PreparedRestore restore, PrepareRestore(request, control));
    const SurveyedSource& source = *restore.source;
    // The tree that is restored into does not name the servers yet.
    ZKCH_ASSIGN_OR_RETURN(const Cluster named,
                          ReadSourceReplicas(*source.nodes, source.survey, restore.selection,
                                             /*with_parts=*/false, control));
    Evidence& evidence = request.check.evidence;
    ZKCH_ASSIGN_OR_RETURN(evidence.answers,
                          AskServers(checked, named, evidence.aliases, {{Topic::kParts}}, control));
    // Standard input cannot be opened again.
    request.source.opened = restore.source;
    request.source.checksum.clear();
    return std::move(request);
  });
}

}  // namespace zkch
