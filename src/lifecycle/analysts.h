// Finds the reads of logged queries on several threads, and hands them back in the log's order.
#pragma once

#include <deque>
#include <future>

#include "lifecycle/reads.h"

namespace zkch::lifecycle {

// Not thread-safe. After an error it may only be destroyed.
class Analysts {
 public:
  // Runs on the caller's thread. The row lasts until it returns.
  using Deliver = std::function<absl::Status(const LogRow& row, bool repeat, Reads reads)>;

  // Each thread gets a finder like `finder`, which must outlive this.
  Analysts(ReadFinder& finder, Deliver deliver);

  // Copies the row. It is delivered by this or a later call.
  absl::Status Add(const LogRow& row);
  // Delivers all that is left.
  absl::Status Flush();

 private:
  struct Item {
    LogRow row;
    std::vector<char> text;  // What `row` points into. Moving it keeps its place.
    bool repeat = false;
    std::optional<Reads> reads;
  };
  using Batch = std::vector<Item>;

  static Batch Analyse(Batch batch, ReadFinder& finder);
  absl::Status StartBatch();
  absl::Status DeliverOldest();

  ReadFinder& finder_;
  const Deliver deliver_;
  Repeats repeats_;
  Batch filling_;
  size_t filling_bytes_ = 0;
  size_t started_ = 0;
  std::vector<ReadFinder> finders_;
  std::deque<std::future<Batch>> running_;  // After the finders, so that it ends before them.
};

}  // namespace zkch::lifecycle
