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

// One thing to do about a finding.
struct RemedyStep {
  enum class Type : uint8_t { kZkch, kSql, kManual };
  enum class Effect : uint8_t { kReads, kChanges, kLosesData };

  Type type = Type::kManual;
  Effect effect = Effect::kReads;
  // What to do, for a manual step. For the others, why: a sentence, or empty.
  std::string text;
  // kZkch: the program and its arguments. One that writes is a dry run until --apply is appended.
  std::vector<std::string> argv;
  // kSql: one statement, and the server to run it on, as HOST:TCP_PORT.
  std::string host;
  std::string sql;

  auto operator<=>(const RemedyStep&) const = default;
};

// "zkch", "sql", "manual"; and "reads", "changes", "loses-data".
std::string_view ToString(RemedyStep::Type type);
std::string_view ToString(RemedyStep::Effect effect);

// Steps that are right only if something holds that Keeper cannot show.
struct Alternative {
  std::string when;  // "ch-3:9000 will never return"
  std::vector<RemedyStep> steps;

  bool operator==(const Alternative&) const = default;
};

struct Finding {
  std::string kind;
  std::string path;
  Severity severity = Severity::kWarning;
  std::optional<Verdict> verdict;  // Leftovers only.
  std::string summary;
  std::vector<std::string> evidence;
  // `steps` and `otherwise` as text. Each line is a sentence, or a command or SQL statement that
  // can be pasted whole.
  std::vector<std::string> remedy;

  // A heading that findings with one cause share.
  std::string group;

  // The finding of which this one is a symptom.
  std::optional<FindingId> cause;

  // In the order in which to take them. A symptom has none if those of its cause end it.
  std::vector<RemedyStep> steps;
  std::vector<Alternative> otherwise;

  // Further DDL tasks of which the same is true. The doctor lists 1,000 alike, and counts the rest
  // here, in the first.
  size_t unlisted = 0;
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

  // What the doctor could not see, and how to let it. A sentence each.
  std::vector<std::string> unseen;

  // OK if the findings are all there are. FailedPrecondition for contradictions, DataLoss for gaps.
  // Look at this before taking an empty report for a healthy cluster.
  absl::Status status() const;
  // Whether any finding is above info.
  bool alarming() const;
  bool complete() const { return gaps.empty(); }
};

}  // namespace zkch
