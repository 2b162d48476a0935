#pragma once

#include <map>

#include "base/status.h"
#include "support/testing.h"
#include "zkch/keeper/offline.h"
#include "zkch/keeper/walk.h"

namespace zkch::test {

// Each node's value and whole stat, as text so that a mismatch is readable.
using Picture = std::map<std::string, std::string>;

inline Picture PictureOf(TreeReader& tree) {
  Picture picture;
  Must(Walk(tree, "/", [&](std::vector<WalkedNode>& batch) {
    for (const auto& [path, node] : batch) {
      const NodeStat& s = node.stat;
      picture[path] =
          fmt::format("{} zxids {} {} {} times {} {} owner {} versions {} {} {} of {}", node.data,
                      s.czxid, s.mzxid, s.pzxid, s.ctime_ms, s.mtime_ms, s.ephemeral_owner,
                      s.version, s.cversion, s.aversion, s.num_children);
    }
    return absl::OkStatus();
  }));
  return picture;
}

inline std::vector<std::string> Differences(Picture expected, const Picture& actual) {
  std::vector<std::string> lines;
  for (const auto& [path, text] : actual) {
    const auto wanted = expected.extract(path);
    if (!wanted.empty() && wanted.mapped() == text) continue;
    lines.push_back(
        fmt::format("{}: {}, expected {}", path, text, wanted.empty() ? "none" : wanted.mapped()));
  }
  for (const auto& entry : expected) lines.push_back(entry.first + " is missing");
  return lines;
}

// Keeps the notes of the latest load.
struct Loader {
  std::string notes;

  absl::StatusOr<std::unique_ptr<MemoryTree>> operator()(const std::string& path,
                                                         OfflineOptions options = {}) {
    notes.clear();
    options.on_note = [this](const std::string& note) { notes += note + "\n"; };
    return LoadOffline(path, options, {});
  }
};

inline auto Refused(const std::string& text) {
  return FailsWith(absl::StatusCode::kInvalidArgument, text);
}

}  // namespace zkch::test
