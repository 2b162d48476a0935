#include "keeper/offline/new_directory.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <filesystem>

#include "base/status.h"
#include "base/text.h"
#include "keeper/jute.h"
#include "keeper/offline/data_files.h"
#include "keeper/offline/snapshot.h"

namespace zkch {
namespace {

// Becomes version-2. It exists only while the last few small files are written.
constexpr std::string_view kUnfinishedFolder = ".zkch-unfinished";

absl::Status FolderError(const std::error_code& error, const std::string& path) {
  if (!error) return absl::OkStatus();
  const bool full = error == std::errc::no_space_on_device;
  return Error(full ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kInvalidArgument,
               "cannot create {}: {}", path, Lower(error.message()));
}

absl::Status WriteSyncedFile(const std::string& path, std::string_view bytes) {
  ZKCH_ASSIGN_OR_RETURN(File file, File::CreateNew(path));
  ZKCH_RETURN_IF_ERROR(file.Write(bytes));
  return file.Sync();
}

absl::Status PublishSnapshot(File& snapshot, const std::filesystem::path& directory, int64_t zxid) {
  const std::filesystem::path folder = directory / kUnfinishedFolder;
  std::error_code error;
  std::filesystem::remove_all(folder, error);
  std::filesystem::create_directory(folder, error);
  ZKCH_RETURN_IF_ERROR(FolderError(error, folder));
  const absl::Cleanup tidy = [&] { std::filesystem::remove_all(folder, error); };

  // No log: a server that has a dataLogDir does not start with one in its dataDir.
  for (const char* name : {"acceptedEpoch", "currentEpoch"}) {
    ZKCH_RETURN_IF_ERROR(WriteSyncedFile(folder / name, std::to_string(zxid >> 32)));
  }
  const std::string name = folder / fmt::format("snapshot.{:x}", zxid);
  ZKCH_RETURN_IF_ERROR(snapshot.Link(name));
  ZKCH_RETURN_IF_ERROR(SyncParentDirectory(name));
  std::filesystem::rename(folder, directory / "version-2", error);
  ZKCH_RETURN_IF_ERROR(FolderError(error, directory / "version-2"));
  return SyncParentDirectory(folder);
}

}  // namespace

absl::StatusOr<std::vector<std::string>> EntriesInTheWay(const std::string& directory) {
  std::error_code error;
  if (!std::filesystem::exists(std::filesystem::symlink_status(directory, error))) {
    std::filesystem::path path = std::filesystem::absolute(directory).lexically_normal();
    if (!path.has_filename()) path = path.parent_path();
    if (std::filesystem::is_directory(path.parent_path(), error)) return std::vector<std::string>();
    return BadInput("cannot create {}: there is no directory {}", directory,
                    path.parent_path().string());
  }
  ZKCH_ASSIGN_OR_RETURN(std::vector<std::string> names, NamesInFolder(directory));
  std::erase(names, "lost+found");
  std::erase(names, kUnfinishedFolder);
  std::ranges::sort(names);
  return names;
}

absl::StatusOr<int64_t> ZxidOfNextEpoch(int64_t highest) {
  const int64_t epoch = std::max<int64_t>(highest, 0) >> 32;
  // The first election takes another.
  if (epoch < INT32_MAX - 1) return (epoch + 1) << 32;
  return BadInput("the source has the zxid {}, and ZooKeeper cannot count on from there",
                  ZxidText(highest));
}

// A server that starts writes the snapshot anew, or enters another epoch.
bool IsUnusedDataDirectory(const DataFiles& files) {
  if (files.snapshots.size() != 1 || !files.logs.empty()) return false;
  const DataFile& snapshot = files.snapshots.front();
  const absl::StatusOr<std::string> epoch =
      ReadWholeFile(std::filesystem::path(snapshot.path).replace_filename("currentEpoch"), 64);
  absl::StatusOr<InputStream> in = InputStream::Open(snapshot.path);
  if (!in.ok() || !epoch.ok() || ParseInt(*epoch) != snapshot.zxid >> 32) return false;
  JuteReader header(in->Peek(16).value_or(""));
  header.Long();  // The magic number and the version.
  return header.Long() == kWrittenByZkch;
}

absl::Status CreateDataDirectory(const std::string& directory, int64_t zxid,
                                 const std::function<absl::Status(File& snapshot)>& write) {
  std::error_code error;
  const bool created = std::filesystem::create_directory(directory, error);
  ZKCH_RETURN_IF_ERROR(FolderError(error, directory));
  ZKCH_ASSIGN_OR_RETURN(File lock, File::OpenToRead(directory));
  if (!lock.TryLock()) {
    return absl::FailedPreconditionError("another zkch is writing to " + directory);
  }
  absl::Cleanup remove_if_empty = [&] {
    if (created) std::filesystem::remove(directory, error);
  };
  ZKCH_ASSIGN_OR_RETURN(const std::vector<std::string> entries, EntriesInTheWay(directory));
  if (!entries.empty()) return absl::FailedPreconditionError(directory + " is not empty");

  ZKCH_ASSIGN_OR_RETURN(File snapshot, File::Unnamed(directory));
  ZKCH_RETURN_IF_ERROR(write(snapshot));
  ZKCH_RETURN_IF_ERROR(snapshot.Sync());
  ZKCH_RETURN_IF_ERROR(PublishSnapshot(snapshot, directory, zxid));
  std::move(remove_if_empty).Cancel();
  return created ? SyncParentDirectory(std::filesystem::canonical(directory)) : absl::OkStatus();
}

}  // namespace zkch
