#include "restore/read_source.h"

#include <algorithm>

#include "base/status.h"
#include "restore/spooled_source.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

// The checksum is the sum of these, so it does not depend on the order of the nodes.
uint64_t ChecksumTerm(const SourceNode& item) {
  const NodeStat& stat = item.node.stat;
  const uint64_t versions =
      uint64_t{static_cast<uint32_t>(stat.version)} << 32 | static_cast<uint32_t>(stat.cversion);
  return NodeDigest(item.path, item.node.data) * (2 * versions + 1) + (stat.ephemeral() ? 1 : 0);
}

absl::StatusOr<Survey> SurveyAndSum(TreeSource& source, const Control& control, const Names& paths,
                                    uint64_t& checksum) {
  const TreeOrigin& origin = source.info().origin;
  Survey survey(origin.root, origin.server == ServerKind::kKeeper);
  for (const std::string& path : origin.excluded) survey.AddExcluded(path);
  std::set<std::string, std::less<>> missing(paths.begin(), paths.end());
  const auto visit = [&](SourceNode& item) {
    checksum += ChecksumTerm(item);
    missing.erase(item.path);
    survey.Add(item.path, item.node);
    if (item.unreadable) {
      survey.AddGap(item.path, "it could not be read");
    } else if (item.acl.state == NodeAcl::State::kHidden && item.path != "/") {
      survey.AddGap(item.path, "the server withheld its ACL from the identity that read it");
    }
    return absl::OkStatus();
  };
  ZKCH_RETURN_IF_ERROR(source.ForEach({}, visit, control));
  survey.Finish();
  for (const std::string& path : missing) {
    const auto hides = [&](const auto& gap) { return IsAtOrUnder(path, gap.first); };
    if (IsAtOrUnder(origin.root, path) || std::ranges::any_of(survey.gaps(), hides)) continue;
    return Error(absl::StatusCode::kNotFound, "{} is not in the source", path);
  }
  return survey;
}

}  // namespace

// FNV-1a, with a byte between the two that no path holds.
uint64_t NodeDigest(std::string_view path, std::string_view value) {
  uint64_t digest = 0xcbf29ce484222325;
  for (const std::string_view bytes : {path, std::string_view("\0", 1), value}) {
    for (const char byte : bytes) digest = (digest ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  }
  return digest;
}

absl::StatusOr<Survey> SurveySource(TreeSource& source, const Control& control,
                                    const Names& paths) {
  uint64_t unused = 0;
  return SurveyAndSum(source, control, paths, unused);
}

absl::StatusOr<std::shared_ptr<SurveyedSource>> OpenAndSurvey(const std::string& path,
                                                              OfflineOptions options,
                                                              const Names& paths,
                                                              const Control& control) {
  auto source = std::make_shared<SurveyedSource>();
  options.on_note = [&notes = source->notes](const std::string& note) { notes.push_back(note); };
  ZKCH_ASSIGN_OR_RETURN(source->nodes, OpenTreeSource(path, options, control));
  if (source->nodes->tree() == nullptr) source->nodes = SpoolSource(std::move(source->nodes));
  uint64_t checksum = 0;
  ZKCH_ASSIGN_OR_RETURN(source->survey, SurveyAndSum(*source->nodes, control, paths, checksum));
  source->checksum = fmt::format("{:016x}", checksum);
  return source;
}

}  // namespace zkch
