#include "base/output_file.h"

#include <algorithm>
#include <filesystem>

#include "base/input_stream.h"
#include "base/status.h"

namespace zkch {
namespace {

// How a file starts, once it is unpacked. Empty if it cannot be read that far.
std::string StartOfFile(const std::string& path) {
  absl::StatusOr<InputStream> stream = InputStream::Open(path);
  return stream.ok() ? std::string(stream->Peek(48).value_or("")) : "";
}

std::string_view MarkOfOutput(OutputKind kind) {
  switch (kind) {
    case OutputKind::kDump:
      return "\"zkch_dump\"";
    case OutputKind::kPage:
      return "<!DOCTYPE html>";
    case OutputKind::kMetrics:
      break;
  }
  return "# HELP zkch_";
}

bool IsSameFile(const std::filesystem::path& a, const std::filesystem::path& b) {
  std::error_code error;
  return std::filesystem::equivalent(a, b, error);
}

// Data directories link to other disks, so their first two levels of entries count as inside.
bool IsInsideDirectory(const std::string& file, const std::string& directory) {
  namespace fs = std::filesystem;
  std::error_code error;
  std::vector<fs::path> places = {directory};
  fs::recursive_directory_iterator entry(directory,
                                         fs::directory_options::follow_directory_symlink |
                                             fs::directory_options::skip_permission_denied,
                                         error);
  for (; !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    places.push_back(entry->path());
    if (entry.depth() > 0) entry.disable_recursion_pending();
  }
  for (fs::path path = fs::canonical(file, error); !path.empty(); path = path.parent_path()) {
    if (std::ranges::any_of(places, std::bind_front(IsSameFile, path))) return true;
    if (!path.has_relative_path()) break;
  }
  return false;
}

}  // namespace

absl::Status CheckOutputFile(const std::string& path, OutputKind kind,
                             const std::vector<std::string>& inputs) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return absl::OkStatus();
  const auto refuse = [&](std::string_view what) {
    return BadInput("{} is {}, so it is not replaced; give another file", path, what);
  };
  // Another user's journal cannot be read, and can still be replaced.
  if (const absl::Status opened = File::OpenToRead(path).status(); !opened.ok()) {
    return Annotate(opened, "an output is not replaced unseen");
  }
  const std::string start = StartOfFile(path);
  const auto has = [&](std::string_view mark) { return start.find(mark) != std::string::npos; };
  const bool earlier_output = has(MarkOfOutput(kind));
  for (const std::string& input : inputs) {
    if (IsSameFile(path, input)) return refuse("an input of this command");
    if (!earlier_output && std::filesystem::is_directory(input, error) &&
        IsInsideDirectory(path, input)) {
      return refuse(fmt::format("part of {}, an input of this command", input));
    }
  }
  if (has("\"zkch_journal\"")) return refuse("a journal");
  if (has("\"zkch_plan\"")) return refuse("a plan");
  if (has(MarkOfOutput(OutputKind::kDump)) && !earlier_output) return refuse("a dump");
  return absl::OkStatus();
}

}  // namespace zkch
