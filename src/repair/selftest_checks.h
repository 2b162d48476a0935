// The checks of a selftest. Each works under an empty node of its own.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/status.h"
#include "keeper/destination.h"
#include "zkch/repair/selftest.h"

namespace zkch {

// What a check talks to the server through. The first thing that goes wrong is kept, and every
// later call does nothing and gives an empty value, so a check reads as a plain list of steps.
class Experiment {
 public:
  Experiment(TreeWriter& tree, const Destination& destination, const Control& control,
             std::string base)
      : tree_(&tree), destination_(destination), control_(control), base_(std::move(base)) {}

  const std::string& base() const { return base_; }
  std::string At(std::string_view name) const { return fmt::format("{}/{}", base_, name); }
  const Destination& destination() const { return destination_; }
  const Control& control() const { return control_; }
  TreeWriter& tree() const { return *tree_; }

  bool going() const { return result_ == SelftestCheck::Result::kPassed; }
  SelftestCheck::Result result() const { return result_; }
  const std::string& detail() const { return detail_; }
  // Why the check could not be finished, which says nothing about the assumption.
  const absl::Status& error() const { return error_; }

  void Require(bool holds, std::string otherwise);
  void Skip(std::string reason);
  void Note(std::string detail);
  void Stop(absl::Status error);

  // Another session, with the classic reader. Null once the check has ended.
  std::unique_ptr<TreeWriter> OpenSession();
  // Makes the calls below use that session, which must outlive them.
  void Use(TreeWriter& tree) { tree_ = &tree; }

  CommitResult Send(const Transaction& transaction);
  // `what` is the subject of the sentence that says what came instead.
  CommitResult Expect(CommitResult::Outcome outcome, std::string_view what,
                      const Transaction& transaction);
  void Apply(const Transaction& transaction);
  bool Exists(const std::string& path);
  // These require the node to exist.
  Node Read(const std::string& path);
  Names List(const std::string& path);

 private:
  template <typename T>
  T ValueOf(absl::StatusOr<T> answer);
  void End(SelftestCheck::Result result, std::string detail);

  TreeWriter* tree_;
  const Destination& destination_;
  const Control& control_;
  const std::string base_;
  SelftestCheck::Result result_ = SelftestCheck::Result::kPassed;
  std::string detail_;
  absl::Status error_;
};

struct Assumption {
  const char* name;
  const char* text;
  void (*test)(Experiment&);
};

absl::Span<const Assumption> Assumptions();

}  // namespace zkch
