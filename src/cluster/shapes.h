// What ClickHouse's trees look like.
#pragma once

#include <string_view>

#include "zkch/keeper/reader.h"

namespace zkch {

// `children` is sorted.
bool HasChild(const Names& children, std::string_view name);

// Whether ClickHouse makes a child of this name directly below a table, or a database.
bool IsTableChild(std::string_view name);
bool IsDatabaseChild(std::string_view name);

// Whether a replica's child of this name may have children.
bool IsReplicaDirectory(std::string_view name);

// `metadata` is the value of the child of that name, or empty.
bool LooksLikeTable(std::string_view path, const Names& children, std::string_view metadata);
bool LooksLikeDatabase(std::string_view value, const Names& children);

// KeeperMap and S3Queue, which can be huge and hold nothing to check.
bool LooksLikeDataStore(const Names& children, std::string_view metadata);
// Kafka offsets, access control and refreshable views.
bool LooksLikeOtherResident(std::string_view value, const Names& children);

// The directory of one shared id's zero-copy locks.
bool LooksLikeLockRoot(std::string_view path, const Names& children);
bool IsOldLockDirectory(std::string_view table_child);

bool IsTaskName(std::string_view name);
bool LooksLikeTask(std::string_view value);

// Whether a child of `replicas` holds only what a replica may hold.
bool MayBeReplica(const Names& children);

}  // namespace zkch
