#include "repair/selftest_checks.h"

namespace zkch {

void Experiment::End(SelftestCheck::Result result, std::string detail) {
  if (!going()) return;
  result_ = result;
  detail_ = std::move(detail);
}

void Experiment::Require(bool holds, std::string otherwise) {
  if (!holds) End(SelftestCheck::Result::kFailed, std::move(otherwise));
}

void Experiment::Skip(std::string reason) {
  End(SelftestCheck::Result::kSkipped, std::move(reason));
}

void Experiment::Note(std::string detail) {
  End(SelftestCheck::Result::kPassed, std::move(detail));
}

void Experiment::Stop(absl::Status error) {
  if (error.ok() || !going()) return;
  error_ = std::move(error);
  End(SelftestCheck::Result::kNotRun, "");
}

template <typename T>
T Experiment::ValueOf(absl::StatusOr<T> answer) {
  if (answer.ok()) return *std::move(answer);
  Require(!absl::IsNotFound(answer.status()), Message(answer.status()) + ", though it was created");
  Stop(answer.status());
  return {};
}

std::unique_ptr<TreeWriter> Experiment::OpenSession() {
  return going() ? ValueOf(Connect(destination_.address, destination_)) : nullptr;
}

CommitResult Experiment::Send(const Transaction& transaction) {
  if (!going()) return {};
  CommitResult result = tree_->CommitOne(transaction);
  if (result.outcome >= CommitResult::Outcome::kNotSent)
    Stop(absl::UnavailableError(result.detail));
  return result;
}

CommitResult Experiment::Expect(CommitResult::Outcome outcome, std::string_view what,
                                const Transaction& transaction) {
  CommitResult result = Send(transaction);
  Require(result.outcome == outcome,
          result.applied() ? fmt::format("{} was applied", what)
                           : fmt::format("{} failed with \"{}\"", what, ToString(result)));
  return result;
}

void Experiment::Apply(const Transaction& transaction) {
  Expect(CommitResult::Outcome::kApplied, "a valid transaction", transaction);
}

bool Experiment::Exists(const std::string& path) {
  return going() && ValueOf(tree_->Find(path)).has_value();
}

Node Experiment::Read(const std::string& path) {
  return going() ? ValueOf(tree_->ReadOne(path)) : Node();
}

Names Experiment::List(const std::string& path) {
  return going() ? ValueOf(tree_->ListOne(path)) : Names();
}

}  // namespace zkch
