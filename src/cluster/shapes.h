// Tests of a node's shape that more than one module needs.
#pragma once

#include <initializer_list>
#include <string_view>

#include "cluster/layout.h"
#include "zkch/cluster/other_trees.h"
#include "zkch/keeper/reader.h"

namespace zkch {

// The child that a table or database has until a restore has made it whole.
inline constexpr std::string_view kRestoreMarker = "zkch_restoring";

// `children` is sorted.
bool HasChild(const Names& children, std::string_view name);
bool HasChildren(const Names& children, std::initializer_list<std::string_view> names);

// Whether ClickHouse makes a child of this name directly below a table, or a database.
bool IsTableChild(std::string_view name);
bool IsDatabaseChild(std::string_view name);

// `metadata` is the value of the child of that name, or empty.
bool LooksLikeTable(std::string_view path, const Names& children, std::string_view metadata);

// The layout that the children's names suggest: that of a table without its `metadata`, or of a
// database from before the mark in its root. Null if neither. Names prove nothing, since a folder
// may hold tables called `blocks` and `log`, so the caller must look at values too.
const Place* SuggestedLayout(std::string_view value, const Names& children);

// The directory of one shared id's zero-copy locks.
bool LooksLikeLockRoot(std::string_view path, const Names& children);

// By the names of the children alone.
bool LooksLikeS3Queue(const Names& children);
bool LooksLikeKafkaTree(const Names& children);
bool LooksLikeBackup(std::string_view path, const Names& children);
bool LooksLikeAccessRoot(const Names& children);

// What the leaf is, if it is a session's node, a function, a named collection, the workloads or a
// series. A session's node has nothing to go by but its path.
std::optional<ObjectDirectory::Kind> KindOfObject(std::string_view path, std::string_view value);

// Whether a child of `replicas` holds only what a replica may hold.
bool MayBeReplica(const Names& children);

}  // namespace zkch
