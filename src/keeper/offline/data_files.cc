#include "keeper/offline/data_files.h"

#include <algorithm>
#include <filesystem>

#include "base/status.h"
#include "base/text.h"

namespace zkch {
namespace {

std::string NameOfFile(const std::string& path) { return std::filesystem::path(path).filename(); }

std::optional<int64_t> ZxidInName(const std::string& name, std::string_view kind) {
  const std::vector<std::string_view> pieces = Split(name, '.');
  const bool packed = pieces.size() == 3 && (pieces[2] == "gz" || pieces[2] == "snappy");
  if (pieces[0] != kind || (pieces.size() != 2 && !packed)) return std::nullopt;
  return pieces[1].starts_with('-') ? std::nullopt : ParseInt(pieces[1], 16);
}

bool IsKeeperName(std::string_view name) {
  return (name.starts_with("snapshot_") || name.starts_with("changelog_")) &&
         (name.ends_with(".bin") || name.ends_with(".bin.zstd"));
}

absl::Status KeeperRefusal(const std::string& path, std::string_view what) {
  return BadInput(
      "{} {}. zkch reads only ZooKeeper's files: start a Keeper on a copy of the data, and give "
      "it as --server",
      path, what);
}

bool IsKeeperFolder(const std::filesystem::path& folder) {
  const auto places = {
      ".", "snapshots", "log", "logs", "coordination/snapshots", "coordination/log"};
  return std::ranges::any_of(places, [&](const char* place) {
    const auto names = NamesInFolder(folder / place);
    return names.ok() && std::ranges::any_of(*names, IsKeeperName);
  });
}

}  // namespace

absl::StatusOr<std::vector<std::string>> NamesInFolder(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator each(folder, error), end; !error && each != end;
       each.increment(error)) {
    names.push_back(each->path().filename());
  }
  if (error) return BadInput("cannot list {}: {}", folder.string(), Lower(error.message()));
  return names;
}

absl::StatusOr<DataFiles> ListDataFiles(const std::string& directory) {
  std::filesystem::path folder = directory;
  if (std::error_code error; std::filesystem::is_directory(folder / "version-2", error)) {
    folder /= "version-2";
  }
  ZKCH_ASSIGN_OR_RETURN(const std::vector<std::string> names, NamesInFolder(folder));
  DataFiles files;
  for (const std::string& name : names) {
    if (const auto zxid = SnapshotZxid(name)) files.snapshots.push_back({*zxid, folder / name});
    if (const auto zxid = ZxidInName(name, "log")) files.logs.push_back({*zxid, folder / name});
  }
  if (files.snapshots.empty() && files.logs.empty() && IsKeeperFolder(folder)) {
    return KeeperRefusal(directory, "holds the data of a ClickHouse Keeper");
  }
  std::ranges::sort(files.snapshots);
  std::ranges::sort(files.logs);
  return files;
}

std::optional<int64_t> SnapshotZxid(const std::string& path) {
  return ZxidInName(NameOfFile(path), "snapshot");
}

absl::Status RefuseKeeperFile(const std::string& path, std::string_view head) {
  if (IsKeeperName(NameOfFile(path))) {
    return KeeperRefusal(path, "is a ClickHouse Keeper snapshot or changelog");
  }
  // ClickHouse's compressed blocks: a checksum of 16 bytes, then the method.
  const bool blocks =
      head.size() > 16 && std::string_view("\x82\x90\x02").find(head[16]) != std::string_view::npos;
  if (blocks || head.starts_with("CKFS")) {
    return KeeperRefusal(path, "looks like a ClickHouse Keeper snapshot");
  }
  return absl::OkStatus();
}

}  // namespace zkch
