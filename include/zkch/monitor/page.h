// The page for an incident channel.
#pragma once

#include "zkch/lifecycle.h"

namespace zkch {

struct Page {
  std::string html;
  // Why a part of it is missing, which the page says too. FailedPrecondition: the tree contradicts
  // the evidence.
  absl::Status status;
};

// Diagnoses the cluster, and reads every node once to see what fills the tree. Fails as
// Client::Diagnose does. With `lifecycle` the page has retention advice, and fails as
// AdviseLifecycle does too.
absl::StatusOr<Page> MakePage(const Client& client, const CheckOptions& check = {},
                              const ScanOptions& scan = {}, const Control& control = {},
                              const std::optional<LifecycleOptions>& lifecycle = {});

// Replaces the file atomically, with mode 0600. A failure leaves what was there.
// InvalidArgument if that is a journal, a plan or a dump.
absl::Status WritePage(const std::string& path, const Page& page);

}  // namespace zkch
