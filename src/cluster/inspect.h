// Reads whole subtrees, and checks that every node fits its place.
#pragma once

#include "cluster/fetcher.h"
#include "cluster/layout.h"

namespace zkch {

struct Subtree {
  const Place* layout = nullptr;
  bool with_replicas = true;  // Otherwise the children of `replicas` are not read.
};
using Subtrees = std::map<std::string, Subtree, std::less<>>;
using Inspections = std::map<std::string, Inspection, std::less<>>;

// In bounded memory, and no further than a subtree's first foreign node. What cannot be read
// becomes a gap of the fetcher's, and counts as a misfit.
absl::StatusOr<Inspections> Inspect(Fetcher& fetcher, const Subtrees& subtrees);

// Why the node must stay, if it must. `place` is what FindPlace gave.
std::optional<Misfit> FindMisfit(const Place* place, const std::string& path, const Node& node);

// Whether a journal can record the path, and a client can send it.
bool CanBeWritten(std::string_view path);

}  // namespace zkch
