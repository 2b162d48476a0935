#include "zkch/model/quorum.h"

#include "base/status.h"
#include "model/value_scanner.h"
#include "zkch/model/escape.h"
#include "zkch/model/part_name.h"

namespace zkch {
namespace {

constexpr int kNewestQuorumStatus = 1;
constexpr int kNewestQuorumLastPart = 2;

}  // namespace

absl::StatusOr<QuorumStatus> ParseQuorumStatus(std::string_view text) try {
  ValueScanner in("quorum status", text);
  QuorumStatus status;
  status.version = in.Version("version: ", kNewestQuorumStatus);
  status.part_name = in.Key("part_name: ").Line();
  status.required_replicas = in.Key("required_number_of_replicas: ").NumberLine();
  auto left = in.Key("actual_number_of_replicas: ").NumberLine<size_t>();
  in.Key("replicas:\n");
  for (; left > 0 && in.ok(); --left) status.replicas.push_back(in.EscapedLine());
  in.SetAsideLines();
  return in.Finish(std::move(status));
} catch (...) {
  return CaughtException();
}

std::string ToString(const QuorumStatus& status) {
  if (status.version > kNewestQuorumStatus) return status.not_understood;
  std::string out = fmt::format(
      "version: {}\npart_name: {}\nrequired_number_of_replicas: {}\n"
      "actual_number_of_replicas: {}\nreplicas:\n",
      status.version, status.part_name, status.required_replicas, status.replicas.size());
  for (const std::string& replica : status.replicas) out += EscapeValue(replica) + "\n";
  return Respell(status.spelling, out + status.not_understood);
}

absl::StatusOr<QuorumLastPart> ParseQuorumLastPart(std::string_view text) try {
  if (text.empty()) return QuorumLastPart{.version = 1};
  if (ParsePartName(text, PartNameFormat::kV1).ok() ||
      ParsePartName(text, PartNameFormat::kV0).ok()) {
    return QuorumLastPart{.version = 1, .parts = {{.name = std::string(text)}}};
  }
  ValueScanner in("last quorum part", text);
  QuorumLastPart last;
  last.version = in.Version("version: ", kNewestQuorumLastPart);
  if (last.version == 1) in.Fail("version 1 is a bare part name");
  for (auto left = in.Key("parts count: ").NumberLine<size_t>(); left > 0 && in.ok(); --left) {
    const std::string_view partition = in.Until("\t\n");
    in.Expect("\t");
    last.parts.push_back({std::string(partition), in.Line()});
  }
  in.SetAsideLines();
  return in.Finish(std::move(last));
} catch (...) {
  return CaughtException();
}

std::string ToString(const QuorumLastPart& last) {
  if (last.version > kNewestQuorumLastPart) return last.not_understood;
  if (last.version == 1) return last.parts.empty() ? "" : last.parts.front().name;
  std::string out = fmt::format("version: {}\nparts count: {}\n", last.version, last.parts.size());
  for (const auto& part : last.parts) out += fmt::format("{}\t{}\n", part.partition_id, part.name);
  return Respell(last.spelling, out + last.not_understood);
}

}  // namespace zkch
