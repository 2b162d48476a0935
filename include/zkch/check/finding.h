// What a check reports. Plain values; their text may hold any bytes from the tree, but no secrets.
#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "zkch/check/refusal_codes.h"
#include "zkch/cluster/cluster.h"

namespace zkch {

enum class Severity : uint8_t { kInfo, kWarning, kCritical };

enum class Verdict : uint8_t {
  kSuspect,  // Evidence is missing. Never planned for removal.
  kOrphan,   // Shown to have no owner. Safe to plan.
  kOwned,    // A server's inventory claims it.
};

std::string_view ToString(Severity severity);
std::string_view ToString(Verdict verdict);

struct FindingId {
  std::string kind;
  std::string path;

  auto operator<=>(const FindingId&) const = default;
};

struct Finding {
  std::string kind;
  std::string path;
  Severity severity = Severity::kWarning;
  std::optional<Verdict> verdict;  // Leftovers only.
  std::string summary;
  std::vector<std::string> evidence;
  // Each is a sentence, or a command or SQL statement that can be pasted whole.
  std::vector<std::string> remedy;

  // A heading that findings with one cause share.
  std::string group;

  // The finding of which this one is a symptom.
  std::optional<FindingId> cause;
};

// Why something is not done, and the node that shows it.
struct Refusal {
  std::string path;
  std::string reason;
  std::string accept;  // The value of --accept that would lift it, if one would.
  std::string code;    // For programs: see refusal_codes.h. Empty in plans from before codes.
};

struct NextStep {
  std::string why;
  std::string command;
};

struct Report {
  std::vector<Finding> findings;  // Sorted by path, then kind.

  // The tree contradicts the operator's evidence. There are then no findings.
  std::vector<Refusal> contradictions;

  // What could not be read. Findings may be missing, and none that depends on it is an orphan.
  std::vector<Gap> gaps;

  std::vector<std::string> warnings;
  std::vector<NextStep> next;

  size_t tables = 0;
  size_t replicas = 0;
  size_t databases = 0;
  size_t tasks = 0;

  // OK if the findings are all there are. FailedPrecondition for contradictions, DataLoss for gaps.
  // Look at this before taking an empty report for a healthy cluster.
  absl::Status status() const;
  // Whether any finding is above info.
  bool alarming() const;
  bool complete() const { return gaps.empty(); }
};

}  // namespace zkch
