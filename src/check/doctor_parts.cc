// Parts that cannot be had, or that cannot exist together.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/doctor_checks.h"
#include "check/doctor_dead_entries.h"
#include "check/guesses.h"
#include "check/phrases.h"
#include "check/queue_sample.h"

namespace zkch {
namespace {

using Overlap = std::pair<PartName, PartName>;

// One pass over the parts, the widest first among those that start together.
std::vector<PartName> Sweep(const Replica& replica, PartNameFormat format,
                            std::vector<Overlap>* overlaps) {
  std::vector<PartName> parts;
  parts.reserve(replica.parts->size());
  for (const std::string& name : *replica.parts) {
    absl::StatusOr<PartName> part = ParsePartName(name, format);
    if (part.ok() && !part->IsPatch()) parts.push_back(*std::move(part));
  }
  std::ranges::sort(parts, [](const PartName& a, const PartName& b) {
    return std::tie(a.partition_id, a.min_block, b.max_block, b.level, b.mutation) <
           std::tie(b.partition_id, b.min_block, a.max_block, a.level, a.mutation);
  });
  // The current ones move to the front, so that a million parts are not held twice.
  size_t current = 0;
  size_t widest = 0;  // Of those so far, the one that reaches furthest.
  for (PartName& part : parts) {
    const bool meets = current > 0 && parts[widest].Intersects(part);
    if (meets && (parts[widest].Contains(part) || parts[current - 1].Contains(part))) continue;
    if (meets && overlaps != nullptr) overlaps->emplace_back(parts[widest], part);
    if (!meets || part.max_block > parts[widest].max_block) widest = current;
    if (&part != &parts[current]) parts[current] = std::move(part);
    ++current;
  }
  parts.resize(current);
  return parts;
}

struct WantedPart {
  int64_t since_ms = INT64_MAX;
  std::vector<const Replica*> waiting;
  std::vector<const Replica*> dead_holders;
};

// The fetches in live replicas' queues that no live replica can serve.
std::map<std::string, WantedPart> UnservedFetches(const Table& table, PartNameFormat format) {
  std::map<std::string, WantedPart> wanted;
  for (const Replica& replica : table.replicas) {
    for (const LogNode& node : *replica.queue) {
      if (!replica.active || node.entry.type != LogEntryType::kGet) continue;
      WantedPart& part = wanted[node.entry.new_part];
      part.since_ms = std::min(part.since_ms, node.stat.ctime_ms);
      if (std::ranges::count(part.waiting, &replica) == 0) part.waiting.push_back(&replica);
    }
  }
  for (const Replica& replica : table.replicas) {
    if (wanted.empty()) break;
    const PartIndex held(*replica.parts, format);
    for (auto item = wanted.begin(); item != wanted.end();) {
      const absl::StatusOr<PartName> part = ParsePartName(item->first, format);
      const bool holds = part.ok() && held.FindContaining(*part) != nullptr;
      if (holds) item->second.dead_holders.push_back(&replica);
      item = !part.ok() || (holds && replica.active) ? wanted.erase(item) : std::next(item);
    }
  }
  return wanted;
}

// Keeper cannot tell which of two such parts is real, so every way out rests on a look at the disk.
void AddStepsForOverlaps(const DoctorFindings& findings, const Table& table, const Replica& replica,
                         const std::vector<Overlap>& overlaps, Finding& finding) {
  std::set<std::string> parts;
  for (const auto& [a, b] : overlaps) parts.insert({ToString(a), ToString(b)});
  finding.steps = {ZkchStep(findings.options(), Effect::kReads, {"zkch", "parts", table.path},
                            "Both may hold rows that the other lacks. See which the peers have:")};
  const std::string host = findings.ServerLabel(replica);
  if (replica.active && findings.Reachable(replica)) {
    std::vector<std::string> names;
    names.reserve(parts.size());
    for (const std::string& part : parts) names.push_back(SqlString(part));
    findings.AskServer(finding, replica, "name, active, rows FROM system.parts",
                       fmt::format("name IN ({})", Join(names)));
    finding.steps.back().text = "See which are on its disk.";
  }
  for (const std::string& part : parts) {
    finding.otherwise.push_back(
        {guess::LacksPart(host, part),
         {ZkchStep(findings.options(), Effect::kChanges,
                   {"zkch", "rm", replica.path + "/parts/" + part, "--accept", "raw-edit"})}});
  }
  finding.otherwise.push_back(
      {fmt::format("{} has both parts of a pair on disk", host),
       {ManualStep(Effect::kChanges,
                   "Stop that server. Move the part that its peers lack into the table's "
                   "`detached` folder, remove its record with zkch rm as above, and start the "
                   "server. ALTER TABLE ... ATTACH PART then brings its rows back under a new "
                   "number; rows of the blocks that both parts hold are then there twice.")}});
}

// For fetches of parts that are on no replica.
void AddStepsForLostParts(const DoctorFindings& findings, const Table& table, EntryJudge& judge,
                          Finding& finding) {
  finding.evidence.emplace_back(
      "ClickHouse gives up a part that is lost everywhere by itself, unless replicas have parts "
      "that share its first and last block. Then it waits for ever.");
  bool any_dead = false;
  for (const Replica& replica : table.replicas) {
    std::vector<std::string> held_back;
    for (const LogNode& node : *replica.queue) {
      if (!replica.active || node.entry.type != LogEntryType::kGet ||
          !findings.Stuck(node.stat.ctime_ms)) {
        continue;
      }
      const EntryVerdict verdict = judge.VerdictOn(replica, node.entry);
      any_dead |= verdict.dead();
      if (verdict.state != EntryVerdict::State::kHoldsBackPeersRows) continue;
      if (held_back.empty()) finding.evidence.push_back(verdict.reason);
      held_back.push_back(node.name);
    }
    if (!held_back.empty())
      finding.otherwise.push_back(GiveUpPeersRows(findings, replica, held_back));
  }
  if (any_dead) finding.steps = StepsToRemoveDeadEntries(findings, table, judge);
}

}  // namespace

std::vector<PartName> CurrentParts(const Replica& replica, PartNameFormat format) {
  return Sweep(replica, format, nullptr);
}

void CheckIntersections(DoctorFindings& findings, const Table& table) {
  const std::optional<PartNameFormat> format = PartFormatOf(table);
  for (const Replica& replica : table.replicas) {
    std::vector<Overlap> overlaps;
    if (format && replica.host) Sweep(replica, *format, &overlaps);
    if (overlaps.empty()) continue;
    Finding& finding =
        findings.Add("intersecting-parts", replica.path, Severity::kCritical, kReplicationHeading,
                     fmt::format("Replica {} of {} lists parts that overlap without one containing "
                                 "the other. It will fail to start or to merge.",
                                 replica.name, TableLabel(table)));
    for (const auto& [a, b] : overlaps) {
      finding.evidence.push_back(fmt::format("{} and {}", ToString(a), ToString(b)));
    }
    AddStepsForOverlaps(findings, table, replica, overlaps, finding);
  }
}

void CheckFetches(DoctorFindings& findings, const Table& table) {
  const std::optional<PartNameFormat> format = PartFormatOf(table);
  if (!format) return;
  const std::map<std::string, WantedPart> wanted = UnservedFetches(table, *format);
  if (wanted.empty()) return;
  EntryJudge judge(table);
  std::map<std::string, std::vector<std::string>> parts_by_place;
  const Replica* dead_holder = nullptr;
  std::set<std::string> waiting;
  const Replica* first_waiting = nullptr;
  int64_t since = INT64_MAX;
  for (const auto& [name, part] : wanted) {
    if (part.dead_holders.empty() && judge.CanBeHad(*ParsePartName(name, *format))) continue;
    // A young fetch of a part that is nowhere may only be newer than the lists of parts.
    if (part.dead_holders.empty() && !findings.Stuck(part.since_ms)) continue;
    std::vector<std::string> holders;
    holders.reserve(part.dead_holders.size());
    for (const Replica* holder : part.dead_holders) holders.push_back(holder->name);
    parts_by_place[holders.empty() ? "On no replica" : "Only on the inactive " + Join(holders)]
        .push_back(name);
    if (dead_holder == nullptr && !holders.empty()) dead_holder = part.dead_holders.front();
    for (const Replica* replica : part.waiting) waiting.insert(replica->name);
    if (holders.empty()) first_waiting = part.waiting.front();
    since = std::min(since, part.since_ms);
  }
  if (parts_by_place.empty()) return;

  Finding& finding = findings.Add(
      "part-unavailable", table.path, findings.Stuck(since) ? Severity::kCritical : Severity::kInfo,
      kReplicationHeading,
      fmt::format("{} of {} {} waited {} for parts that no live replica has.",
                  JoinSome({waiting.begin(), waiting.end()}), TableLabel(table),
                  waiting.size() == 1 ? "has" : "have", findings.Age(since)));
  for (const auto& [place, parts] : parts_by_place) {
    finding.evidence.push_back(fmt::format("{}: {}.", place, JoinSome(parts)));
  }
  for (const Replica& replica : table.replicas) {
    if (!replica.omitted || !waiting.contains(replica.name)) continue;
    finding.evidence.push_back(
        fmt::format("There may be more: {} of the {} entries in the queue of {} were not checked.",
                    replica.omitted->count, QueueLength(replica), replica.name));
  }
  if (dead_holder != nullptr) {
    finding.cause = findings.AbsenceOf(*dead_holder);
    const std::string host = findings.ServerLabel(*dead_holder);
    finding.evidence.push_back(fmt::format(
        "Those rows come back only with {}. Dropping its replica ends the wait, and loses them.",
        host));
    if (!finding.cause) {
      finding.otherwise.push_back(
          {host + " can be brought back",
           {ManualStep(Effect::kChanges,
                       fmt::format("Start {}, or attach the table there.", host))}});
    }
  }
  if (first_waiting == nullptr) return;
  AddStepsForLostParts(findings, table, judge, finding);
  if (!finding.steps.empty()) return;
  findings.AskServer(finding, *first_waiting,
                     "new_part_name, num_tries, last_exception FROM system.replication_queue",
                     "type = 'GET_PART'");
  if (std::ranges::any_of(table.replicas, [](const Replica& r) { return r.omitted.has_value(); })) {
    findings.AskToCheckAllEntries(
        finding, table, "Whether these fetches can ever run depends on the whole queues.");
  }
}

}  // namespace zkch
