#include "repair/journal.h"

#include <absl/time/clock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>

#include "base/status.h"
#include "keeper/node_json.h"
#include "repair/plan_json.h"

namespace zkch {
namespace {

absl::StatusOr<std::string> NewJournalPath() {
  ZKCH_ASSIGN_OR_RETURN(const std::filesystem::path directory, StateDirectory());
  std::error_code ignored;  // Creating the file reports what is wrong.
  std::filesystem::create_directories(directory.parent_path(), ignored);
  if (mkdir(directory.c_str(), 0700) == 0) SyncParentDirectory(directory).IgnoreError();
  static std::atomic<int> counter = 0;
  return directory /
         fmt::format("{}-{}-{}.journal",
                     absl::FormatTime("%Y%m%d-%H%M%S", absl::Now(), absl::UTCTimeZone()), getpid(),
                     counter++);
}

}  // namespace

absl::StatusOr<std::filesystem::path> StateDirectory() {
  const char* state = std::getenv("XDG_STATE_HOME");
  if (state != nullptr && state[0] == '/') return std::filesystem::path(state) / "zkch";
  const char* home = std::getenv("HOME");
  if (home != nullptr && home[0] == '/') return std::filesystem::path(home) / ".local/state/zkch";
  return BadInput("neither XDG_STATE_HOME nor HOME is set; place the journal with --journal");
}

absl::StatusOr<Journal> Journal::Prepare(std::string path, const Plan& plan,
                                         absl::Duration session_timeout) {
  std::error_code ignored;
  if (std::filesystem::exists(std::filesystem::symlink_status(path, ignored))) {
    return BadInput("{} exists, and a journal is never overwritten", path);
  }
  Journal journal;
  journal.wanted_path_ = std::move(path);
  journal.pending_ = JsonLine({{"zkch_journal", 1},
                               {"session_timeout_ms", absl::ToInt64Milliseconds(session_timeout)},
                               {"plan", EncodePlan(plan)}});
  return journal;
}

absl::StatusOr<Journal> Journal::Reopen(const std::string& path, bool with_nodes,
                                        JournalContents& contents) {
  ZKCH_ASSIGN_OR_RETURN(File file, File::OpenToAppend(path));
  if (!file.TryLock()) {
    return Error(absl::StatusCode::kFailedPrecondition, "another run is using the journal {}",
                 path);
  }
  ZKCH_ASSIGN_OR_RETURN(contents, ReadJournal(path, with_nodes));
  ZKCH_RETURN_IF_ERROR(file.Truncate(contents.valid_bytes));
  if (!contents.ends_in_newline) ZKCH_RETURN_IF_ERROR(file.Write("\n"));
  Journal journal;
  journal.file_ = std::move(file);
  journal.begun_ = contents.begun;
  journal.copy_checked_ = contents.copy_checked;
  return journal;
}

void Journal::AddBegun(size_t action) {
  if (std::exchange(action_, action) == action) return;
  pending_ += JsonLine({{"action", action}});
  begun_.insert(action);
}

void Journal::AddNode(size_t action, const WalkedNode& item, const std::optional<Acl>& acl) {
  AddBegun(action);
  pending_ += '{';
  AppendNodeFields(pending_, item.path, item.node);
  pending_ += ", \"children\": " + std::to_string(item.node.stat.num_children);
  if (acl) {
    json::array entries;
    for (const AclEntry& entry : *acl) {
      entries.emplace_back(json::object{
          {"permissions", entry.permissions}, {"scheme", entry.scheme}, {"id", entry.id}});
    }
    pending_ += ", \"acl\": " + JsonLine(entries);
    pending_.pop_back();
  }
  pending_ += "}\n";
}

void Journal::AddDone(size_t action) { pending_ += JsonLine({{"done", action}}); }

void Journal::AddUndo(bool done) { pending_ += JsonLine({{"undo", done ? "done" : "begun"}}); }

void Journal::AddRecreated(const std::string& path, std::optional<int64_t> czxid) {
  json::object record{{"recreated", path}};
  if (czxid) record["czxid"] = *czxid;
  pending_ += JsonLine(record);
}

void Journal::AddCreated(const std::vector<uint64_t>& digests) {
  if (digests.empty()) return;
  pending_ += R"({"created": ")";
  for (const uint64_t digest : digests)
    fmt::format_to(std::back_inserter(pending_), "{:016x}", digest);
  pending_ += "\"}\n";
}

void Journal::AddCopyChecked() {
  pending_ += JsonLine({{"copy_checked", true}});
  copy_checked_ = true;
}

absl::Status Journal::Create() {
  if (wanted_path_.empty()) {
    ZKCH_ASSIGN_OR_RETURN(wanted_path_, NewJournalPath());
  }
  ZKCH_ASSIGN_OR_RETURN(file_, File::CreateNew(wanted_path_));
  file_->TryLock();
  return SyncParentDirectory(wanted_path_);
}

absl::Status Journal::Sync() {
  if (!failure_.ok() || pending_.empty()) return failure_;
  const bool first = !file_;
  pending_ += JsonLine({{"crc32", Checksum(pending_)}});
  // A journal that cannot be read back could not undo what follows.
  const uint64_t written = first ? 0 : file_->Size().value_or(0);
  if (pending_.size() > kMaxJournalBlockBytes || written + pending_.size() > kMaxJournalBytes) {
    failure_ = absl::ResourceExhaustedError("it would pass its size limit; repair less in one run");
  }
  if (first && failure_.ok()) failure_ = Create();
  if (failure_.ok()) failure_ = file_->Write(pending_);
  if (failure_.ok()) failure_ = file_->Sync();
  pending_.clear();
  // Without its first block it describes nothing, and nothing was done.
  if (!failure_.ok() && first && file_) {
    unlink(file_->path().c_str());
    file_.reset();
  }
  return failure_ = Annotate(failure_, "the journal");
}

}  // namespace zkch
