#pragma once

#include <zlib.h>

#include "base/file.h"

namespace zkch {

// Compresses into a file, which must outlive it.
class GzipWriter {
 public:
  explicit GzipWriter(File& file);
  GzipWriter(const GzipWriter&) = delete;
  GzipWriter& operator=(const GzipWriter&) = delete;
  ~GzipWriter();

  absl::Status Write(std::string_view bytes) { return Deflate(bytes, Z_NO_FLUSH); }
  // Without this the file is cut short.
  absl::Status Finish() { return Deflate({}, Z_FINISH); }

 private:
  absl::Status Deflate(std::string_view bytes, int flush);

  File& file_;
  z_stream stream_{};
};

}  // namespace zkch
