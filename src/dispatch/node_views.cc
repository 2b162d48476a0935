// The views of nodes as they are.
#include "base/status.h"
#include "dispatch/view_call.h"
#include "keeper/node_json.h"
#include "zkch/keeper/path.h"
#include "zkch/report/browse.h"
#include "zkch/report/usage.h"
#include "zkch/view/table.h"

namespace zkch {
namespace {

absl::StatusOr<std::string> NodeOfView(const ViewCall& call) {
  const ViewRequest& request = call.request;
  if (request.path.empty()) return BadInput("{} needs a path", request.name);
  if (!IsTableName(request.path)) return NormalizePath(request.path);
  ZKCH_ASSIGN_OR_RETURN(const Cluster cluster, call.client().Scan(request.scan, call.control));
  ZKCH_ASSIGN_OR_RETURN(const Names paths, ResolveTablePaths(cluster, request.path, Matches::kOne));
  return paths.front();
}

}  // namespace

Viewed RunShowView(ViewCall& call) {
  ZKCH_ASSIGN_OR_RETURN(const std::string path, NodeOfView(call));
  ZKCH_ASSIGN_OR_RETURN(const std::string text,
                        ShowNode(call.client().tree(), path, call.request.format));
  return call.Finish(text);
}

Viewed RunGetView(ViewCall& call) {
  ZKCH_ASSIGN_OR_RETURN(const std::string path, NodeOfView(call));
  TreeReader& tree = call.client().tree();
  if (!call.request.raw) {
    ZKCH_ASSIGN_OR_RETURN(const std::string text, DisplayValue(tree, path));
    return call.FinishAsText(text);
  }
  ZKCH_ASSIGN_OR_RETURN(const Node node, tree.ReadOne(path));
  if (!call.json()) return call.Finish(node.data);
  std::string object = R"({"schema":1,)";
  AppendNodeFields(object, path, node);
  return call.Finish(object + "}\n");
}

Viewed RunLsView(ViewCall& call) {
  const ViewRequest& request = call.request;
  ZKCH_ASSIGN_OR_RETURN(const std::string path, NodeOfView(call));
  TreeReader& tree = call.client().tree();
  if (!request.with_stats && !request.recursive) {
    ZKCH_ASSIGN_OR_RETURN(const std::string text, ListNode(tree, path, request.format));
    return call.Finish(text);
  }
  const ListOptions listing{request.with_stats, request.recursive, request.scan.exclude,
                            request.format};
  // A progress line would be drawn through the listing.
  const Control quiet{call.control.deadline, call.control.cancelled};
  ZKCH_RETURN_IF_ERROR(ListNodes(tree, path, listing, call.sink, quiet));
  return ViewResult{};
}

Viewed RunDuView(ViewCall& call) {
  const ViewRequest& request = call.request;
  ScanOptions scope = request.scan;
  if (!request.path.empty()) {
    ZKCH_ASSIGN_OR_RETURN(scope.root, NodeOfView(call));
  }
  ZKCH_ASSIGN_OR_RETURN(const Usage usage, MeasureUsage(call.client().tree(), scope,
                                                        request.top.value_or(10), call.control));
  return call.Finish(RenderUsage(usage, request.format), {StatusOfGaps(usage.gaps)});
}

}  // namespace zkch
