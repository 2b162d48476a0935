// One reading of the tree for one request. It reads all that the guards ask for.
#pragma once

#include <memory>

#include "repair/guards.h"

namespace zkch {

class Planning {
 public:
  // Scans. `tree` and `control` must outlive the result.
  static absl::StatusOr<std::unique_ptr<Planning>> Begin(TreeReader& tree, const Request& request,
                                                         const Control& control);

  // What the request means now.
  absl::StatusOr<Targets> Select(Plan& plan);

  // Runs every guard, and adds the actions to `plan` in the order in which they run.
  absl::Status Guard(const Targets& targets, Plan& plan);

  const Cluster& cluster() const { return cluster_; }
  Plan EmptyPlan() const;
  GuardContext ContextFor(const Targets& targets, Plan& plan) const {
    return {ownership_, cluster_, plain_, targets, plan};
  }

 private:
  Planning(TreeReader& tree, Request request, const Control& control, Cluster cluster);

  absl::Status LoadNodes(const Names& paths);
  absl::Status LoadForGuards(const GuardContext& context);
  void AddNotes(Plan& plan) const;
  void AddMissingAnswers(Plan& plan) const;

  TreeReader& tree_;
  const Request request_;
  const Control& control_;
  Cluster cluster_;
  PlainNodes plain_;
  const CheckOptions options_;  // With the evidence that the request itself gives.
  const Ownership ownership_;
};

// InvalidArgument if the request's parts do not fit together. Normalises its paths.
absl::StatusOr<Request> CheckRequest(Request request);

}  // namespace zkch
