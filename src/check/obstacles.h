// What keeps something from being removed, whatever the evidence and the waivers. Verdicts and
// guards both ask here, so what is called an orphan is what `clean` takes.
#pragma once

#include "check/refusals.h"

namespace zkch {

// For a replica, a task or a single node. Knows of its contents only once they are inspected.
std::optional<Refusal> FindObstacle(const Cluster& cluster, const std::string& path);

// For a table or a database, apart from its replicas.
std::optional<Refusal> FindOwnerObstacle(const Cluster& cluster, const std::string& path,
                                         const std::vector<std::string>& foreign_children);

std::optional<Refusal> FindEmptyNodeObstacle(const Cluster& cluster, const std::string& path,
                                             const Node& node);

// Why `misfit` keeps the subtree at `root` in place.
Refusal ExplainMisfit(const Misfit& misfit, std::string_view root);

// The recognised tree that `path` is, or is part of.
std::optional<std::string_view> EnclosingTree(const Cluster& cluster, std::string_view path);

}  // namespace zkch
