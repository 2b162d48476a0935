#include "keeper/dump_reader.h"

#include "base/status.h"
#include "base/text.h"
#include "keeper/errors.h"
#include "keeper/file_limits.h"
#include "keeper/node_json.h"

namespace zkch {
namespace {

absl::Status NoDumpHeader(std::string_view line) {
  if (line.starts_with("{\"zkch_dump\"")) {
    return BadInput("the header is not valid JSON on a line of its own");
  }
  return BadInput("this is not a zkch dump: it does not start with a zkch_dump header");
}

// Takes a dump's lines in order.
class DumpLoader {
 public:
  absl::Status Add(std::string_view line) {
    absl::StatusOr<json::object> object = ParseJsonObject(line);
    if (root_.empty() && (!object.ok() || !object->contains("zkch_dump"))) {
      return NoDumpHeader(line);
    }
    if (complete_) return BadInput("there is more after the trailer");
    ZKCH_RETURN_IF_ERROR(object.status());
    if (root_.empty()) return AddHeader(*object);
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
  std::unique_ptr<MemoryTree> Take() { return std::move(tree_); }

 private:
  absl::Status AddHeader(const json::object& header) {
    JsonFields fields(header);
    const int64_t version = fields.Int("zkch_dump");
    if (fields.status().ok() && version != 1) {
      return BadInput("the dump has format version {}, and this zkch reads version 1", version);
    }
    const std::string root = fields.String("root");
    tree_->SetNow(absl::FromUnixMillis(fields.Int("captured_ms")));
    if (fields.Has("chroot")) tree_->SetChroot(fields.String("chroot"));
    ZKCH_RETURN_IF_ERROR(fields.status());
    ZKCH_ASSIGN_OR_RETURN(root_, NormalizePath(root));
    ZKCH_RETURN_IF_ERROR(CheckTreeDepth(root_));
    for (size_t end = root_.find('/', 1); end != std::string::npos;
         end = root_.find('/', end + 1)) {
      ZKCH_RETURN_IF_ERROR(tree_->Insert(root_.substr(0, end), {}));
    }
    return absl::OkStatus();
  }

  absl::Status AddNode(const json::object& object) {
    ZKCH_ASSIGN_OR_RETURN(WalkedNode item, ParseNodeFields(object));
    ZKCH_RETURN_IF_ERROR(CheckTreeDepth(item.path));
    if (!IsAtOrUnder(item.path, root_)) {
      return BadInput("{} lies outside the dump's root {}", item.path, root_);
    }
    JsonFields fields(object);
    const bool unreadable = fields.Has("unreadable") && fields.Bool("unreadable");
    ZKCH_RETURN_IF_ERROR(fields.status());
    ++nodes_;
    const absl::Status inserted = tree_->Insert(item.path, std::move(item.node));
    if (!unreadable) return inserted;
    // A node that could be read but not listed comes twice.
    tree_->SetUnreadable(item.path, Annotate(NoPermission(item.path), "when the dump was made"));
    return absl::IsAlreadyExists(inserted) ? absl::OkStatus() : inserted;
  }

  std::unique_ptr<MemoryTree> tree_ = std::make_unique<MemoryTree>();
  std::string root_;
  int64_t nodes_ = 0;
  bool complete_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<MemoryTree>> ReadDump(InputStream& in, const Control& control) {
  LineReader lines(in.path(), std::bind_front(&InputStream::Read, &in), kMaxRecordBytes);
  DumpLoader loader;
  while (true) {
    const absl::StatusOr<std::optional<std::string_view>> next = lines.Next();
    if (!next.ok()) return BadInput("{}", Message(next.status()));
    const std::optional<std::string_view>& line = *next;
    if (!line) break;
    if (lines.number() % 4096 == 0) {
      ZKCH_RETURN_IF_ERROR(control.Checkpoint("loading", lines.number()));
    }
    if (Trim(*line).empty()) continue;
    if (const absl::Status status = loader.Add(*line); !status.ok()) {
      const bool cut = !lines.terminated() && loader.started() && !ParseJsonObject(*line).ok();
      return lines.Problem(cut ? "the dump is cut short in this line" : Message(status));
    }
  }
  if (!loader.started()) return lines.Problem("the file is empty");
  if (!loader.complete()) return lines.Problem("the dump is cut short: no trailer follows");
  return loader.Take();
}

absl::StatusOr<std::unique_ptr<MemoryTree>> LoadDump(const std::string& path,
                                                     const Control& control) try {
  ZKCH_ASSIGN_OR_RETURN(InputStream in, InputStream::Open(path));
  return ReadDump(in, control);
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
