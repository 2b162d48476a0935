#include "zkch/repair/plan.h"

#include <filesystem>

#include "base/file.h"
#include "base/status.h"
#include "repair/plan_json.h"

namespace zkch {
namespace {

constexpr size_t kMaxPlanBytes = size_t{1} << 30;
constexpr std::string_view kNotAPlan = "this is not a whole zkch plan";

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

// Parses as it reads, so that another kind of file is refused at its first bytes.
absl::StatusOr<json::object> ReadPlanObject(const std::string& path) {
  ZKCH_ASSIGN_OR_RETURN(File file, File::OpenToRead(path));
  ZKCH_ASSIGN_OR_RETURN(const LineReader::Source source,
                        ReadAtMost(std::move(file), kMaxPlanBytes));
  json::stream_parser parser;
  boost::system::error_code error;
  std::string buffer(size_t{64} << 10, '\0');
  for (bool first = true; !error; first = false) {
    ZKCH_ASSIGN_OR_RETURN(const size_t size, source(buffer.data(), buffer.size()));
    if (size == 0) break;
    absl::StatusOr<std::string_view> text = std::string_view(buffer.data(), size);
    if (first) text = WithoutByteOrderMark(*text);
    if (!text.ok()) return Annotate(text.status(), path);
    parser.write(text->data(), text->size(), error);
  }
  if (!error) parser.finish(error);
  if (error) return BadInput("{}: {}: not valid JSON ({})", path, kNotAPlan, error.message());
  json::value value = parser.release();
  if (!value.is_object()) return BadInput("{}: {}: not a JSON object", path, kNotAPlan);
  return std::move(value.get_object());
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
  if (!object.ok()) return Annotate(object.status(), kNotAPlan);
  return DecodePlan(*object);
} catch (...) {
  return CaughtException();
}

absl::Status SavePlan(const Plan& plan, const std::string& path) try {
  ZKCH_RETURN_IF_ERROR(CheckReplaceable(path));
  const std::string text = PlanToJson(plan);
  if (text.size() > kMaxPlanBytes) {
    return BadInput("the plan is larger than the limit of {} bytes; give paths to narrow it",
                    kMaxPlanBytes);
  }
  return ReplaceFile(path, 0600, [&](File& file) { return file.Write(text); });
} catch (...) {
  return CaughtException();
}

absl::StatusOr<Plan> LoadPlan(const std::string& path) try {
  ZKCH_ASSIGN_OR_RETURN(const json::object object, ReadPlanObject(path));
  absl::StatusOr<Plan> plan = DecodePlan(object);
  if (!plan.ok()) return Annotate(plan.status(), path);
  return plan;
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
