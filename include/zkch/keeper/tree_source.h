// A tree as a stream of nodes, for copying and comparing it without holding it in memory.
#pragma once

#include <functional>
#include <memory>

#include "zkch/keeper/offline.h"
#include "zkch/keeper/origin.h"

namespace zkch {

struct SourceNode {
  std::string path;
  Node node;
  NodeAcl acl;
  // Its value, Stat, ACL and children are all unknown.
  bool unreadable = false;
};

struct SourceInfo {
  TreeOrigin origin;
  std::string chroot;
  absl::Time captured;
};

// Not thread-safe.
class TreeSource {
 public:
  // May move from the node. An error ends the pass and is returned by it.
  using Visitor = std::function<absl::Status(SourceNode& item)>;

  virtual ~TreeSource() = default;

  virtual const SourceInfo& info() const = 0;

  // One pass over all that is at or under `roots`, or over everything if there are none. Parents
  // come before their children, but a subtree need not come in one piece. The nodes above
  // info().origin.root do not come. From a file, every pass gives the same nodes in the same
  // order, each once; a server's node that can be read but not listed comes again as unreadable.
  virtual absl::Status ForEach(const Names& roots, const Visitor& visit,
                               const Control& control = {}) = 0;

  // The tree behind it, for reading single nodes. Null for a dump.
  virtual TreeWriter* tree() { return nullptr; }
};

// Opens whatever LoadOffline does, and fails as that does. A dump is checked in a first pass and
// then streamed, with about 20 bytes of memory for each node. One from a pipe or from "-", which
// is standard input, is kept in a nameless file in $TMPDIR. ZooKeeper's files are loaded whole.
absl::StatusOr<std::unique_ptr<TreeSource>> OpenTreeSource(const std::string& path,
                                                           const OfflineOptions& options = {},
                                                           const Control& control = {});

struct TreeSourceOptions {
  std::string root = "/";
  std::vector<std::string> exclude;
  AclReading acls = AclReading::kSample;  // A MemoryTree gives all of them unless this is kNone.
};

// The same view of a server or a tree in memory, which must outlive it. Each pass reads it anew.
absl::StatusOr<std::unique_ptr<TreeSource>> ViewAsSource(TreeReader& tree,
                                                         const TreeSourceOptions& options = {});

}  // namespace zkch
