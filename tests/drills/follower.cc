#include "drills/follower.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/time/clock.h>
#include <fmt/format.h>

#include "base/text.h"
#include "check/kinds.h"

namespace zkch::test {
namespace {

constexpr int kRounds = 4;
// Servers need a moment to act on a step. Only then does the follower take what is left.
constexpr absl::Duration kSettling = absl::Seconds(15);

bool SaysToRepeat(const json::object& step, const absl::Status& error) {
  constexpr std::string_view kCode = "Code: ";
  const std::string message(error.message());
  const size_t start = message.find(kCode);
  return start != std::string::npos &&
         absl::StrContains(Dump(step),
                           "error " + message.substr(start + kCode.size(), 3) + ", repeat it");
}

}  // namespace

std::string KindDrilledBy(std::string_view test_name) {
  std::string dashed;
  for (const char c : test_name) {
    if (absl::ascii_isupper(c) && !dashed.empty()) dashed += '-';
    dashed += absl::ascii_tolower(c);
  }
  std::string_view longest;
  for (const std::string_view kind : FindingKinds()) {
    if (dashed.starts_with(kind) && kind.size() > longest.size()) longest = kind;
  }
  return std::string(longest);
}

std::string Field(const json::value& object, std::string_view key) {
  return std::string(object.at(key).as_string());
}

json::array Follower::Findings() const {
  std::vector<std::string> args = flags();
  args.insert(args.begin(), {"doctor", "--format", "json", "--server", zookeeper_});
  const RunResult result = Tool("zkch", args);
  if (result.exit_code > 1) throw std::runtime_error(::testing::PrintToString(result));
  return json::parse(result.out).at("findings").as_array();
}

json::object Follower::Await(const std::string& kind) const {
  json::object found;
  WaitUntil(
      [&] {
        for (const json::value& finding : Findings()) {
          if (found.empty() && Field(finding, "kind") == kind) found = finding.as_object();
        }
        return !found.empty();
      },
      "a finding of kind " + kind);
  return found;
}

void Follower::Take(const json::object& step) {
  const std::string type = Field(step, "do");
  const bool changes = Field(step, "effect") != "reads";
  if (type == "sql") {
    absl::StatusOr<std::string> result;
    WaitUntil(
        [&] {
          result = run_sql_(Field(step, "host"), Field(step, "sql"));
          return !SaysToRepeat(step, result.status());
        },
        "this step to succeed: " + Dump(step));
    if (!result.ok()) throw std::runtime_error(Dump(step) + result.status().ToString());
    output_ += *result;
  } else if (type == "zkch") {
    auto argv = json::value_to<std::vector<std::string>>(step.at("argv"));
    if (changes) argv.emplace_back("--apply");
    const RunResult result = Tool(argv[0], {argv.begin() + 1, argv.end()});
    // Exit code 1 only says that a command which reads has found something.
    if (result.exit_code > (changes ? 0 : 1))
      throw std::runtime_error(Dump(step) + ::testing::PrintToString(result));
    output_ += result.out;
  } else {
    for (const auto& [words, act] : by_hand) {
      if (Field(step, "text").find(words) != std::string::npos) return act();
    }
    if (changes) throw std::runtime_error("the drill cannot take this step: " + Dump(step));
  }
}

void Follower::Follow(const json::object& finding) {
  const json::array* steps = &finding.at("steps").as_array();
  for (const json::value& alternative : finding.at("otherwise").as_array()) {
    for (const std::string& fact : knows) {
      if (Field(alternative, "when").find(fact) != std::string::npos)
        steps = &alternative.at("steps").as_array();
    }
  }
  for (const json::value& step : *steps) Take(step.as_object());
}

void Follower::Heal() {
  const std::string kind =
      KindDrilledBy(::testing::UnitTest::GetInstance()->current_test_info()->name());
  if (kind.empty()) throw std::logic_error("a drill's name must start with its kind");
  Await(kind);
  const auto ails = [&](const json::value& finding) {
    return Field(finding, "severity") != "info" || Field(finding, "kind") == kind;
  };
  json::array findings = Findings();
  for (int round = 0; round < kRounds; ++round) {
    for (const json::value& finding : findings) Follow(finding.as_object());
    for (const absl::Time end = absl::Now() + kSettling; absl::Now() < end;) {
      findings = Findings();
      if (std::ranges::none_of(findings, ails)) return;
      absl::SleepFor(absl::Milliseconds(300));
    }
  }
  throw std::runtime_error("the doctor's steps did not heal: " + Dump(findings));
}

}  // namespace zkch::test
