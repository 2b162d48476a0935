#include "zkch/repair/plan.h"

#include <filesystem>

#include "base/file.h"
#include "base/status.h"
#include "repair/plan_json.h"

namespace zkch {
namespace {

constexpr size_t kMaxPlanBytes = size_t{1} << 30;

// A slip of the hand must not cost a journal or a dump.
absl::Status CheckReplaceable(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return absl::OkStatus();
  ZKCH_ASSIGN_OR_RETURN(File file, File::OpenToRead(path));
  std::string start(24, '\0');
  ZKCH_ASSIGN_OR_RETURN(const size_t size, file.Read(start.data(), start.size()));
  if (size == 0 || start.find("\"zkch_plan\"") != std::string::npos) return absl::OkStatus();
  return BadInput("{} exists and is not a plan, so it is not replaced", path);
}

}  // namespace

absl::Status Plan::status() const try {
  if (!blockers.empty()) {
    return Error(absl::StatusCode::kUnavailable, "{}: {}", blockers[0].path, blockers[0].reason);
  }
  if (refusals.empty()) return absl::OkStatus();
  return Error(absl::StatusCode::kFailedPrecondition, "{}: {}", refusals[0].path,
               refusals[0].reason);
} catch (...) {
  return CaughtException();
}

std::string PlanToJson(const Plan& plan) { return PrettyJson(EncodePlan(plan)); }

absl::StatusOr<Plan> PlanFromJson(std::string_view text) try {
  ZKCH_ASSIGN_OR_RETURN(text, WithoutByteOrderMark(text));
  const absl::StatusOr<json::object> object = ParseJsonObject(text);
  if (!object.ok()) return Annotate(object.status(), "this is not a whole zkch plan");
  return DecodePlan(*object);
} catch (...) {
  return CaughtException();
}

absl::Status SavePlan(const Plan& plan, const std::string& path) try {
  ZKCH_RETURN_IF_ERROR(CheckReplaceable(path));
  return ReplaceFile(path, 0600, [&](File& file) { return file.Write(PlanToJson(plan)); });
} catch (...) {
  return CaughtException();
}

absl::StatusOr<Plan> LoadPlan(const std::string& path) try {
  ZKCH_ASSIGN_OR_RETURN(const std::string text, ReadWholeFile(path, kMaxPlanBytes));
  absl::StatusOr<Plan> plan = PlanFromJson(text);
  if (!plan.ok()) return Annotate(plan.status(), path);
  return plan;
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
