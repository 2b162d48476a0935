#include "zkch/report/browse.h"

#include "base/json.h"
#include "base/status.h"
#include "report/lines.h"
#include "zkch/keeper/path.h"
#include "zkch/model/ddl_entry.h"
#include "zkch/model/duration.h"
#include "zkch/report/node.h"

namespace zkch {
namespace {

// A host's error message may repeat a secret from the query of its task.
std::string QueryOfTaskAbove(TreeReader& tree, const std::string& path) {
  if (BaseName(ParentPath(path)) != "finished") return "";
  const absl::StatusOr<Node> task = tree.ReadOne(std::string(ParentPath(ParentPath(path))));
  if (!task.ok()) return "";
  const absl::StatusOr<DdlEntry> entry = ParseDdlEntry(task->data);
  return entry.ok() && !entry->query.empty() ? entry->query : task->data;
}

}  // namespace

absl::StatusOr<std::string> ShowNode(TreeReader& tree, const std::string& path, Format format) try {
  ZKCH_ASSIGN_OR_RETURN(const Node node, tree.ReadOne(path));
  const DecodedNode decoded = DecodeNode(path, node.data, QueryOfTaskAbove(tree, path));
  const NodeStat& stat = node.stat;
  const std::string owner = fmt::format("{:#x}", static_cast<uint64_t>(stat.ephemeral_owner));
  if (format == Format::kJson) {
    json::object object{{"schema", 1}, {"path", path}};
    ZKCH_ASSIGN_OR_RETURN(const json::object value, ParseJsonObject(NodeJson(decoded)));
    object.insert(value.begin(), value.end());
    object["stat"] = {
        {"bytes", node.data.size()}, {"children", stat.num_children}, {"czxid", stat.czxid},
        {"mzxid", stat.mzxid},       {"ctime_ms", stat.ctime_ms},     {"mtime_ms", stat.mtime_ms},
        {"version", stat.version},   {"cversion", stat.cversion},     {"ephemeral_owner", owner}};
    return PrettyJson(object);
  }
  const auto when = [&](int64_t time_ms) {
    const absl::Time time = absl::FromUnixMillis(time_ms);
    return fmt::format("{} ({} ago)", FormatUtc(time), FormatAge(tree.Now() - time));
  };
  Lines lines;
  lines.Add(0, "{}", path);
  lines.Add(0, "{}, {}, version {}{}", Count(node.data.size(), "byte"),
            Count(static_cast<uint64_t>(stat.num_children), "child", "children"), stat.version,
            stat.ephemeral() ? ", ephemeral in session " + owner : "");
  lines.Add(0, "Created {}{}", when(stat.ctime_ms),
            stat.version == 0 ? "" : ", last set " + when(stat.mtime_ms));
  lines.Break();
  return lines.Take() + NodeText(decoded);
} catch (...) {
  return CaughtException();
}

absl::StatusOr<std::string> ListNode(TreeReader& tree, const std::string& path, Format format) try {
  ZKCH_ASSIGN_OR_RETURN(const Names names, tree.ListOne(path));
  if (format == Format::kJson) {
    return PrettyJson({{"schema", 1}, {"path", path}, {"children", JsonStrings(names)}});
  }
  Lines lines;
  for (const std::string& name : names) lines.Add(0, "{}", name);
  return lines.Take();
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
