// Loads the tree from ClickHouse Keeper's files: picks a snapshot, and says how stale it is.
#pragma once

#include "base/input_stream.h"
#include "keeper/offline/recovery.h"
#include "zkch/keeper/offline.h"

namespace zkch {

// By name alone: snapshot_100000.bin.zstd, changelog_1_100000.bin.
bool IsKeeperSnapshotName(const std::string& path);
bool IsKeeperChangelogName(const std::string& path);

// The files in `directory` or in its usual folders. A Keeper has no zxids in its names: each
// file's number is a Raft index. Snapshots that a Keeper was still writing are left out.
DataFiles ListKeeperFiles(const std::filesystem::path& directory);

// `files` are those of `directory`.
absl::StatusOr<Recovered> LoadKeeperDirectory(const DataFiles& files, const std::string& directory,
                                              const OfflineOptions& options,
                                              const Control& control);

absl::StatusOr<Recovered> LoadKeeperSnapshot(InputStream in, const OfflineOptions& options,
                                             const Control& control);

}  // namespace zkch
