// Which part of a source is restored, and whether that may be done. Pure.
#pragma once

#include "restore/survey.h"
#include "zkch/check/finding.h"

namespace zkch {

class RestoreSelection {
 public:
  // All that is at or under `paths`, or everything if there are none, but nothing at or under
  // `exclude`. A table brings its zero-copy locks. InvalidArgument if a path would split a tree.
  static absl::StatusOr<RestoreSelection> Make(const Survey& survey, Names paths, Names exclude);

  // Whether the node was asked for.
  bool Includes(std::string_view path) const;
  // Whether it lies above one that was, and so must exist.
  bool IsAbove(std::string_view path) const { return above_.contains(path); }
  // Whether a copy has this node.
  bool Takes(std::string_view path, const Node& node) const {
    return !StaysOutOfCopy(path, node) && (Includes(path) || IsAbove(path));
  }

  // The included tables that share each directory of locks.
  const std::map<std::string, Names, std::less<>>& lock_owners() const { return lock_owners_; }

 private:
  using Roots = std::set<std::string, std::less<>>;

  Roots roots_;
  Roots above_;
  Roots exclude_;
  std::map<std::string, Names, std::less<>> lock_owners_;
};

// A risk that a waiver can lift.
struct SourceRisk {
  std::string path;
  std::string reason;
};

struct SourceJudgement {
  std::vector<Refusal> refusals;
  std::vector<SourceRisk> stale;          // Need `stale-dump`.
  std::vector<SourceRisk> without_locks;  // Need `zero-copy`.
  Names notes;                            // For every plan.
};

SourceJudgement JudgeSource(const Survey& survey, const RestoreSelection& selection);

}  // namespace zkch
