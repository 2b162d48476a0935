#include "base/file.h"
#include "base/status.h"
#include "base/text.h"
#include "zkch/keeper/connection.h"

namespace zkch {

absl::StatusOr<std::string> ReadIdentityFile(const std::string& path) try {
  // The path is not echoed if it may be the identity itself, given by mistake.
  if (path.find(':') != std::string::npos && !File::OpenToRead(path).ok()) {
    return BadInput("cannot read that file; give the name of a file that holds USER:PASSWORD");
  }
  ZKCH_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path, 64 << 10));
  const std::string_view identity = Trim(text);
  if (identity.find(':') == std::string::npos || identity.find('\n') != std::string::npos) {
    return BadInput("{} does not hold one line of the form USER:PASSWORD", path);
  }
  return std::string(identity);
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
