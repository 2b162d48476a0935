// What the readers of ZooKeeper's and of Keeper's snapshots share.
#pragma once

#include "base/input_stream.h"
#include "base/status.h"
#include "keeper/file_limits.h"
#include "zkch/keeper/control.h"

namespace zkch {

// After the first failure every read gives nothing, so status_ is checked once per record.
class RecordParser {
 public:
  RecordParser(InputStream& in, const Control& control) : in_(in), control_(control) {}

 protected:
  // Whether to read another record.
  bool Proceed() {
    if (status_.ok() && ++records_ % 4096 == 0) status_ = control_.Checkpoint("loading", records_);
    return status_.ok();
  }

  void Fail(uint64_t offset, std::string_view why) {
    status_.Update(BadInput("{}: {}", in_.Place(offset), why));
  }

  void Unfinished() {
    status_.Update(Error(absl::StatusCode::kOutOfRange, "{}: the snapshot is unfinished",
                         in_.Place(in_.offset())));
  }

  std::string_view Peek(size_t size) {
    if (!status_.ok()) return {};
    const absl::StatusOr<std::string_view> bytes = in_.Peek(size);
    status_ = bytes.status();
    return bytes.value_or(std::string_view());
  }

  std::string_view Take(size_t size) {
    const std::string_view bytes = Peek(size);
    if (bytes.size() < size) {
      Unfinished();
      return {};
    }
    in_.Skip(size);
    return bytes;
  }

  // For a size that the file gave at `offset`.
  std::string_view TakeRecord(uint64_t offset, uint64_t size) {
    if (size <= kMaxRecordBytes) return Take(size);
    Fail(offset,
         fmt::format("a length of {} bytes is over the limit of {}", size, kMaxRecordBytes));
    return {};
  }

  InputStream& in_;
  const Control& control_;
  absl::Status status_;

 private:
  uint64_t records_ = 0;
};

}  // namespace zkch
