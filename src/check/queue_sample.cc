#include "check/queue_sample.h"

#include <algorithm>
#include <set>

#include "check/block_counters.h"

namespace zkch {

bool NeedsSampling(const Replica& replica, const CheckOptions& options) {
  return static_cast<uint64_t>(std::max(replica.queue_size(), 0)) > options.max_entries;
}

QueueSampler::QueueSampler(const Table& table, const CheckOptions& options, absl::Time now)
    : table_(table),
      options_(options),
      now_(now),
      format_(PartFormatOf(table)),
      held_(table.replicas.size()) {}

// 0 if a live replica has the part, 1 if none has, and 2 + the index of an inactive one that has.
size_t QueueSampler::HolderOf(const std::string& part) {
  const std::vector<Replica>& replicas = table_.replicas;
  const auto serves = [&](const Replica& replica) {
    return replica.active && std::ranges::binary_search(*replica.parts, part);
  };
  if (!format_ || std::ranges::any_of(replicas, serves)) return 0;
  const absl::StatusOr<PartName> name = ParsePartName(part, *format_);
  if (!name.ok()) return 0;
  size_t holder = 1;
  for (size_t i = 0; i < replicas.size(); ++i) {
    if (!held_[i]) held_[i].emplace(*replicas[i].parts, *format_);
    if (held_[i]->FindContaining(*name) == nullptr) continue;
    if (replicas[i].active) return 0;
    if (holder == 1) holder = 2 + i;
  }
  return holder;
}

void QueueSampler::NoteExtremes(const LogEntry& entry, const std::shared_ptr<LogNode>& spare) {
  if (!format_) return;
  for (const PartName& part : PartsNamedBy(entry, *format_)) {
    const auto note = [&](Extreme extreme, int64_t value) {
      const auto [record, is_new] = records_.try_emplace({part.partition_id, extreme});
      if (is_new || value > record->second.value) record->second = {value, spare};
    };
    note(Extreme::kHighestBlock, HighestBlockDrawn(part));
    if (part.mutation != 0 && !part.IsDropRange()) note(Extreme::kHighestMutation, part.mutation);
    if (entry.type == LogEntryType::kGet) note(Extreme::kOldestData, ~part.DataVersion());
  }
}

void QueueSampler::CountAsOmitted(const LogNode& node, int64_t change) {
  omitted_ += change;
  if (now_ - absl::FromUnixMillis(node.stat.ctime_ms) < options_.stuck_after)
    omitted_young_ += change;
  if (node.entry.type != LogEntryType::kGet) omitted_others_ += change;
}

void QueueSampler::Add(LogNode node) {
  const LogEntry& entry = node.entry;
  const Sort sort{entry.type, entry.merge_type != 1, entry.quorum != 0,
                  entry.type == LogEntryType::kGet ? HolderOf(entry.new_part) : 0};
  if (++seen_[sort] <= options_.max_entries) {
    last_ = nullptr;
    NoteExtremes(entry, nullptr);
    kept_.push_back(std::move(node));
    return;
  }
  CountAsOmitted(node, 1);
  last_ = std::make_shared<LogNode>(std::move(node));
  NoteExtremes(last_->entry, last_);
}

void QueueSampler::MoveInto(Replica& replica) {
  std::set<LogNode*> spared{last_.get()};
  for (const auto& [key, record] : records_) spared.insert(record.node.get());
  spared.erase(nullptr);
  for (LogNode* node : spared) {
    CountAsOmitted(*node, -1);
    kept_.push_back(std::move(*node));
  }
  std::ranges::sort(kept_, {}, &LogNode::name);
  replica.queue = std::move(kept_);
  if (omitted_ == 0) return;
  replica.omitted = {.count = static_cast<uint64_t>(omitted_),
                     .young = static_cast<uint64_t>(omitted_young_),
                     .only_fetches = omitted_others_ == 0};
}

}  // namespace zkch
