// Files whose every failure is reported, with the path and the reason.
#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace zkch {

// An open descriptor. Opening fails with InvalidArgument, later calls with ResourceExhausted.
class File {
 public:
  static absl::StatusOr<File> OpenToRead(const std::string& path);
  // Mode 0600. Fails if the path exists.
  static absl::StatusOr<File> CreateNew(const std::string& path);
  static absl::StatusOr<File> OpenToAppend(const std::string& path);
  // InvalidArgument if it is a terminal, where the program would only seem to hang.
  static absl::StatusOr<File> StandardInput();
  // In $TMPDIR, without a name, so nothing of it outlasts the process.
  static absl::StatusOr<File> Temporary();
  // Mode 0600, in `directory`, with no name until Link gives it one.
  static absl::StatusOr<File> Unnamed(const std::string& directory);

  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  const std::string& path() const { return path_; }

  // Zero at the end of the file.
  absl::StatusOr<size_t> Read(char* buffer, size_t size);
  // The same at an offset, which only a regular file has.
  absl::StatusOr<size_t> ReadAt(uint64_t offset, char* buffer, size_t size);
  // Nothing unless it is a regular file.
  std::optional<uint64_t> Size() const;
  absl::Status Write(std::string_view bytes);
  absl::Status Truncate(uint64_t size);
  absl::Status Sync();
  absl::Status Link(const std::string& path);
  absl::StatusOr<File> Duplicate() const;
  // False if another open file holds the lock. It is released on destruction.
  bool TryLock();

 private:
  friend absl::Status ReplaceFile(const std::string&, int,
                                  const std::function<absl::Status(File&)>&);
  File(int fd, std::string path) : fd_(fd), path_(std::move(path)) {}
  static absl::StatusOr<File> Open(const std::string& path, int flags, std::string_view verb);

  int fd_;
  std::string path_;
};

// Makes a new entry of the directory that holds `path` durable.
absl::Status SyncParentDirectory(const std::string& path);

// Lets `write` fill a temporary file, which then takes the place of `path`: a failure leaves what
// was there. A device or a pipe is written to directly.
absl::Status ReplaceFile(const std::string& path, int mode,
                         const std::function<absl::Status(File&)>& write);

absl::StatusOr<std::string> ReadWholeFile(const std::string& path, size_t max_bytes);

// The start of a text without its byte order mark. InvalidArgument if the mark is UTF-16's.
absl::StatusOr<std::string_view> WithoutByteOrderMark(std::string_view text);
// ReadWholeFile, and then that.
absl::StatusOr<std::string> ReadTextFile(const std::string& path, size_t max_bytes);

// Reads a text file line by line. Drops a byte order mark, and the LF or CRLF of each line.
class LineReader {
 public:
  // Fills a buffer as File::Read does.
  using Source = std::function<absl::StatusOr<size_t>(char* buffer, size_t size)>;

  LineReader(File file, size_t max_line);
  LineReader(std::string path, Source source, size_t max_line)
      : path_(std::move(path)), source_(std::move(source)), max_line_(max_line) {}

  // Nothing at the end of the file. The view lasts until the next call.
  absl::StatusOr<std::optional<std::string_view>> Next();

  void set_max_line(size_t bytes) { max_line_ = bytes; }

  // Of the line last returned: its number from 1, and the offset just past it.
  uint64_t number() const { return number_; }
  uint64_t end_offset() const { return end_offset_; }
  // False for a last line that has no line break.
  bool terminated() const { return terminated_; }

  // InvalidArgument that names the file and the current line.
  absl::Status Problem(std::string_view what) const;

 private:
  std::string path_;
  Source source_;
  size_t max_line_;
  std::string buffer_;
  size_t start_ = 0;
  uint64_t number_ = 0;
  uint64_t end_offset_ = 0;
  bool terminated_ = false;
};

// Reads the file, and fails with InvalidArgument past `max_bytes`: at once if its size is known.
absl::StatusOr<LineReader::Source> ReadAtMost(File file, uint64_t max_bytes);

}  // namespace zkch
