// One file of ZooKeeper's transaction log: a header, records with checksums, and zeros as padding.
#pragma once

#include "base/input_stream.h"
#include "keeper/offline/txn.h"

namespace zkch {

inline constexpr std::string_view kLogMagic = "ZKLG";

// Fails with InvalidArgument, naming the offset, if the file is damaged. What a crash leaves is
// not damage: a file without a header, or a torn record with nothing after it.
class LogFile {
 public:
  static absl::StatusOr<LogFile> Open(const std::string& path);

  // Nothing at the end. The transaction's views last until the next call.
  absl::StatusOr<std::optional<Txn>> Next();

  // Of the record last read.
  std::string Place() const { return in_.Place(record_offset_); }

 private:
  explicit LogFile(InputStream in) : in_(std::move(in)) {}

  absl::Status ReadHeader();
  // Passes over `seen` bytes. Fails with `otherwise` unless only padding follows them.
  absl::Status ExpectEnd(size_t seen, std::string_view otherwise);
  absl::Status Damaged(std::string_view why) const;

  InputStream in_;
  uint64_t record_offset_ = 0;
};

}  // namespace zkch
