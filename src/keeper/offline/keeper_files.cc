#include "keeper/offline/keeper_files.h"

#include <algorithm>
#include <set>

#include "base/status.h"
#include "base/text.h"
#include "keeper/offline/keeper_changelog.h"
#include "keeper/offline/keeper_snapshot.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

constexpr size_t kMaxParentlessListed = 1000;

std::optional<int64_t> IndexInKeeperName(const std::string& path, std::string_view kind) {
  const std::string name = std::filesystem::path(path).filename();
  if (!name.ends_with(".bin") && !name.ends_with(".bin.zstd")) return std::nullopt;
  const std::vector<std::string_view> pieces =
      Split(std::string_view(name).substr(0, name.find('.')), '_');
  if (pieces.size() < 2 || pieces[0] != kind || pieces[1].starts_with('-')) return std::nullopt;
  return ParseInt(pieces[1]);
}

// Those of the option, or else those near a snapshot that has its own name.
absl::StatusOr<std::vector<DataFile>> ChangelogsFor(const std::string& snapshot,
                                                    const OfflineOptions& options) {
  if (!options.log_dir.empty()) {
    ZKCH_RETURN_IF_ERROR(NamesInFolder(options.log_dir).status());
    std::vector<DataFile> logs = ListKeeperFiles(options.log_dir).logs;
    if (logs.empty()) return BadInput("{} holds no changelog of a Keeper", options.log_dir);
    return logs;
  }
  if (!IsKeeperSnapshotName(snapshot)) return std::vector<DataFile>();
  std::error_code error;
  std::filesystem::path folder = std::filesystem::weakly_canonical(snapshot, error).parent_path();
  if (folder.filename() == "snapshots") folder = folder.parent_path();
  return ListKeeperFiles(folder).logs;
}

std::string StalenessNote(const ChangelogEnd& end, uint64_t included, bool has_logs) {
  if (!has_logs) {
    return FormatMessage(
        "no changelog was found near it, so it is unknown how stale this tree is; --log-dir "
        "names their folder");
  }
  const std::string doubts =
      end.doubts.empty() ? "" : ". In the changelogs, " + Join(end.doubts, "; ");
  if (end.last_index <= included) {
    return fmt::format("no {}changelog entry lies beyond the snapshot{}",
                       doubts.empty() ? "" : "readable ", doubts);
  }
  return fmt::format("this tree is stale by {}{} beyond the snapshot, which zkch does not replay{}",
                     doubts.empty() ? "" : "at least ",
                     Count(end.last_index - included, "changelog entry", "changelog entries"),
                     doubts);
}

void NoteDamage(const KeeperSnapshot& snapshot, std::vector<std::string>& notes) {
  if (snapshot.without_acl > 0) {
    notes.push_back(
        fmt::format("the snapshot lacks the ACL of {}", Count(snapshot.without_acl, "node")));
  }
  if (snapshot.parentless.empty()) return;
  notes.push_back(fmt::format(
      "the snapshot has {} whose parent is missing, which can stop Keeper from starting. Each is "
      "left out of this tree{}:",
      Count(snapshot.parentless.size(), "node"),
      snapshot.parentless.size() > kMaxParentlessListed
          ? fmt::format(". The first {}", kMaxParentlessListed)
          : ""));
  size_t listed = 0;
  for (const auto& [path, below] : snapshot.parentless) {
    if (++listed > kMaxParentlessListed) break;
    notes.push_back(fmt::format("no parent: {}{}", path,
                                below == 0 ? "" : ", with " + Count(below, "node") + " below it"));
  }
}

absl::StatusOr<Recovered> LoadSnapshotBeforeLogs(InputStream in, const std::vector<DataFile>& logs,
                                                 const Control& control) {
  const std::string path = in.path();
  ZKCH_ASSIGN_OR_RETURN(KeeperSnapshot snapshot, ReadKeeperSnapshot(std::move(in), control));
  ZKCH_ASSIGN_OR_RETURN(const ChangelogEnd end,
                        FindChangelogEnd(logs, snapshot.last_index, control));
  std::vector<std::string> notes{
      fmt::format("read {}, a ClickHouse Keeper snapshot of version {} up to log entry {}. This "
                  "reader follows Keeper's source, and has not been tried on a real snapshot",
                  path, snapshot.version, snapshot.last_index),
      StalenessNote(end, snapshot.last_index, !logs.empty())};
  NoteDamage(snapshot, notes);
  std::set<std::string> parents;
  for (const auto& [child, below] : snapshot.parentless) {
    if (parents.size() < kMaxParentlessListed) parents.emplace(ParentPath(child));
  }
  snapshot.tree->SetOrigin(
      {.server = ServerKind::kKeeper,
       .entries_behind = end.last_index - std::min(end.last_index, snapshot.last_index),
       .missing_parents = {parents.begin(), parents.end()}});
  return Recovered{std::move(snapshot.tree), std::move(notes)};
}

absl::Status RefuseStopPoint(const OfflineOptions& options) {
  if (options.at.empty()) return absl::OkStatus();
  return BadInput(
      "--at needs ZooKeeper's files: a ClickHouse Keeper's changelogs are not replayed. To go back "
      "in time, name an older snapshot");
}

}  // namespace

bool IsKeeperSnapshotName(const std::string& path) {
  return IndexInKeeperName(path, "snapshot").has_value();
}

bool IsKeeperChangelogName(const std::string& path) {
  return IndexInKeeperName(path, "changelog").has_value();
}

DataFiles ListKeeperFiles(const std::filesystem::path& directory) {
  std::error_code error;
  const bool nested = std::filesystem::is_directory(directory / "coordination", error);
  DataFiles files;
  for (const char* place : {"", "snapshots", "log", "logs"}) {
    const std::filesystem::path folder = (nested ? directory / "coordination" : directory) / place;
    const Names names = NamesInFolder(folder).value_or(Names());
    for (const std::string& name : names) {
      const std::optional<int64_t> first = IndexInKeeperName(name, "changelog");
      if (first) files.logs.push_back({*first, folder / name});
      const std::optional<int64_t> last = IndexInKeeperName(name, "snapshot");
      if (last && std::ranges::count(names, "tmp_" + name) == 0) {
        files.snapshots.push_back({*last, folder / name});
      }
    }
  }
  std::ranges::sort(files.snapshots);
  std::ranges::sort(files.logs);
  return files;
}

absl::StatusOr<Recovered> LoadKeeperDirectory(const DataFiles& files, const std::string& directory,
                                              const OfflineOptions& options,
                                              const Control& control) {
  ZKCH_RETURN_IF_ERROR(RefuseStopPoint(options));
  if (files.snapshots.empty()) {
    return BadInput(
        "{} holds changelogs of a ClickHouse Keeper, but no finished snapshot, and zkch does not "
        "replay them. Name Keeper's snapshot_storage_path. By default a Keeper writes its first "
        "snapshot after 100,000 entries",
        directory);
  }
  std::vector<DataFile> logs = files.logs;
  if (logs.empty() || !options.log_dir.empty()) {
    ZKCH_ASSIGN_OR_RETURN(logs, ChangelogsFor(files.snapshots.back().path, options));
  }
  Names skipped;
  for (size_t older = files.snapshots.size() - 1;; --older) {
    ZKCH_ASSIGN_OR_RETURN(InputStream in, InputStream::Open(files.snapshots[older].path));
    absl::StatusOr<Recovered> loaded = LoadSnapshotBeforeLogs(std::move(in), logs, control);
    if (loaded.ok()) loaded->notes.insert(loaded->notes.begin(), skipped.begin(), skipped.end());
    if (loaded.ok() || older == 0) return loaded;
    if (absl::IsInvalidArgument(loaded.status())) {
      return BadInput("{}. To read the snapshot before it, name {}", Message(loaded.status()),
                      ShellQuote(files.snapshots[older - 1].path));
    }
    if (!absl::IsOutOfRange(loaded.status())) return loaded;
    skipped.push_back(Message(loaded.status()) + ", so the snapshot before it is used");
  }
}

absl::StatusOr<Recovered> LoadKeeperSnapshot(InputStream in, const OfflineOptions& options,
                                             const Control& control) {
  ZKCH_RETURN_IF_ERROR(RefuseStopPoint(options));
  ZKCH_ASSIGN_OR_RETURN(const std::vector<DataFile> logs, ChangelogsFor(in.path(), options));
  return LoadSnapshotBeforeLogs(std::move(in), logs, control);
}

}  // namespace zkch
