#include "check/dead_entries.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/queue_sample.h"

namespace zkch {
namespace {

bool MakesFromSources(const LogEntry& entry) {
  return entry.type == LogEntryType::kMerge || entry.type == LogEntryType::kMutate;
}

void AddParsedParts(const std::vector<std::string>& names, PartNameFormat format,
                    std::vector<PartName>& parts) {
  for (const std::string& name : names) {
    if (auto part = ParsePartName(name, format); part.ok()) parts.push_back(*std::move(part));
  }
}

}  // namespace

std::string EntryLabel(const LogEntry& entry) {
  const std::string& part = entry.new_part.empty() ? entry.drop_range : entry.new_part;
  return std::string(TypeName(entry.type)) + (part.empty() ? "" : " " + part);
}

EntryJudge::EntryJudge(const Table& table) : table_(table), format_(PartFormatOf(table)) {
  if (!format_) return;
  std::vector<PartName> imported;
  std::vector<std::pair<PartName, const LogEntry*>> makers;
  for (const Replica& replica : table.replicas) {
    AddParsedParts(*replica.parts, *format_, held_parts_);
    for (const LogNode& node : *replica.queue) {
      const LogEntry& entry = node.entry;
      AddParsedParts(entry.new_parts, *format_, imported);
      const absl::StatusOr<PartName> part = ParsePartName(entry.new_part, *format_);
      if (!part.ok()) continue;
      if (MakesFromSources(entry)) makers.emplace_back(*part, &entry);
      if (entry.type == LogEntryType::kAttach) imported.push_back(*part);
    }
  }
  held_.emplace(held_parts_);
  imported_.emplace(std::move(imported));
  // A merge raises the level and a mutation the version, so sources come before what they make.
  std::ranges::sort(makers, {}, [](const auto& maker) {
    return std::pair(maker.first.level, maker.first.mutation);
  });
  for (const auto& [part, entry] : makers) {
    if (GoneSources(*entry).empty()) made_parts_.insert(part);
  }
  made_.emplace(std::vector(made_parts_.begin(), made_parts_.end()));
}

bool EntryJudge::IsHeldOrImported(const PartName& part) const {
  return held_->FindContaining(part) != nullptr || imported_->FindContaining(part) != nullptr;
}

bool EntryJudge::CanBeHad(const PartName& part) const {
  return format_ && (IsHeldOrImported(part) || made_->FindContaining(part) != nullptr);
}

std::vector<std::string> EntryJudge::GoneSources(const LogEntry& entry) const {
  std::vector<std::string> gone = entry.source_parts;
  std::erase_if(gone, [&](const std::string& name) {
    const absl::StatusOr<PartName> part = ParsePartName(name, *format_);
    return !part.ok() || IsHeldOrImported(*part) || made_parts_.contains(*part);
  });
  return gone;
}

// The parts of its peers that the replica neither has nor is going to get.
const PartIndex& EntryJudge::PartsThatItWillLack(const Replica& replica) {
  if (const auto found = lacking_.find(&replica); found != lacking_.end()) return found->second;
  std::vector<PartName> own;
  AddParsedParts(*replica.parts, *format_, own);
  for (const LogNode& node : *replica.queue) {
    for (PartName& part : VirtualParts(node.entry, *format_)) {
      if (CanBeHad(part)) own.push_back(std::move(part));
    }
  }
  const PartIndex covered(std::move(own));
  std::vector<PartName> lacking = held_parts_;
  std::erase_if(lacking,
                [&](const PartName& part) { return covered.FindContaining(part) != nullptr; });
  return lacking_.emplace(&replica, PartIndex(std::move(lacking))).first->second;
}

EntryVerdict EntryJudge::VerdictOn(const Replica& replica, const LogEntry& entry) {
  using enum EntryVerdict::State;
  if (entry.type != LogEntryType::kGet && !MakesFromSources(entry)) {
    return {kMayRun,
            "It is not a fetch, merge or mutation, and its peers have carried it out or will."};
  }
  if (!format_ || !entry.not_understood.empty() || !CheckPartNames(entry, *format_).ok()) {
    return {kMayRun, "It is not understood in full."};
  }
  if (entry.quorum != 0) {
    return {kMayRun, "It belongs to a quorum insert, which ClickHouse ends by running this entry."};
  }
  const PartName part = *ParsePartName(entry.new_part, *format_);
  if (CanBeHad(part)) {
    return {kMayRun, fmt::format("A replica has {}, or what it takes to make it.", entry.new_part)};
  }
  if (std::ranges::any_of(table_.replicas, OmitsMoreThanFetches))
    return {kMayRun, "An entry that was not checked may make its part."};
  const std::vector<std::string> gone = GoneSources(entry);
  const std::string reason = gone.empty()
                                 ? fmt::format("No replica has {} or will make it.", entry.new_part)
                                 : fmt::format("No replica has its source {} {}, or will make {}.",
                                               gone.size() == 1 ? "part" : "parts", JoinSome(gone),
                                               gone.size() == 1 ? "it" : "them");
  if (const PartName* other = PartsThatItWillLack(replica).FindIntersecting(part)) {
    if (replica.omitted) return {kMayRun, "An entry that was not checked may fetch a peer's part."};
    return {kHoldsBackPeersRows,
            fmt::format("{} But a peer has {}, which {} lacks: a merge across that gap would "
                        "erase its rows on the peer.",
                        reason, ToString(*other), replica.name)};
  }
  return {kDead, reason};
}

}  // namespace zkch
