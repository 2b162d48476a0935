#include <filesystem>

#include "base/status.h"
#include "keeper/dump_reader.h"
#include "keeper/dump_source.h"
#include "keeper/offline/foreign_files.h"
#include "keeper/offline/keeper_files.h"
#include "keeper/offline/keeper_snapshot.h"
#include "keeper/offline/log_file.h"
#include "keeper/offline/new_directory.h"
#include "keeper/offline/recovery.h"
#include "keeper/offline/snapshot.h"
#include "keeper/walked_source.h"
#include "zkch/keeper/offline.h"

namespace zkch {
namespace {

// Fills in the logs, if they are kept apart.
absl::StatusOr<Recovered> LoadWithLog(DataFiles files, const std::string& path,
                                      const OfflineOptions& options, const Control& control) {
  std::optional<StopPoint> stop;
  if (!options.at.empty()) {
    ZKCH_ASSIGN_OR_RETURN(stop, ParseStopPoint(options.at));
  }
  if (!options.log_dir.empty()) {
    ZKCH_ASSIGN_OR_RETURN(DataFiles apart, ListDataFiles(options.log_dir));
    if (apart.logs.empty()) return BadInput("{} holds no transaction log", options.log_dir);
    files.logs = std::move(apart.logs);
  }
  if (files.logs.empty() && !IsUnusedDataDirectory(files)) {
    return BadInput(
        "{} holds no transaction log, and a snapshot alone is out of date. Give ZooKeeper's "
        "dataLogDir as --log-dir, or name one snapshot file to read only that",
        path);
  }
  return Recover(files, stop, control);
}

absl::StatusOr<Recovered> LoadDataDirectory(const std::string& path, const OfflineOptions& options,
                                            const Control& control) {
  ZKCH_ASSIGN_OR_RETURN(DataFiles files, ListDataFiles(path));
  if (!files.snapshots.empty()) return LoadWithLog(std::move(files), path, options, control);
  if (const DataFiles keeper = ListKeeperFiles(path);
      !keeper.snapshots.empty() || !keeper.logs.empty()) {
    return LoadKeeperDirectory(keeper, path, options, control);
  }
  return BadInput("{} holds no ZooKeeper snapshot; give the dataDir of zoo.cfg as --from{}", path,
                  files.logs.empty() ? ", or the coordination directory of a ClickHouse Keeper"
                                     : FormatMessage(", and this directory as --log-dir"));
}

enum class TreeFile : uint8_t { kDump, kZooKeeperSnapshot, kKeeperSnapshot };

absl::StatusOr<Recovered> LoadSnapshotFile(InputStream in, TreeFile kind,
                                           const OfflineOptions& options, const Control& control) {
  if (kind == TreeFile::kKeeperSnapshot) return LoadKeeperSnapshot(std::move(in), options, control);
  const std::string& path = in.path();
  if (!options.log_dir.empty()) {
    const std::optional<int64_t> zxid = SnapshotZxid(path);
    if (!zxid) {
      return BadInput("{} needs its own name, snapshot.ZXID, which says where to replay from",
                      path);
    }
    return LoadWithLog({{{*zxid, path}}}, path, options, control);
  }
  if (!options.at.empty()) return BadInput("--at needs the transaction log; give --log-dir");
  ZKCH_ASSIGN_OR_RETURN(Snapshot snapshot, ReadSnapshot(in, control));
  ZKCH_ASSIGN_OR_RETURN(auto tree, std::move(snapshot.tree).Publish(control));
  tree->SetNow(absl::FromUnixMillis(snapshot.newest_time_ms));
  return Recovered{std::move(tree),
                   {"read " + path +
                    " without the log, so it lacks later changes and may hold half of a "
                    "transaction; " +
                    FormatMessage("--log-dir adds them")}};
}

// Anything else is refused by name.
absl::StatusOr<TreeFile> KindOfTreeFile(InputStream& in, const std::string& path,
                                        const OfflineOptions& options) {
  if (IsKeeperChangelogName(path)) {
    return BadInput("{} is a changelog of a ClickHouse Keeper; give its coordination directory",
                    path);
  }
  ZKCH_ASSIGN_OR_RETURN(const std::string_view head, in.Peek(kForeignHeadBytes));
  if (head.starts_with(kLogMagic)) {
    return BadInput("{} is a transaction log; give ZooKeeper's data directory", in.path());
  }
  if (head.starts_with(kSnapshotMagic) || (SnapshotZxid(path) && !head.starts_with('{'))) {
    return TreeFile::kZooKeeperSnapshot;
  }
  if (IsKeeperSnapshotName(path)) return TreeFile::kKeeperSnapshot;
  ZKCH_RETURN_IF_ERROR(RefuseForeignFile(path, head, in.compressed()));
  if (StartsKeeperSnapshot(head)) return TreeFile::kKeeperSnapshot;
  if (!options.log_dir.empty() || !options.at.empty()) {
    return BadInput("--log-dir and --at need a ZooKeeper data directory, and {} is not one",
                    in.path());
  }
  return TreeFile::kDump;
}

absl::StatusOr<File> OpenFileOrStandardInput(const std::string& path) {
  return path == "-" ? File::StandardInput() : File::OpenToRead(path);
}

absl::StatusOr<Recovered> LoadAnyFile(const std::string& path, const OfflineOptions& options,
                                      const Control& control) {
  ZKCH_ASSIGN_OR_RETURN(File file, OpenFileOrStandardInput(path));
  ZKCH_ASSIGN_OR_RETURN(InputStream in, InputStream::Open(std::move(file)));
  ZKCH_ASSIGN_OR_RETURN(const TreeFile kind, KindOfTreeFile(in, path, options));
  if (kind != TreeFile::kDump) return LoadSnapshotFile(std::move(in), kind, options, control);
  ZKCH_ASSIGN_OR_RETURN(auto tree, ReadDump(in, control));
  return Recovered{std::move(tree)};
}

bool NamesDirectory(const std::string& path) {
  std::error_code error;
  return path != "-" && std::filesystem::is_directory(path, error);
}

// To a caller, a file that is cut short is bad input like any other.
absl::Status CutAsBadInput(const absl::Status& status) {
  return absl::IsOutOfRange(status) ? BadInput("{}", Message(status)) : status;
}

absl::StatusOr<std::unique_ptr<MemoryTree>> TellNotes(absl::StatusOr<Recovered> loaded,
                                                      const OfflineOptions& options) {
  ZKCH_RETURN_IF_ERROR(CutAsBadInput(loaded.status()));
  if (options.on_note) {
    for (const std::string& note : loaded->notes) options.on_note(note);
  }
  return std::move(loaded->tree);
}

absl::StatusOr<std::unique_ptr<TreeSource>> OpenFileSource(const std::string& path,
                                                           const OfflineOptions& options,
                                                           const Control& control) {
  ZKCH_ASSIGN_OR_RETURN(File opened, OpenFileOrStandardInput(path));
  RereadableFile file(std::move(opened));
  ZKCH_ASSIGN_OR_RETURN(InputStream in, file.Read());
  ZKCH_ASSIGN_OR_RETURN(const TreeFile kind, KindOfTreeFile(in, path, options));
  if (kind == TreeFile::kDump) return OpenDumpSource(std::move(file), control);
  ZKCH_ASSIGN_OR_RETURN(
      auto tree, TellNotes(LoadSnapshotFile(std::move(in), kind, options, control), options));
  return SourceFromTree(std::move(tree));
}

}  // namespace

absl::StatusOr<std::unique_ptr<MemoryTree>> LoadOffline(const std::string& path,
                                                        const OfflineOptions& options,
                                                        const Control& control) try {
  return TellNotes(NamesDirectory(path) ? LoadDataDirectory(path, options, control)
                                        : LoadAnyFile(path, options, control),
                   options);
} catch (...) {
  return CaughtException();
}

absl::StatusOr<std::unique_ptr<TreeSource>> OpenTreeSource(const std::string& path,
                                                           const OfflineOptions& options,
                                                           const Control& control) try {
  if (NamesDirectory(path)) {
    ZKCH_ASSIGN_OR_RETURN(auto tree, LoadOffline(path, options, control));
    return SourceFromTree(std::move(tree));
  }
  absl::StatusOr<std::unique_ptr<TreeSource>> source = OpenFileSource(path, options, control);
  ZKCH_RETURN_IF_ERROR(CutAsBadInput(source.status()));
  return source;
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
