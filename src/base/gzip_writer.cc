#include "base/gzip_writer.h"

#include <array>

#include "base/status.h"

namespace zkch {

GzipWriter::GzipWriter(File& file) : file_(file) {
  // The fastest level keeps up with a server. If this fails, so does deflate.
  deflateInit2(&stream_, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
}

GzipWriter::~GzipWriter() { deflateEnd(&stream_); }

absl::Status GzipWriter::Deflate(std::string_view bytes, int flush) {
  stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
  stream_.avail_in = static_cast<uInt>(bytes.size());
  std::array<char, size_t{32} << 10> packed;
  do {
    stream_.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream_.avail_out = packed.size();
    if (deflate(&stream_, flush) == Z_STREAM_ERROR) {
      return Error(absl::StatusCode::kResourceExhausted, "cannot compress {}", file_.path());
    }
    ZKCH_RETURN_IF_ERROR(file_.Write({packed.data(), packed.size() - stream_.avail_out}));
  } while (stream_.avail_out == 0);
  return absl::OkStatus();
}

}  // namespace zkch
