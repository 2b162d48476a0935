#include "base/file.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <memory>
#include <system_error>

#include "base/status.h"
#include "base/text.h"

namespace zkch {
namespace {

constexpr size_t kFileChunk = size_t{256} << 10;

absl::Status FileError(absl::StatusCode code, std::string_view verb, const std::string& path) {
  return Error(code, "cannot {} {}: {}", verb, path, Lower(std::generic_category().message(errno)));
}

absl::Status WriteError(const std::string& path) {
  return FileError(absl::StatusCode::kResourceExhausted, "write", path);
}

// Appends up to one chunk, and returns its size.
absl::StatusOr<size_t> ReadMore(const LineReader::Source& source, std::string& buffer) {
  const size_t size = buffer.size();
  buffer.resize(size + kFileChunk);
  const absl::StatusOr<size_t> read = source(buffer.data() + size, kFileChunk);
  buffer.resize(size + read.value_or(0));
  return read;
}

}  // namespace

absl::StatusOr<File> File::Open(const std::string& path, int flags, std::string_view verb) {
  const int fd = open(path.c_str(), flags | O_CLOEXEC, 0600);
  if (fd >= 0) return File(fd, path);
  const bool full = errno == ENOSPC || errno == EDQUOT;
  return FileError(full ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kInvalidArgument,
                   verb, path);
}

absl::StatusOr<File> File::OpenToRead(const std::string& path) {
  return Open(path, O_RDONLY, "read");
}

absl::StatusOr<File> File::CreateNew(const std::string& path) {
  return Open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND, "create");
}

absl::StatusOr<File> File::OpenToAppend(const std::string& path) {
  return Open(path, O_WRONLY | O_APPEND, "write");
}

absl::StatusOr<File> File::StandardInput() {
  const std::string name = "standard input";
  if (isatty(STDIN_FILENO) != 0) return BadInput("{} is a terminal; pipe the file in", name);
  const int fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
  if (fd < 0) return FileError(absl::StatusCode::kInvalidArgument, "read", name);
  return File(fd, name);
}

absl::StatusOr<File> File::Temporary() {
  const char* chosen = std::getenv("TMPDIR");
  const std::string directory = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  const std::string name = "a temporary file in " + directory;
  std::string path = directory + "/zkch.XXXXXX";
  const int fd = mkostemp(path.data(), O_CLOEXEC);
  if (fd < 0) return FileError(absl::StatusCode::kInvalidArgument, "create", name);
  unlink(path.c_str());
  return File(fd, name);
}

absl::StatusOr<File> File::Unnamed(const std::string& directory) {
  return Open(directory, O_RDWR | O_TMPFILE, "create a nameless file in");
}

File::File(File&& other) noexcept
    : fd_(std::exchange(other.fd_, -1)), path_(std::move(other.path_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(fd_, other.fd_);
  std::swap(path_, other.path_);
  return *this;
}

File::~File() {
  if (fd_ >= 0) close(fd_);
}

absl::StatusOr<size_t> File::Read(char* buffer, size_t size) {
  const ssize_t count = TEMP_FAILURE_RETRY(read(fd_, buffer, size));
  if (count < 0) return FileError(absl::StatusCode::kInvalidArgument, "read", path_);
  return static_cast<size_t>(count);
}

absl::StatusOr<size_t> File::ReadAt(uint64_t offset, char* buffer, size_t size) {
  const ssize_t count = TEMP_FAILURE_RETRY(pread(fd_, buffer, size, static_cast<off_t>(offset)));
  if (count < 0) return FileError(absl::StatusCode::kInvalidArgument, "read", path_);
  return static_cast<size_t>(count);
}

std::optional<uint64_t> File::Size() const {
  struct stat info {};
  if (fstat(fd_, &info) != 0 || !S_ISREG(info.st_mode)) return std::nullopt;
  return static_cast<uint64_t>(info.st_size);
}

absl::Status File::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(fd_, bytes.data(), bytes.size()));
    if (count < 0) return WriteError(path_);
    bytes.remove_prefix(static_cast<size_t>(count));
  }
  return absl::OkStatus();
}

absl::Status File::Truncate(uint64_t size) {
  return ftruncate(fd_, static_cast<off_t>(size)) == 0 ? absl::OkStatus() : WriteError(path_);
}

absl::Status File::Sync() { return fsync(fd_) == 0 ? absl::OkStatus() : WriteError(path_); }

absl::Status File::Link(const std::string& path) {
  const std::string self = fmt::format("/proc/self/fd/{}", fd_);
  const int result = linkat(AT_FDCWD, self.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW);
  return result == 0 ? absl::OkStatus() : WriteError(path);
}

absl::StatusOr<File> File::Duplicate() const {
  const int fd = fcntl(fd_, F_DUPFD_CLOEXEC, 0);
  if (fd < 0) return FileError(absl::StatusCode::kResourceExhausted, "read", path_);
  return File(fd, path_);
}

bool File::TryLock() { return flock(fd_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

absl::Status SyncParentDirectory(const std::string& path) {
  const std::string parent = std::filesystem::path(path).parent_path();
  ZKCH_ASSIGN_OR_RETURN(File directory, File::OpenToRead(parent.empty() ? "." : parent));
  return directory.Sync();
}

absl::Status ReplaceFile(const std::string& path, int mode,
                         const std::function<absl::Status(File&)>& write) {
  std::error_code error;
  if (std::filesystem::exists(path, error) && !std::filesystem::is_regular_file(path, error)) {
    ZKCH_ASSIGN_OR_RETURN(File stream, File::OpenToAppend(path));
    return write(stream);
  }
  std::string target = std::filesystem::canonical(path, error);
  if (error) target = path;
  std::string temporary = target + ".XXXXXX";
  const int fd = mkostemp(temporary.data(), O_CLOEXEC);
  if (fd < 0) return FileError(absl::StatusCode::kInvalidArgument, "create", path);
  absl::Cleanup remove_temporary = [&] { unlink(temporary.c_str()); };
  File file(fd, path);
  absl::Status status = fchmod(fd, static_cast<mode_t>(mode)) == 0 ? write(file) : WriteError(path);
  if (status.ok()) status = file.Sync();
  if (status.ok() && rename(temporary.c_str(), target.c_str()) != 0) status = WriteError(path);
  if (status.ok()) std::move(remove_temporary).Cancel();
  return status;
}

absl::StatusOr<std::string> ReadWholeFile(const std::string& path, size_t max_bytes) {
  ZKCH_ASSIGN_OR_RETURN(File file, File::OpenToRead(path));
  ZKCH_ASSIGN_OR_RETURN(const LineReader::Source source, ReadAtMost(std::move(file), max_bytes));
  std::string text;
  while (true) {
    ZKCH_ASSIGN_OR_RETURN(const size_t read, ReadMore(source, text));
    if (read == 0) return text;
  }
}

absl::StatusOr<LineReader::Source> ReadAtMost(File file, uint64_t max_bytes) {
  const absl::Status too_large =
      BadInput("{} is larger than the limit of {} bytes", file.path(), max_bytes);
  if (file.Size().value_or(0) > max_bytes) return too_large;
  return LineReader::Source(
      [file = std::make_shared<File>(std::move(file)), left = max_bytes, too_large](
          char* buffer, size_t size) mutable -> absl::StatusOr<size_t> {
        ZKCH_ASSIGN_OR_RETURN(const size_t read, file->Read(buffer, size));
        if (read > left) return too_large;
        left -= read;
        return read;
      });
}

absl::StatusOr<std::string_view> WithoutByteOrderMark(std::string_view text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    return BadInput("the file is UTF-16; save it as UTF-8");
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  return text;
}

absl::StatusOr<std::string> ReadTextFile(const std::string& path, size_t max_bytes) {
  ZKCH_ASSIGN_OR_RETURN(std::string bytes, ReadWholeFile(path, max_bytes));
  const absl::StatusOr<std::string_view> text = WithoutByteOrderMark(bytes);
  if (!text.ok()) return Annotate(text.status(), path);
  bytes.erase(0, bytes.size() - text->size());
  return bytes;
}

LineReader::LineReader(File file, size_t max_line) : path_(file.path()), max_line_(max_line) {
  source_ = std::bind_front(&File::Read, std::make_shared<File>(std::move(file)));
}

absl::StatusOr<std::optional<std::string_view>> LineReader::Next() {
  size_t end = buffer_.find('\n', start_);
  while (end == std::string::npos) {
    buffer_.erase(0, std::exchange(start_, 0));
    const size_t searched = buffer_.size();
    if (searched > max_line_) {
      ++number_;
      return Problem(fmt::format("the line is longer than the limit of {} bytes", max_line_));
    }
    ZKCH_ASSIGN_OR_RETURN(const size_t read, ReadMore(source_, buffer_));
    if (read == 0) break;
    end = buffer_.find('\n', searched);
  }
  if (start_ == buffer_.size()) return std::nullopt;
  terminated_ = end != std::string::npos;
  std::string_view line = std::string_view(buffer_).substr(start_, end - start_);
  const size_t taken = line.size() + (terminated_ ? 1 : 0);
  start_ += taken;
  end_offset_ += taken;
  if (++number_ == 1) {
    const absl::StatusOr<std::string_view> text = WithoutByteOrderMark(line);
    if (!text.ok()) return Problem(Message(text.status()));
    line = *text;
  }
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

absl::Status LineReader::Problem(std::string_view what) const {
  return BadInput("{}, line {}: {}", path_, std::max<uint64_t>(number_, 1), what);
}

}  // namespace zkch
