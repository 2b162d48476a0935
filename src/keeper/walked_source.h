#pragma once

#include "zkch/keeper/tree_source.h"

namespace zkch {

// A source that owns its tree.
absl::StatusOr<std::unique_ptr<TreeSource>> SourceFromTree(std::unique_ptr<MemoryTree> tree);

// The same control, with progress reported as `activity`, which must outlive it.
Control WithActivity(Control control, std::string_view activity);

// The parts of `roots` that are at or under `within`, none of them under another. No roots stand
// for everything.
Names NarrowRoots(const Names& roots, const std::string& within);

}  // namespace zkch
