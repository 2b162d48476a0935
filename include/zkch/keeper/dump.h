// A tree in a file of JSON lines. The format is in docs/file-formats.md.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "zkch/keeper/control.h"
#include "zkch/keeper/memory_tree.h"

namespace zkch {

struct DumpOptions {
  std::string root = "/";
  std::vector<std::string> exclude;
  AclReading acls = AclReading::kSample;
};

struct DumpSummary {
  uint64_t nodes = 0;
  // Nodes whose content is missing. The dump marks them, and they stay unreadable in it.
  std::vector<std::string> unreadable;
  uint64_t acls_assumed = 0;
  // Nodes whose ACL the server withheld, in whole or in part.
  uint64_t acls_hidden = 0;
};

// Gets the dump piece by piece. An error ends the dump and is returned.
using DumpSink = std::function<absl::Status(std::string_view bytes)>;

// Streams the subtree, with secrets as they are. After a failure the output lacks its trailer.
// NotFound if the root does not exist.
absl::StatusOr<DumpSummary> WriteDump(TreeReader& tree, const DumpSink& sink,
                                      const DumpOptions& options = {}, const Control& control = {});

// The same, into a file of mode 0600, with gzip if `path` ends in .gz. A failure leaves what was
// at `path` before. InvalidArgument if that is a journal or a plan.
absl::StatusOr<DumpSummary> SaveDump(TreeReader& tree, const std::string& path,
                                     const DumpOptions& options = {}, const Control& control = {});

// Loads a whole dump, plain or gzip, into memory. InvalidArgument, with the place, if it is cut or
// corrupt.
absl::StatusOr<std::unique_ptr<MemoryTree>> LoadDump(const std::string& path,
                                                     const Control& control = {});

}  // namespace zkch
