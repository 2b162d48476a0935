#include "zkch/report/browse.h"

#include "base/json.h"
#include "base/status.h"
#include "keeper/patience.h"
#include "report/lines.h"
#include "zkch/keeper/path.h"
#include "zkch/keeper/walk.h"
#include "zkch/model/ddl_entry.h"
#include "zkch/model/duration.h"
#include "zkch/report/node.h"
#include "zkch/sql/secrets.h"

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

std::string SessionOf(const NodeStat& stat) {
  return fmt::format("{:#x}", static_cast<uint64_t>(stat.ephemeral_owner));
}

json::object StatJson(const Node& node) {
  const NodeStat& stat = node.stat;
  return {{"bytes", node.data.size()},
          {"children", stat.num_children},
          {"czxid", stat.czxid},
          {"mzxid", stat.mzxid},
          {"ctime_ms", stat.ctime_ms},
          {"mtime_ms", stat.mtime_ms},
          {"version", stat.version},
          {"cversion", stat.cversion},
          {"ephemeral_owner", SessionOf(stat)}};
}

// The widths are fixed, because later nodes are not known yet.
constexpr std::string_view kLongListing = "{:>8} {:>8} {:>8}  {:<23}  {:<18}  {}\n";

std::string ListingLine(const WalkedNode& item, const ListOptions& options) {
  const std::string name = Printable(options.recursive ? item.path : BaseName(item.path));
  if (!options.with_stats) return name + "\n";
  const NodeStat& stat = item.node.stat;
  return fmt::format(kLongListing, item.node.data.size(), stat.num_children, stat.version,
                     FormatUtc(absl::FromUnixMillis(stat.mtime_ms)),
                     stat.ephemeral() ? SessionOf(stat) : "-", name);
}

std::string ListingJson(const WalkedNode& item, const ListOptions& options) {
  json::object object{{"path", item.path}};
  if (options.with_stats) object["stat"] = StatJson(item.node);
  return std::string(Trim(JsonLine(object)));
}

}  // namespace

absl::StatusOr<std::string> ShowNode(TreeReader& tree, const std::string& path, Format format) try {
  ZKCH_ASSIGN_OR_RETURN(const Node node, tree.ReadOne(path));
  const DecodedNode decoded = DecodeNode(path, node.data, QueryOfTaskAbove(tree, path));
  const NodeStat& stat = node.stat;
  if (format == Format::kJson) {
    json::object object{{"schema", 1}, {"path", path}};
    ZKCH_ASSIGN_OR_RETURN(const json::object value, ParseJsonObject(NodeJson(decoded)));
    object.insert(value.begin(), value.end());
    object["stat"] = StatJson(node);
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
            stat.ephemeral() ? ", ephemeral in session " + SessionOf(stat) : "");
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

absl::StatusOr<std::string> DisplayValue(TreeReader& tree, const std::string& path) try {
  ZKCH_ASSIGN_OR_RETURN(const Node node, tree.ReadOne(path));
  std::string masked = MaskSecretsOf(QueryOfTaskAbove(tree, path), node.data);
  if (masked.ends_with('\n')) masked.pop_back();
  if (node.data.empty()) return "";
  Lines lines;
  for (const std::string_view line : Split(masked, '\n')) lines.Add(0, "{}", line);
  return lines.Take();
} catch (...) {
  return CaughtException();
}

absl::Status ListNodes(TreeReader& tree, const std::string& path, const ListOptions& options,
                       const std::function<absl::Status(std::string_view text)>& sink,
                       const Control& control) {
  return Interruptible(control, [&]() -> absl::Status {
    ZKCH_RETURN_IF_ERROR(tree.ReadOne(path).status());
    const bool as_json = options.format == Format::kJson;
    std::string out;
    if (as_json) {
      out = JsonLine({{"schema", 1}, {"path", path}});
      out.replace(out.rfind('}'), std::string::npos, ", \"nodes\": [");
    } else if (options.with_stats) {
      out =
          fmt::format(kLongListing, "BYTES", "CHILDREN", "VERSION", "LAST SET", "SESSION", "NAME");
    }
    uint64_t listed = 0;
    Names unreadable;
    WalkOptions walk{options.exclude};
    walk.on_unreadable = [&](const std::string& at, const absl::Status&) {
      unreadable.push_back(at);
    };
    walk.descend = [&](const WalkedNode& item) { return options.recursive || item.path == path; };
    const auto visit = [&](const std::vector<WalkedNode>& batch) {
      for (const WalkedNode& item : batch) {
        if (item.path == path) continue;
        if (as_json) out += listed == 0 ? "\n  " : ",\n  ";
        out += as_json ? ListingJson(item, options) : ListingLine(item, options);
        ++listed;
      }
      ZKCH_RETURN_IF_ERROR(sink(std::exchange(out, "")));
      return control.Checkpoint("listing", listed);
    };
    ZKCH_RETURN_IF_ERROR(Walk(tree, path, visit, walk));
    if (as_json) out += "\n], " + JsonLine({{"unreadable", JsonStrings(unreadable)}}).substr(1);
    ZKCH_RETURN_IF_ERROR(sink(out));
    if (unreadable.empty()) return absl::OkStatus();
    return absl::PermissionDeniedError("the listing is incomplete; no permission to read " +
                                       JoinSome(unreadable));
  });
}

}  // namespace zkch
