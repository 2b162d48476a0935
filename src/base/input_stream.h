// Reads a file front to back, and undoes gzip, zstd or snappy-java compression on the way.
#pragma once

#include <memory>

#include "base/file.h"

namespace zkch {

// The most that one file may hold, packed or not.
inline constexpr uint64_t kMaxStreamBytes = uint64_t{64} << 30;
// snappy-java writes blocks of 32 KiB, and ClickHouse of 1 MiB.
inline constexpr size_t kMaxPackedBlock = size_t{16} << 20;

// Goes by content, not by name, and never seeks, so a pipe will do. Fails with OutOfRange where
// compressed data is cut short, and with InvalidArgument where it is damaged.
class InputStream {
 public:
  class Decoder {
   public:
    virtual ~Decoder() = default;
    // Appends at least one byte, or none at the end.
    virtual absl::Status AppendTo(std::string& out) = 0;
  };

  InputStream(std::string path, std::unique_ptr<Decoder> decoder, bool compressed)
      : path_(std::move(path)), decoder_(std::move(decoder)), compressed_(compressed) {}

  static absl::StatusOr<InputStream> Open(const std::string& path);
  static absl::StatusOr<InputStream> Open(File file);

  // The next `size` bytes, or fewer at the end. The view lasts until the next Peek or Read.
  absl::StatusOr<std::string_view> Peek(size_t size);
  // Passes over bytes that Peek has shown.
  void Skip(size_t size) {
    start_ += size;
    offset_ += size;
  }
  // Zero at the end.
  absl::StatusOr<size_t> Read(char* buffer, size_t size);

  const std::string& path() const { return path_; }
  uint64_t offset() const { return offset_; }
  bool compressed() const { return compressed_; }
  // "FILE, offset N", for messages.
  std::string Place(uint64_t offset) const;

 private:
  friend class RereadableFile;
  static absl::StatusOr<InputStream> Over(const std::string& path, LineReader::Source source);

  std::string path_;
  std::unique_ptr<Decoder> decoder_;
  bool compressed_;
  bool ended_ = false;
  std::string buffer_;
  size_t start_ = 0;
  uint64_t offset_ = 0;
};

// The errors of a decoder that reads `packed`.
absl::Status PackedDataCut(const InputStream& packed);
absl::Status PackedDataDamaged(const InputStream& packed, std::string_view why);
absl::Status PackedBlockTooLarge(const InputStream& packed);

// A file that can be read from its start any number of times. What comes from a pipe is kept in a
// temporary file as it is read.
class RereadableFile {
 public:
  explicit RereadableFile(File file);

  // The stream may outlive this object.
  absl::StatusOr<InputStream> Read();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace zkch
