// The transactions of all log files as one sequence, checked for gaps.
#pragma once

#include "keeper/offline/data_files.h"
#include "keeper/offline/log_file.h"
#include "zkch/keeper/control.h"

namespace zkch {

class History {
 public:
  // Starts after the transaction `after`. `files` and `control` must outlive it.
  History(const DataFiles& files, int64_t after, const Control& control);

  // Nothing at the end. The transaction's views last until the next call. InvalidArgument if a
  // file is damaged or transactions are missing.
  absl::StatusOr<std::optional<Txn>> Next();

  // The time of the transaction `after`, if the log has it. Known after the first Next.
  std::optional<int64_t> start_time_ms() const { return start_time_ms_; }

 private:
  absl::StatusOr<std::optional<Txn>> NextRecord();
  bool Follows(int64_t zxid) const;

  const DataFiles& files_;
  const Control& control_;
  const int64_t after_;
  int64_t last_;
  std::optional<int64_t> start_time_ms_;
  size_t next_file_ = 0;
  std::optional<LogFile> file_;
  uint64_t records_ = 0;
};

// The last transaction before the first one that is later than `time_ms`. Nothing if the log
// starts later.
absl::StatusOr<std::optional<int64_t>> LastZxidBy(const DataFiles& files, int64_t time_ms,
                                                  const Control& control);

}  // namespace zkch
