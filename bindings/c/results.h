// Turns the library's results into those of the C API.
#pragma once

#include "zkch/c.h"
#include "zkch/views.h"

struct zkch_result {
  int code = ZKCH_INCOMPLETE;
  std::string status;
  std::string message;
  std::string json;  // Empty if memory ran out.
  std::string text;
};

namespace zkch::bindings {

zkch_result ResultOf(const absl::Status& error);
zkch_result ResultOfOpening(const Names& notes);
zkch_result ResultOf(const Cluster& cluster);
zkch_result ResultOf(const Report& report, bool has_findings);
// `output` is empty if it went to a sink.
zkch_result ResultOf(const ViewResult& view, Format format, std::string output);
zkch_result ResultOf(const Plan& plan);
zkch_result ResultOf(const Plan& plan, const Outcome& outcome, bool undoing);

}  // namespace zkch::bindings
