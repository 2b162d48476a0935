#include "cluster/shapes.h"

#include <algorithm>
#include <initializer_list>

#include "base/text.h"
#include "zkch/keeper/path.h"
#include "zkch/model/database.h"

namespace zkch {
namespace {

using NameList = std::initializer_list<std::string_view>;

bool HasAny(const Names& children, NameList names) {
  return std::ranges::any_of(names, [&](auto name) { return HasChild(children, name); });
}

bool HasAll(const Names& children, NameList names) {
  return std::ranges::all_of(names, [&](auto name) { return HasChild(children, name); });
}

}  // namespace

bool HasChild(const Names& children, std::string_view name) {
  return std::binary_search(children.begin(), children.end(), name);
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

bool LooksLikeDatabase(std::string_view value) { return value.starts_with(kDatabaseMark); }

const Place* SuggestedLayout(std::string_view value, const Names& children) {
  if (!value.empty()) return nullptr;
  if (HasAll(children, {"log", "replicas", "counter", "metadata", "max_log_ptr", "logs_to_keep"})) {
    return &DatabaseLayout();
  }
  const bool remains = children.size() > 1 && HasChild(children, "block_numbers") &&
                       std::ranges::all_of(children, IsTableChild);
  return remains ? &TableLayout() : nullptr;
}

bool LooksLikeDataStore(const Names& children, std::string_view metadata) {
  return (metadata.starts_with("KeeperMap") && HasChild(children, "data")) ||
         (metadata.starts_with('{') && HasAll(children, {"processing", "failed"}));
}

bool LooksLikeOtherResident(std::string_view value, const Names& children) {
  const auto is_access_child = [](const std::string& name) {
    return name.size() == 1 || name == "uuid";
  };
  return HasAll(children, {"topics", "topic_partition_locks"}) ||
         (HasChild(children, "metadata") && HasAny(children, {"processed", "processing"})) ||
         (HasAll(children, {"uuid", "U"}) && std::ranges::all_of(children, is_access_child)) ||
         (value.starts_with("format version") && HasChild(children, "replicas"));
}

bool LooksLikeLockRoot(std::string_view path, const Names& children) {
  return IsUuid(BaseName(path)) && BaseName(ParentPath(path)).starts_with("zero_copy_") &&
         std::ranges::any_of(children, IsPartName);
}

bool LooksLikeTask(std::string_view value) {
  return value.starts_with("version: ") && value.find("\nquery: ") != std::string_view::npos;
}

}  // namespace zkch
