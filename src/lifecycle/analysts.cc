#include "lifecycle/analysts.h"

#include <algorithm>
#include <thread>

#include "base/status.h"

namespace zkch::lifecycle {
namespace {

// Each has a cache of names of its own, and more would only wait for the reading.
constexpr unsigned kMaxAnalysts = 4;
constexpr size_t kBatchRows = 512;
constexpr size_t kBatchBytes = size_t{1} << 20;
// One query can name every table, so what a batch may hold is counted too.
constexpr size_t kBatchUses = 20'000;

}  // namespace

Analysts::Analysts(ReadFinder& finder, Deliver deliver)
    : finder_(finder), deliver_(std::move(deliver)) {
  // One more than there are cores, which keeps them busy while the oldest batch is delivered.
  const unsigned count = std::min(std::thread::hardware_concurrency() + 1, kMaxAnalysts);
  finders_.reserve(count);
  for (unsigned i = 0; i < count; ++i) finders_.push_back(finder.Another());
}

absl::Status Analysts::Add(const LogRow& row) {
  Item& item = filling_.emplace_back(Item{row});
  LogRow& copy = item.row;
  const auto cells = {&copy.sql,        &copy.database, &copy.id,
                      &copy.initial_id, &copy.tables,   &copy.user};
  size_t bytes = 0;
  for (const std::string_view* cell : cells) bytes += cell->size();
  item.text.resize(bytes);
  char* next = item.text.data();
  for (std::string_view* cell : cells) {
    *cell = {next, cell->copy(next, cell->size())};
    next += cell->size();
  }
  const bool started = row.event != Event::kFailedBeforeStart;
  item.repeat = started && repeats_.IsRepeat(row);
  // The end of a query may list tables that its start did not.
  if (!started || (item.repeat && row.tables.empty())) item.reads.emplace();
  filling_bytes_ += bytes;
  return filling_.size() < kBatchRows && filling_bytes_ < kBatchBytes ? absl::OkStatus()
                                                                      : StartBatch();
}

absl::Status Analysts::Flush() {
  if (!filling_.empty()) ZKCH_RETURN_IF_ERROR(StartBatch());
  while (!running_.empty()) ZKCH_RETURN_IF_ERROR(DeliverOldest());
  return absl::OkStatus();
}

Analysts::Batch Analysts::Analyse(Batch batch, ReadFinder& finder) {
  size_t uses = 0;
  for (Item& item : batch) {
    if (uses > kBatchUses) break;
    if (!item.reads) item.reads = finder.Of(item.row);
    uses += item.reads->tables.size() + item.reads->reached.size() + item.reads->unresolved.size();
  }
  return batch;
}

absl::Status Analysts::StartBatch() {
  // The oldest batch has the finder whose turn it is.
  if (running_.size() == finders_.size()) ZKCH_RETURN_IF_ERROR(DeliverOldest());
  ReadFinder& finder = finders_[started_++ % finders_.size()];
  running_.push_back(
      std::async(std::launch::async, Analyse, std::exchange(filling_, {}), std::ref(finder)));
  filling_bytes_ = 0;
  return absl::OkStatus();
}

absl::Status Analysts::DeliverOldest() {
  Batch batch = running_.front().get();
  running_.pop_front();
  for (Item& item : batch) {
    ZKCH_RETURN_IF_ERROR(deliver_(item.row, item.repeat,
                                  item.reads ? *std::move(item.reads) : finder_.Of(item.row)));
  }
  return absl::OkStatus();
}

}  // namespace zkch::lifecycle
