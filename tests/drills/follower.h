// An engineer who does what the doctor says without thinking. All of it throws on failure.
#pragma once

#include <absl/time/time.h>

#include "base/json.h"
#include "support/process.h"

namespace zkch::test {

// The kind that the running test is the drill of. Its name starts with it: ReplicaLagAfterAStop is
// a drill of replica-lag.
std::string KindDrilledBy(std::string_view test_name);

class Follower {
 public:
  using RunSql =
      std::function<absl::StatusOr<std::string>(const std::string& host, const std::string& sql)>;

  Follower(std::string zookeeper, RunSql run_sql)
      : zookeeper_(std::move(zookeeper)), run_sql_(std::move(run_sql)) {}

  // For each run of the doctor. A function, so that it can export a fresh inventory.
  std::function<std::vector<std::string>()> flags = [] {
    return std::vector<std::string>{"--stuck-after", "0s"};
  };
  // What to do for a manual step whose text holds the key. One that changes something needs a key.
  std::map<std::string, std::function<void()>> by_hand;
  // Where the `when` of an alternative holds one of these, its steps are taken instead.
  std::vector<std::string> knows;

  // The findings of `zkch doctor --format json`.
  json::array Findings() const;
  // Waits until there is a finding of this kind, and returns the first.
  json::object Await(const std::string& kind) const;

  // Waits for the kind that the running test is named after. Then takes every step of every
  // finding, and asks again, until the doctor has nothing above info and none of that kind.
  // A step that fails ends the test, unless it says to repeat it after that error.
  void Heal();
  // One finding's steps.
  void Follow(const json::object& finding);

  // What the steps have printed.
  const std::string& output() const { return output_; }

 private:
  void Take(const json::object& step);

  std::string zookeeper_;
  RunSql run_sql_;
  std::string output_;
};

// A member that is a string; and the whole finding as text, for matchers.
std::string Field(const json::value& object, std::string_view key);
inline std::string Dump(const json::value& finding) { return PrettyJson(finding); }

}  // namespace zkch::test
