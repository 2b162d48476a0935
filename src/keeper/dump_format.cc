#include "keeper/dump_format.h"

#include <algorithm>
#include <cstdlib>

#include "base/status.h"
#include "base/text.h"
#include "keeper/file_limits.h"
#include "keeper/node_json.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

absl::Status NoDumpHeader(std::string_view line) {
  if (line.starts_with("{\"zkch_dump\"")) {
    return BadInput("the header is not valid JSON on a line of its own");
  }
  return BadInput("this is not a zkch dump: it does not start with a zkch_dump header");
}

absl::StatusOr<SourceInfo> ParseDumpHeader(const json::object& header) {
  JsonFields fields(header);
  const int64_t version = fields.Int("zkch_dump");
  if (fields.status().ok() && version != 1) {
    return BadInput("the dump has format version {}, and this zkch reads version 1", version);
  }
  SourceInfo info;
  const std::string root = fields.String("root");
  info.captured = absl::FromUnixMillis(fields.Int("captured_ms"));
  if (fields.Has("chroot")) info.chroot = fields.String("chroot");
  if (fields.Has("excluded")) info.origin.excluded = fields.Strings("excluded");
  if (fields.Has("entries_behind"))
    info.origin.entries_behind = static_cast<uint64_t>(fields.Int("entries_behind"));
  if (fields.Has("missing_parents"))
    info.origin.missing_parents = fields.Strings("missing_parents");
  const std::string server = fields.Has("server") ? fields.String("server") : "";
  if (server == "zookeeper") info.origin.server = ServerKind::kZooKeeper;
  if (server == "keeper") info.origin.server = ServerKind::kKeeper;
  ZKCH_RETURN_IF_ERROR(fields.status());
  ZKCH_ASSIGN_OR_RETURN(info.origin.root, NormalizePath(root));
  ZKCH_RETURN_IF_ERROR(CheckTreeDepth(info.origin.root));
  return info;
}

absl::StatusOr<NodeAcl> ParseDumpAcl(const json::object& object) {
  using enum NodeAcl::State;
  const json::value* list = object.if_contains("acl");
  if (list == nullptr || !list->is_array()) return NodeAcl{{}, kNotRecorded};
  JsonFields fields(object);
  NodeAcl acl;
  for (const json::object* each : fields.Objects("acl")) {
    JsonFields entry(*each);
    ZKCH_ASSIGN_OR_RETURN(std::string id, ParseBytes(entry, "id"));
    acl.entries.push_back({entry.Int32("permissions"), entry.String("scheme"), std::move(id)});
    ZKCH_RETURN_IF_ERROR(entry.status());
  }
  if (fields.Has("acl_state")) {
    acl.state = fields.String("acl_state") == "assumed" ? kAssumed : kHidden;
  }
  ZKCH_RETURN_IF_ERROR(fields.status());
  return acl;
}

// Takes a dump's lines in order.
class DumpParser {
 public:
  explicit DumpParser(const DumpHandlers& handlers) : handlers_(handlers) {}

  absl::Status Add(std::string_view line) {
    absl::StatusOr<json::object> object = ParseJsonObject(line);
    if (!started() && (!object.ok() || !object->contains("zkch_dump"))) return NoDumpHeader(line);
    if (complete_) return BadInput("there is more after the trailer");
    ZKCH_RETURN_IF_ERROR(object.status());
    if (!started()) {
      ZKCH_ASSIGN_OR_RETURN(SourceInfo info, ParseDumpHeader(*object));
      root_ = info.origin.root;
      return handlers_.header(info);
    }
    if (object->contains("path") || object->contains("path_base64")) return AddNode(*object);
    JsonFields fields(*object);
    if (!fields.Has("nodes")) return BadInput("the line is neither a node nor the trailer");
    const int64_t stated = fields.Int("nodes");
    ZKCH_RETURN_IF_ERROR(fields.status());
    if (stated != nodes_) {
      return BadInput("the trailer counts {} nodes, but the file has {}", stated, nodes_);
    }
    complete_ = true;
    return absl::OkStatus();
  }

  bool started() const { return !root_.empty(); }
  bool complete() const { return complete_; }

 private:
  absl::Status AddNode(const json::object& object) {
    ZKCH_ASSIGN_OR_RETURN(WalkedNode walked, ParseNodeFields(object));
    ZKCH_RETURN_IF_ERROR(CheckTreeDepth(walked.path));
    if (!IsAtOrUnder(walked.path, root_)) {
      return BadInput("{} lies outside the dump's root {}", walked.path, root_);
    }
    DumpLine line{{std::move(walked.path), std::move(walked.node)}};
    ZKCH_ASSIGN_OR_RETURN(line.item.acl, ParseDumpAcl(object));
    JsonFields fields(object);
    line.item.unreadable = fields.Has("unreadable") && fields.Bool("unreadable");
    if (fields.Has("children")) line.children = fields.Int32("children");
    if (fields.Has("sequence")) line.item.node.stat.stored_sequence = fields.Int("sequence");
    ZKCH_RETURN_IF_ERROR(fields.status());
    ++nodes_;
    return handlers_.node(line);
  }

  const DumpHandlers& handlers_;
  std::string root_;
  int64_t nodes_ = 0;
  bool complete_ = false;
};

void AppendDumpAcl(std::string& out, const NodeAcl& acl) {
  if (acl.state == NodeAcl::State::kNotRecorded) return;
  out += ", \"acl\": [";
  for (const AclEntry& entry : acl.entries) {
    if (&entry != acl.entries.data()) out += ", ";
    out += "{\"permissions\": " + std::to_string(entry.permissions) + ", \"scheme\": ";
    AppendJsonString(out, entry.scheme);
    out += ", ";
    AppendBytes(out, "id", entry.id);
    out += '}';
  }
  out += ']';
  if (acl.state == NodeAcl::State::kAssumed) out += R"(, "acl_state": "assumed")";
  if (acl.state == NodeAcl::State::kHidden) out += R"(, "acl_state": "hidden")";
}

}  // namespace

std::string DumpHeaderLine(const SourceInfo& info) {
  const TreeOrigin& origin = info.origin;
  json::object header{
      {"zkch_dump", 1}, {"root", origin.root}, {"captured_ms", absl::ToUnixMillis(info.captured)}};
  if (!info.chroot.empty()) header["chroot"] = info.chroot;
  if (origin.server != ServerKind::kUnknown) {
    header["server"] = origin.server == ServerKind::kKeeper ? "keeper" : "zookeeper";
  }
  if (!origin.excluded.empty()) header["excluded"] = JsonStrings(origin.excluded);
  if (origin.entries_behind > 0)
    header["entries_behind"] = std::min<uint64_t>(origin.entries_behind, INT64_MAX);
  if (!origin.missing_parents.empty())
    header["missing_parents"] = JsonStrings(origin.missing_parents);
  return JsonLine(header);
}

void AppendDumpLine(std::string& out, const SourceNode& item) {
  out += '{';
  AppendNodeFields(out, item.path, item.node);
  if (const int32_t children = item.node.stat.num_children; children != 0) {
    out += ", \"children\": " + std::to_string(children);
  }
  if (item.node.stat.has_stored_sequence()) {
    out += ", \"sequence\": " + std::to_string(item.node.stat.stored_sequence);
  }
  AppendDumpAcl(out, item.acl);
  out += item.unreadable ? ", \"unreadable\": true}\n" : "}\n";
}

std::string DumpTrailerLine(uint64_t nodes) { return JsonLine({{"nodes", nodes}}); }

absl::Status ParseDump(InputStream& in, const DumpHandlers& handlers, std::string_view activity,
                       const Control& control) {
  LineReader lines(in.path(), std::bind_front(&InputStream::Read, &in), kMaxRecordBytes);
  DumpParser parser(handlers);
  while (true) {
    const absl::StatusOr<std::optional<std::string_view>> next = lines.Next();
    if (!next.ok()) return BadInput("{}", Message(next.status()));
    const std::optional<std::string_view>& line = *next;
    if (!line) break;
    if (lines.number() % 4096 == 0) {
      ZKCH_RETURN_IF_ERROR(control.Checkpoint(activity, lines.number()));
    }
    if (Trim(*line).empty()) continue;
    if (const absl::Status status = parser.Add(*line); !status.ok()) {
      const bool cut = !lines.terminated() && parser.started() && !ParseJsonObject(*line).ok();
      return lines.Problem(cut ? "the dump is cut short in this line" : Message(status));
    }
  }
  if (!parser.started()) return lines.Problem("the file is empty");
  if (!parser.complete()) return lines.Problem("the dump is cut short: no trailer follows");
  return absl::OkStatus();
}

int32_t SettledChildVersion(int32_t cversion, int32_t counted, int32_t present) {
  return static_cast<int32_t>(cversion + std::abs(int64_t{counted} - present));
}

}  // namespace zkch
