#include "base/input_stream.h"

#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

#include <utility>

#include "base/status.h"

namespace zkch {
namespace {

constexpr size_t kStreamChunk = size_t{64} << 10;
constexpr std::string_view kGzipMagic = "\x1f\x8b";
constexpr std::string_view kZstdMagic = "\x28\xb5\x2f\xfd";
constexpr std::string_view kSnappyMagic("\x82SNAPPY\0", 8);
constexpr size_t kSnappyHeaderBytes = 16;

absl::Status StreamTooLarge(const std::string& path) {
  return BadInput("{} holds more than the limit of {} GiB", path, kMaxStreamBytes >> 30);
}

class PlainDecoder : public InputStream::Decoder {
 public:
  explicit PlainDecoder(LineReader::Source source) : source_(std::move(source)) {}

  absl::Status AppendTo(std::string& out) override {
    const size_t size = out.size();
    out.resize(size + kStreamChunk);
    const absl::StatusOr<size_t> read = source_(out.data() + size, kStreamChunk);
    out.resize(size + read.value_or(0));
    return read.status();
  }

 private:
  LineReader::Source source_;
};

class GzipDecoder : public InputStream::Decoder {
 public:
  explicit GzipDecoder(InputStream packed) : packed_(std::move(packed)) {
    inflateInit2(&stream_, MAX_WBITS + 16);  // If this fails, so does inflate.
  }
  GzipDecoder(const GzipDecoder&) = delete;
  GzipDecoder& operator=(const GzipDecoder&) = delete;
  ~GzipDecoder() override { inflateEnd(&stream_); }

  absl::Status AppendTo(std::string& out) override {
    for (const size_t size = out.size(); out.size() == size;) {
      ZKCH_ASSIGN_OR_RETURN(const std::string_view in, packed_.Peek(kStreamChunk));
      if (member_ended_) {
        if (in.empty()) break;
        inflateReset(&stream_);
      }
      out.resize(size + kStreamChunk);
      stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(in.data()));
      stream_.avail_in = static_cast<uInt>(in.size());
      stream_.next_out = reinterpret_cast<Bytef*>(out.data() + size);
      stream_.avail_out = kStreamChunk;
      const int result = inflate(&stream_, Z_NO_FLUSH);
      packed_.Skip(in.size() - stream_.avail_in);
      out.resize(out.size() - stream_.avail_out);
      member_ended_ = result == Z_STREAM_END;
      if (result == Z_BUF_ERROR) return PackedDataCut(packed_);
      if (result != Z_OK && !member_ended_) {
        return PackedDataDamaged(packed_, stream_.msg != nullptr ? stream_.msg : zError(result));
      }
    }
    return absl::OkStatus();
  }

 private:
  InputStream packed_;
  z_stream stream_{};
  bool member_ended_ = false;
};

class ZstdDecoder : public InputStream::Decoder {
 public:
  explicit ZstdDecoder(InputStream packed) : packed_(std::move(packed)) {
    if (stream_ == nullptr) throw std::bad_alloc();
  }

  absl::Status AppendTo(std::string& out) override {
    for (const size_t size = out.size(); out.size() == size;) {
      ZKCH_ASSIGN_OR_RETURN(const std::string_view bytes, packed_.Peek(kStreamChunk));
      if (bytes.empty() && frame_ended_) break;
      out.resize(size + kStreamChunk);
      ZSTD_inBuffer from{bytes.data(), bytes.size(), 0};
      ZSTD_outBuffer to{out.data() + size, kStreamChunk, 0};
      const size_t result = ZSTD_decompressStream(stream_.get(), &to, &from);
      packed_.Skip(from.pos);
      out.resize(size + to.pos);
      if (ZSTD_isError(result) != 0) return PackedDataDamaged(packed_, ZSTD_getErrorName(result));
      frame_ended_ = result == 0;
      if (bytes.empty() && to.pos == 0 && !frame_ended_) return PackedDataCut(packed_);
    }
    return absl::OkStatus();
  }

 private:
  InputStream packed_;
  std::unique_ptr<ZSTD_DStream, size_t (*)(ZSTD_DStream*)> stream_{ZSTD_createDStream(),
                                                                   ZSTD_freeDStream};
  bool frame_ended_ = false;
};

// snappy-java's own framing: a header, then raw blocks, each after its big-endian length.
class SnappyDecoder : public InputStream::Decoder {
 public:
  explicit SnappyDecoder(InputStream packed) : packed_(std::move(packed)) {}

  absl::Status AppendTo(std::string& out) override {
    for (const size_t size = out.size(); out.size() == size;) {
      ZKCH_ASSIGN_OR_RETURN(const std::string_view head, packed_.Peek(kSnappyHeaderBytes));
      if (head.empty()) break;
      const bool header = head.starts_with(kSnappyMagic);
      if (head.size() < (header ? kSnappyHeaderBytes : 4)) return PackedDataCut(packed_);
      if (header) {
        packed_.Skip(kSnappyHeaderBytes);
        continue;
      }
      size_t length = 0;
      for (const char byte : head.substr(0, 4)) length = length << 8 | static_cast<uint8_t>(byte);
      ZKCH_RETURN_IF_ERROR(AppendBlock(length, out));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status AppendBlock(size_t length, std::string& out) {
    if (length > kMaxPackedBlock) return PackedBlockTooLarge(packed_);
    ZKCH_ASSIGN_OR_RETURN(std::string_view block, packed_.Peek(4 + length));
    if (block.size() < 4 + length) return PackedDataCut(packed_);
    block.remove_prefix(4);
    size_t plain = 0;
    const bool sized = snappy::GetUncompressedLength(block.data(), length, &plain);
    if (sized && plain > kMaxPackedBlock) return PackedBlockTooLarge(packed_);
    const size_t size = out.size();
    if (sized) out.resize(size + plain);
    if (!sized || !snappy::RawUncompress(block.data(), length, out.data() + size)) {
      out.resize(size);
      return PackedDataDamaged(packed_, "a block is not valid snappy");
    }
    packed_.Skip(4 + length);
    return absl::OkStatus();
  }

  InputStream packed_;
};

}  // namespace

absl::Status PackedDataCut(const InputStream& packed) {
  return Error(absl::StatusCode::kOutOfRange, "{}: the compressed data is cut short",
               packed.path());
}

absl::Status PackedDataDamaged(const InputStream& packed, std::string_view why) {
  return BadInput("{}: the compressed data is damaged: {}", packed.Place(packed.offset()), why);
}

absl::Status PackedBlockTooLarge(const InputStream& packed) {
  return PackedDataDamaged(
      packed, fmt::format("a block is larger than the limit of {} bytes", kMaxPackedBlock));
}

absl::StatusOr<InputStream> InputStream::Open(const std::string& path) {
  ZKCH_ASSIGN_OR_RETURN(File file, File::OpenToRead(path));
  return Open(std::move(file));
}

absl::StatusOr<InputStream> InputStream::Open(File file) {
  const std::string path = file.path();
  if (file.Size() > kMaxStreamBytes) return StreamTooLarge(path);
  return Over(path, std::bind_front(&File::Read, std::make_shared<File>(std::move(file))));
}

absl::StatusOr<InputStream> InputStream::Over(const std::string& path, LineReader::Source source) {
  InputStream raw(path, std::make_unique<PlainDecoder>(std::move(source)), false);
  ZKCH_ASSIGN_OR_RETURN(const std::string_view head, raw.Peek(kSnappyMagic.size()));
  if (head.starts_with(kGzipMagic)) {
    return InputStream(path, std::make_unique<GzipDecoder>(std::move(raw)), true);
  }
  if (head.starts_with(kZstdMagic)) {
    return InputStream(path, std::make_unique<ZstdDecoder>(std::move(raw)), true);
  }
  if (head == kSnappyMagic) {
    return InputStream(path, std::make_unique<SnappyDecoder>(std::move(raw)), true);
  }
  return raw;
}

absl::StatusOr<std::string_view> InputStream::Peek(size_t size) {
  while (buffer_.size() - start_ < size && !ended_) {
    buffer_.erase(0, std::exchange(start_, 0));
    const size_t before = buffer_.size();
    ZKCH_RETURN_IF_ERROR(decoder_->AppendTo(buffer_));
    ended_ = buffer_.size() == before;
    if (offset_ + buffer_.size() > kMaxStreamBytes) return StreamTooLarge(path_);
  }
  return std::string_view(buffer_).substr(start_, size);
}

absl::StatusOr<size_t> InputStream::Read(char* buffer, size_t size) {
  ZKCH_RETURN_IF_ERROR(Peek(1).status());
  const size_t count = buffer_.copy(buffer, size, start_);
  Skip(count);
  return count;
}

std::string InputStream::Place(uint64_t offset) const {
  return fmt::format("{}, offset {}{}", path_, offset, compressed_ ? " after unpacking" : "");
}

struct RereadableFile::State {
  File file;
  std::optional<uint64_t> size;
  std::optional<File> copy;
  uint64_t copied = 0;

  absl::StatusOr<size_t> ReadAt(uint64_t offset, char* buffer, size_t capacity) {
    if (size) return file.ReadAt(offset, buffer, capacity);
    if (!copy) {
      ZKCH_ASSIGN_OR_RETURN(copy, File::Temporary());
    }
    File& kept = copy.value();
    if (offset < copied) return kept.ReadAt(offset, buffer, capacity);
    ZKCH_ASSIGN_OR_RETURN(const size_t count, file.Read(buffer, capacity));
    ZKCH_RETURN_IF_ERROR(kept.Write({buffer, count}));
    copied += count;
    return count;
  }
};

RereadableFile::RereadableFile(File file) {
  const std::optional<uint64_t> size = file.Size();
  state_ = std::make_shared<State>(State{std::move(file), size});
}

absl::StatusOr<InputStream> RereadableFile::Read() {
  const std::string& path = state_->file.path();
  if (state_->size > kMaxStreamBytes) return StreamTooLarge(path);
  return InputStream::Over(
      path, [state = state_, offset = uint64_t{0}](char* buffer, size_t size) mutable {
        absl::StatusOr<size_t> count = state->ReadAt(offset, buffer, size);
        offset += count.value_or(0);
        return count;
      });
}

}  // namespace zkch
