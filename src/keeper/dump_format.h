// The lines of a dump, written and parsed. docs/file-formats.md describes them.
#pragma once

#include <optional>

#include "base/input_stream.h"
#include "zkch/keeper/tree_source.h"

namespace zkch {

std::string DumpHeaderLine(const SourceInfo& info);
void AppendDumpLine(std::string& out, const SourceNode& item);
std::string DumpTrailerLine(uint64_t nodes);

struct DumpLine {
  SourceNode item;
  // What the node's Stat counted. Older dumps do not say.
  std::optional<int32_t> children;
};

struct DumpHandlers {
  std::function<absl::Status(SourceInfo& info)> header;
  std::function<absl::Status(DumpLine& line)> node;
};

// Reads a dump to its end. InvalidArgument, with the line, if it is cut or corrupt, or if a
// handler fails.
absl::Status ParseDump(InputStream& in, const DumpHandlers& handlers, std::string_view activity,
                       const Control& control);

// Children come and go between the reading of a Stat and of the list, and a dump may leave some
// out. This is the cversion after those changes, with which the sequence counter stays right.
int32_t SettledChildVersion(int32_t cversion, int32_t counted, int32_t present);

}  // namespace zkch
