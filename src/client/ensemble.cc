#include "base/status.h"
#include "check/ensemble_health.h"
#include "check/steps.h"
#include "client/configured.h"
#include "zkch/zkch.h"

namespace zkch {
namespace {

absl::Status FileHasNoMembers() { return BadInput("a file has no members to ask; give a server"); }

absl::StatusOr<EnsembleView> AskAndJudge(const EnsembleAddress& address,
                                         const ConnectOptions& options, const Control& control) {
  EnsembleView view;
  ZKCH_ASSIGN_OR_RETURN(view.state, AskEnsemble(address, options, control));
  Report& report = view.report;
  report.findings =
      EnsembleFindings({.differences = view.state.differences, .ensemble = view.state});
  WriteRemedies(report.findings);
  for (const MemberState& member : view.state.members) {
    for (const std::string& gap : member.gaps)
      report.gaps.push_back({ToString(member.address), gap});
  }
  report.unseen = UnseenOfEnsemble(view.state);
  return view;
}

}  // namespace

absl::StatusOr<EnsembleView> ViewEnsemble(const Source& source, const Control& control) try {
  if (!source.from.empty()) return FileHasNoMembers();
  ZKCH_ASSIGN_OR_RETURN(const std::optional<ServerConfig> config, ConfigOf(source));
  ZKCH_ASSIGN_OR_RETURN(const Destination destination, DestinationOf(source, config));
  return AskAndJudge(destination.address, destination, control);
} catch (...) {
  return CaughtException();
}

absl::StatusOr<EnsembleView> Client::ViewEnsemble(const Control& control) const try {
  if (!live_) return FileHasNoMembers();
  return AskAndJudge(live_->address, live_->options, control);
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
