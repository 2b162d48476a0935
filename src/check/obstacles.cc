#include "check/obstacles.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "cluster/inspect.h"
#include "zkch/keeper/path.h"

namespace zkch {

Refusal ExplainMisfit(const Misfit& misfit, std::string_view root) {
  const auto explain = [&](std::string_view code, std::string_view why) {
    return MakeRefusal(code, misfit.path,
                       misfit.path == root
                           ? fmt::format("{} is not removed: it {}.", root, why)
                           : fmt::format("{} is not removed: it holds {}, which {}.", root,
                                         misfit.path.substr(root.size() + 1), why));
  };
  switch (misfit.kind) {
    case Misfit::Kind::kForeign:
      return explain(refusal::kForeignNode,
                     "is not what ClickHouse puts there, and may be another table or another "
                     "program's data. If nothing needs it, zkch rm removes it");
    case Misfit::Kind::kEphemeral:
      return explain(refusal::kEphemeralNode,
                     "is ephemeral, so a live session owns it. No waiver covers that");
    case Misfit::Kind::kUnwritable:
      return explain(refusal::kUnwritableName,
                     "has a name with control characters, or that is not UTF-8");
    case Misfit::Kind::kUnreadable:
      break;
  }
  return explain(refusal::kUnreadable, "could not be read or understood");
}

std::optional<Refusal> FindObstacle(const Cluster& cluster, const std::string& path) {
  if (!CanBeWritten(path)) return ExplainMisfit({path, Misfit::Kind::kUnwritable}, path);
  for (const std::string& excluded : cluster.excluded) {
    if (!IsAtOrUnder(path, excluded) && !IsAtOrUnder(excluded, path)) continue;
    return MakeRefusal(refusal::kExcluded, path,
                       FormatMessage("{} overlaps --exclude {}.", path, excluded));
  }
  const auto found = cluster.inspections.find(path);
  if (found == cluster.inspections.end() || !found->second.misfit) return std::nullopt;
  return ExplainMisfit(*found->second.misfit, path);
}

std::optional<Refusal> FindOwnerObstacle(const Cluster& cluster, const std::string& path,
                                         const std::vector<std::string>& foreign_children) {
  if (std::optional<Refusal> obstacle = FindObstacle(cluster, path)) return obstacle;
  if (foreign_children.empty()) return std::nullopt;
  return ExplainMisfit({ChildPath(path, foreign_children.front())}, path);
}

std::optional<std::string_view> EnclosingTree(const Cluster& cluster, std::string_view path) {
  for (std::string_view above = path;; above = ParentPath(above)) {
    if (cluster.FindTable(above) != nullptr || cluster.FindDatabase(above) != nullptr ||
        cluster.FindQueue(above) != nullptr || BaseName(above).starts_with("zero_copy_") ||
        std::ranges::binary_search(cluster.other_residents, above) ||
        std::ranges::count(cluster.registrations, above, &HostRegistration::path) > 0 ||
        std::ranges::count(cluster.stray_replicas, above, &Replica::path) > 0) {
      return above;
    }
    if (above == "/") return std::nullopt;
  }
}

std::optional<Refusal> FindEmptyNodeObstacle(const Cluster& cluster, const std::string& path,
                                             const Node& node) {
  const auto refuse = [&](std::string_view code, std::string_view why) {
    return MakeRefusal(code, path, fmt::format("{} is not removed: {}.", path, why));
  };
  if (path == "/" || node.stat.num_children > 0)
    return refuse(refusal::kNotEmpty, "it has children");
  if (IsAtOrUnder(path, "/zookeeper") || IsAtOrUnder(path, "/keeper")) {
    return refuse(refusal::kProtectedNode, "it is Keeper's own");
  }
  if (node.stat.ephemeral()) return ExplainMisfit({path, Misfit::Kind::kEphemeral}, path);
  if (!node.data.empty()) return refuse(refusal::kNotEmpty, "it is not a table, and holds a value");
  // ClickHouse's session nodes are empty too, and are set at each connection.
  if (node.stat.version != 0) {
    return refuse(refusal::kNotEmpty, "it is not a table, and something has been writing to it");
  }
  if (const std::optional<std::string_view> tree = EnclosingTree(cluster, path)) {
    return refuse(refusal::kNotRecognised, fmt::format("it is not a table, but part of {}", *tree));
  }
  return FindObstacle(cluster, path);
}

}  // namespace zkch
