#include "cluster/shapes.h"

#include <algorithm>

#include "base/text.h"
#include "zkch/keeper/path.h"

namespace zkch {

bool HasChild(const Names& children, std::string_view name) {
  return std::binary_search(children.begin(), children.end(), name);
}

bool HasChildren(const Names& children, std::initializer_list<std::string_view> names) {
  return std::ranges::all_of(names, [&](auto name) { return HasChild(children, name); });
}

bool IsTableChild(std::string_view name) { return TableLayout().FindChild(name) != nullptr; }

bool IsDatabaseChild(std::string_view name) { return DatabaseLayout().FindChild(name) != nullptr; }

bool MayBeReplica(const Names& children) {
  return std::ranges::none_of(children, [](const std::string& name) {
    return IsTableChild(name) && name != "metadata" && name != "columns";
  });
}

bool LooksLikeTable(std::string_view path, const Names& children, std::string_view metadata) {
  // A replica has the same `metadata` value. One is met here if its table is damaged, or if the
  // scan starts inside the table.
  if (BaseName(ParentPath(path)) == "replicas" && MayBeReplica(children)) return false;
  return metadata.starts_with("metadata format version");
}

const Place* SuggestedLayout(std::string_view value, const Names& children) {
  if (!value.empty()) return nullptr;
  if (HasChildren(children,
                  {"log", "replicas", "counter", "metadata", "max_log_ptr", "logs_to_keep"})) {
    return &DatabaseLayout();
  }
  const bool remains = children.size() > 1 && HasChild(children, "block_numbers") &&
                       std::ranges::all_of(children, IsTableChild);
  return remains ? &TableLayout() : nullptr;
}

bool LooksLikeS3Queue(const Names& children) {
  return HasChildren(children, {"metadata", "processing", "failed"});
}

bool LooksLikeKafkaTree(const Names& children) {
  const auto is_own = [](const std::string& name) {
    return KafkaLayout().FindChild(name) != nullptr;
  };
  // Early releases keep no directory of locks.
  return HasChildren(children, {"topics", "topic_partition_locks"}) ||
         (HasChild(children, "topics") && children.size() > 1 &&
          std::ranges::all_of(children, is_own));
}

bool LooksLikeBackup(std::string_view path, const Names& children) {
  const std::string_view name = BaseName(path);
  const auto is_own = [](const std::string& child) {
    return BackupLayout().FindChild(child) != nullptr;
  };
  return (name.starts_with("backup-") || name.starts_with("restore-")) &&
         IsUuid(name.substr(name.find('-') + 1)) && std::ranges::any_of(children, is_own);
}

bool LooksLikeAccessRoot(const Names& children) {
  return HasChildren(children, {"uuid", "U"}) &&
         std::ranges::all_of(
             children, [](const std::string& name) { return name.size() == 1 || name == "uuid"; });
}

std::optional<ObjectDirectory::Kind> KindOfObject(std::string_view path, std::string_view value) {
  using enum ObjectDirectory::Kind;
  if (path.ends_with(".sql")) {
    if (value.starts_with("CREATE FUNCTION ")) return kFunctions;
    if (value.starts_with("CREATE NAMED COLLECTION ")) return kNamedCollections;
  }
  if (value.starts_with("CREATE RESOURCE ") || value.starts_with("CREATE WORKLOAD ")) {
    return kWorkloads;
  }
  if (BaseName(ParentPath(path)) == "series" && ParseInt<uint64_t>(value)) return kSeries;
  if (value.empty() && IsUuid(BaseName(path)) &&
      path.find("/sessions/") != std::string_view::npos) {
    return kSessions;
  }
  return std::nullopt;
}

bool LooksLikeLockRoot(std::string_view path, const Names& children) {
  return IsUuid(BaseName(path)) && BaseName(ParentPath(path)).starts_with("zero_copy_") &&
         std::ranges::any_of(children, IsPartName);
}

}  // namespace zkch
