// One reading of the tree for one request. The guards get all that they need from it.
#pragma once

#include <memory>

#include "repair/targets.h"

namespace zkch {

class Survey {
 public:
  // `tree` and `control` must outlive the result.
  static absl::StatusOr<std::unique_ptr<Survey>> Take(TreeReader& tree, const Request& request,
                                                      const Control& control);

  // What the request means now.
  absl::StatusOr<Targets> Select(Plan& plan);

  // Runs every guard, and adds the actions to `plan` in the order in which they run.
  absl::Status Guard(const Targets& targets, Plan& plan);

  const Cluster& cluster() const { return cluster_; }
  Plan EmptyPlan() const;

 private:
  Survey(TreeReader& tree, Request request, const Control& control, Cluster cluster);

  TreeReader& tree_;
  const Request request_;
  const Control& control_;
  Cluster cluster_;
  const CheckOptions options_;  // With the evidence that the request itself gives.
  const Judge judge_;
};

// InvalidArgument if the request's parts do not fit together. Normalises its paths.
absl::StatusOr<Request> CheckRequest(Request request);

}  // namespace zkch
