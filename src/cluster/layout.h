// Every node that ClickHouse makes in its trees, by name and value. Only a node that has a place
// here is ever removed as part of a tree.
#pragma once

#include <string_view>
#include <vector>

#include "zkch/keeper/node.h"

namespace zkch {

// How the `metadata` of a KeeperMap starts.
inline constexpr std::string_view kKeeperMapMark = "KeeperMap metadata format version";

struct Place {
  using Test = bool (*)(std::string_view text);

  std::string_view name;  // If empty, `name_fits` decides.
  Test name_fits = nullptr;
  Test value_fits = nullptr;
  std::vector<Place> children;
  bool counter = false;       // ClickHouse relies on the numbers that its sequential children get.
  bool only_if_used = false;  // It fits only if it has ever had a child.

  // Null if ClickHouse makes no child of that name here.
  const Place* FindChild(std::string_view child) const;
};

const Place& TableLayout();
const Place& ReplicaLayout();
const Place& DatabaseLayout();
const Place& DatabaseReplicaLayout();
const Place& TaskLayout();
const Place& S3QueueLayout();
const Place& KafkaLayout();
const Place& KafkaReplicaLayout();
const Place& KeeperMapLayout();
const Place& KeeperMapEntryLayout();
const Place& BackupLayout();

// The place of the node at `path`, in the tree at `root` that has this layout. Null if it does not
// fit.
const Place* FindPlace(const Place& layout, std::string_view root, std::string_view path,
                       const Node& node);

// The directory in a table that holds its zero-copy locks, in the old layout.
bool IsOldLockDirectory(std::string_view table_child);

// In either format.
bool IsPartName(std::string_view name);
bool IsTaskName(std::string_view name);

}  // namespace zkch
