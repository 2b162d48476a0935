#include "keeper/acl_reader.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "zkch/keeper/memory_tree.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

constexpr uint64_t kAclsAlwaysRead = 10000;
constexpr uint64_t kAclSampleStep = 499;  // A prime, so that it keeps step with no layout.
constexpr size_t kMaxNameKinds = size_t{1} << 20;

// The server makes these, so they say nothing of what its clients do.
bool HasServersAcl(std::string_view path) {
  return path == "/" || IsAtOrUnder(path, "/zookeeper") || IsAtOrUnder(path, "/keeper");
}

// Names at one depth are of a kind if they agree up to a digit, as "log-0000000007" does with the
// entries of every log.
size_t KindOfName(std::string_view path) {
  const std::string_view name = BaseName(path);
  return std::hash<std::string_view>()(name.substr(0, name.find_first_of("0123456789"))) +
         static_cast<size_t>(std::ranges::count(path, '/'));
}

}  // namespace

NodeAcl AclFromAnswer(absl::StatusOr<Acl> answer) {
  using enum NodeAcl::State;
  if (!answer.ok()) return {{}, absl::IsNotFound(answer.status()) ? kNotRecorded : kHidden};
  // ZooKeeper puts an x for each hash unless the client has the admin right.
  const bool masked = std::ranges::any_of(*answer, [](const AclEntry& entry) {
    return entry.scheme == "digest" && entry.id.ends_with(":x");
  });
  return {*std::move(answer), masked ? kHidden : kRead};
}

std::string DescribeAcl(const Acl& acl) {
  constexpr std::string_view kRights = "rwcda";  // By bit.
  std::vector<std::string> entries;
  for (const AclEntry& entry : acl) {
    std::string text = entry.scheme;
    // What the id of any other scheme holds is not known.
    if (text == "world" || text == "ip" || text == "sasl" || text == "x509") {
      text += ":" + entry.id;
    } else if (const size_t colon = entry.id.find(':');
               text == "digest" && colon != std::string::npos) {
      text += ":" + entry.id.substr(0, colon);
    }
    std::string rights;
    for (size_t bit = 0; bit < kRights.size(); ++bit) {
      if ((entry.permissions >> bit & 1) != 0) rights += kRights[bit];
    }
    entries.push_back(text + " " + (rights.empty() ? "none" : rights));
  }
  return acl.empty() ? "open" : JoinSome(entries);
}

absl::StatusOr<std::vector<NodeAcl>> AclReader::Read(const std::vector<WalkedNode>& batch) {
  std::vector<NodeAcl> acls(batch.size(), {{}, NodeAcl::State::kNotRecorded});
  if (tree_ == nullptr || reading_ == AclReading::kNone) return acls;
  if (auto* memory = dynamic_cast<MemoryTree*>(tree_)) {
    for (size_t i = 0; i < batch.size(); ++i) acls[i] = memory->RecordedAcl(batch[i].path);
    return acls;
  }
  if (reading_ == AclReading::kSample) ZKCH_RETURN_IF_ERROR(Fetch(batch, Sample(batch), acls));
  std::vector<size_t> rest;
  for (size_t i = 0; i < batch.size(); ++i) {
    if (acls[i].state != NodeAcl::State::kNotRecorded) continue;
    if (reading_ == AclReading::kSample && common_) {
      acls[i] = {*common_, NodeAcl::State::kAssumed};
    } else {
      rest.push_back(i);
    }
  }
  ZKCH_RETURN_IF_ERROR(Fetch(batch, rest, acls));
  return acls;
}

std::vector<size_t> AclReader::Sample(const std::vector<WalkedNode>& batch) {
  if (batch.empty()) return {};
  // If clients were given an identity at some time, these two differ.
  const auto [oldest, newest] = std::ranges::minmax_element(
      batch, {}, [](const WalkedNode& item) { return item.node.stat.czxid; });
  std::vector<size_t> indexes;
  for (size_t i = 0; i < batch.size(); ++i, ++nodes_) {
    const WalkedNode& item = batch[i];
    const size_t kind = KindOfName(item.path);
    const bool new_kind = !kinds_.contains(kind);
    if (new_kind && kinds_.size() < kMaxNameKinds) kinds_.insert(kind);
    if (nodes_ < kAclsAlwaysRead || nodes_ % kAclSampleStep == 0 || new_kind ||
        item.node.stat.aversion != 0 || &item == &*oldest || &item == &*newest ||
        HasServersAcl(item.path)) {
      indexes.push_back(i);
    }
  }
  return indexes;
}

absl::Status AclReader::Fetch(const std::vector<WalkedNode>& batch,
                              const std::vector<size_t>& indexes, std::vector<NodeAcl>& acls) {
  if (indexes.empty()) return absl::OkStatus();
  Names paths;
  paths.reserve(indexes.size());
  for (const size_t index : indexes) paths.push_back(batch[index].path);
  std::vector<absl::StatusOr<Acl>> answers = tree_->ReadAcl(paths);
  for (size_t i = 0; i < answers.size(); ++i) {
    const absl::Status& status = answers[i].status();
    if (absl::IsNotFound(status)) continue;
    if (!absl::IsPermissionDenied(status)) ZKCH_RETURN_IF_ERROR(status);
    const NodeAcl& acl = acls[indexes[i]] = AclFromAnswer(std::move(answers[i]));
    if (HasServersAcl(paths[i])) continue;
    if (!common_) common_ = acl.entries;
    if (!acl.known() || acl.entries != *common_) reading_ = AclReading::kAll;
  }
  return absl::OkStatus();
}

}  // namespace zkch
