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
  std::ranges::sort(files.snapshots);
  std::ranges::sort(files.logs);
  return files;
}

std::optional<int64_t> SnapshotZxid(const std::string& path) {
  return ZxidInName(NameOfFile(path), "snapshot");
}

}  // namespace zkch
