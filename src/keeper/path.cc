#include "zkch/keeper/path.h"

#include "base/status.h"

namespace zkch {

std::string ChildPath(std::string_view parent, std::string_view name) {
  std::string path;
  path.reserve(parent.size() + 1 + name.size());
  if (parent != "/") path = parent;
  path += '/';
  path += name;
  return path;
}

std::string_view ParentPath(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == 0 || slash == std::string_view::npos ? "/" : path.substr(0, slash);
}

std::string_view BaseName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool IsAtOrUnder(std::string_view path, std::string_view ancestor) {
  if (ancestor == "/") return true;
  return path.starts_with(ancestor) &&
         (path.size() == ancestor.size() || path[ancestor.size()] == '/');
}

absl::Status ValidatePath(std::string_view path) try {
  if (!path.starts_with('/')) return BadInput("path '{}' does not start with /", path);
  if (path == "/") return absl::OkStatus();
  if (path.find('\0') != std::string_view::npos) return BadInput("path '{}' holds a NUL", path);
  for (size_t start = 1; start <= path.size();) {
    const size_t end = std::min(path.find('/', start), path.size());
    const std::string_view name = path.substr(start, end - start);
    if (name.empty()) return BadInput("path '{}' has an empty component", path);
    if (name == "." || name == "..") return BadInput("path '{}' has a '{}' component", path, name);
    start = end + 1;
  }
  return absl::OkStatus();
} catch (...) {
  return CaughtException();
}

absl::StatusOr<std::string> NormalizePath(std::string_view path) try {
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  ZKCH_RETURN_IF_ERROR(ValidatePath(path));
  return std::string(path);
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
