#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "keeper/file_limits.h"
#include "keeper/node_json.h"
#include "repair/journal.h"
#include "repair/plan_json.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

// A crash can leave other bytes than were written, but only at the end.
constexpr size_t kMaxStrayJournalLines = 10'000;
constexpr std::string_view kNotAJournal = "this is not a zkch journal";

// The first line may be very long, so its start is checked while it is read.
LineReader::Source RequiringJournalStart(LineReader::Source source, const std::string& path) {
  return [source = std::move(source), path, start = std::string()](
             char* buffer, size_t size) mutable -> absl::StatusOr<size_t> {
    constexpr size_t kStartBytes = 32;
    ZKCH_ASSIGN_OR_RETURN(const size_t read, source(buffer, size));
    if (start.size() == kStartBytes) return read;
    start.append(buffer, std::min(read, kStartBytes - start.size()));
    const absl::StatusOr<std::string_view> text = WithoutByteOrderMark(start);
    if (!text.ok()) return Annotate(text.status(), path + ", line 1");
    if (start.size() < kStartBytes || text->starts_with("{\"zkch_journal\"")) return read;
    return BadInput("{}, line 1: {}", path, kNotAJournal);
  };
}

// Takes the records of verified blocks, in order.
class JournalParser {
 public:
  explicit JournalParser(bool with_nodes) : with_nodes_(with_nodes) {}

  absl::Status Add(std::string_view line) {
    if (started_ && !with_nodes_ && line.starts_with("{\"path")) return absl::OkStatus();
    ZKCH_ASSIGN_OR_RETURN(const json::object object, ParseJsonObject(line));
    JsonFields fields(object);
    if (!std::exchange(started_, true)) return AddHeader(fields);
    if (fields.Has("path") || fields.Has("path_base64")) return AddNode(object, fields);
    if (fields.Has("action") || fields.Has("done")) {
      const bool done = fields.Has("done");
      const auto index = static_cast<size_t>(fields.Int(done ? "done" : "action"));
      if (index >= contents_.plan.actions.size()) return BadInput("the plan has no such action");
      (done ? contents_.done : contents_.begun).insert(index);
      if (!done) action_ = index;
    } else if (fields.Has("undo")) {
      contents_.undo_begun = true;
      contents_.undo_done = fields.String("undo") == "done";
    } else if (fields.Has("recreated")) {
      contents_.recreated[fields.String("recreated")] =
          fields.Has("czxid") ? std::optional(fields.Int("czxid")) : std::nullopt;
    } else if (fields.Has("created")) {
      if (with_nodes_) ZKCH_RETURN_IF_ERROR(AddDigests(fields.String("created")));
    } else if (fields.Has("copy_checked")) {
      contents_.copy_checked = true;
    } else {
      return BadInput("the record is not known");
    }
    return fields.status();
  }

  JournalContents& contents() { return contents_; }

 private:
  absl::Status AddHeader(JsonFields& fields) {
    const int64_t version = fields.Int("zkch_journal");
    if (fields.status().ok() && version != 1) {
      return BadInput("the journal has format version {}, and this zkch reads version 1", version);
    }
    contents_.session_timeout = absl::Milliseconds(fields.Int("session_timeout_ms"));
    ZKCH_ASSIGN_OR_RETURN(contents_.plan, DecodePlan(fields.Object("plan")));
    return fields.status();
  }

  absl::Status AddDigests(std::string_view text) {
    constexpr size_t kDigits = 16;
    for (size_t start = 0; start < text.size(); start += kDigits) {
      const std::optional<uint64_t> digest = ParseInt<uint64_t>(text.substr(start, kDigits), 16);
      if (!digest) return BadInput("a digest is not hexadecimal");
      contents_.created.push_back(*digest);
    }
    return absl::OkStatus();
  }

  absl::Status AddNode(const json::object& object, JsonFields& fields) {
    ZKCH_ASSIGN_OR_RETURN(WalkedNode item, ParseNodeFields(object));
    if (!action_ || !IsAtOrUnder(item.path, contents_.plan.actions[*action_].path)) {
      return BadInput("{} lies outside its action", item.path);
    }
    SavedNode saved{std::move(item.node)};
    saved.node.stat.num_children = fields.Int32("children");
    if (fields.Has("acl")) {
      saved.acl.emplace();
      for (const json::object* each : fields.Objects("acl")) {
        JsonFields entry(*each);
        saved.acl->push_back(
            {entry.Int32("permissions"), entry.String("scheme"), entry.String("id")});
        ZKCH_RETURN_IF_ERROR(entry.status());
      }
    }
    contents_.nodes[*action_].try_emplace(std::move(item.path), std::move(saved));
    return fields.status();
  }

  const bool with_nodes_;
  bool started_ = false;
  std::optional<size_t> action_;
  JournalContents contents_;
};

}  // namespace

absl::StatusOr<JournalContents> ReadJournal(const std::string& path, bool with_nodes) {
  ZKCH_ASSIGN_OR_RETURN(File file, File::OpenToRead(path));
  ZKCH_ASSIGN_OR_RETURN(LineReader::Source source, ReadAtMost(std::move(file), kMaxJournalBytes));
  LineReader lines(path, RequiringJournalStart(std::move(source), path), kMaxJournalBlockBytes);
  JournalParser parser(with_nodes);
  std::vector<std::string> block;
  uint32_t checksum = 0;
  size_t stray_lines = 0;
  while (true) {
    ZKCH_ASSIGN_OR_RETURN(const std::optional<std::string_view> line, lines.Next());
    if (!line) break;
    if (lines.number() == 1 && !line->starts_with("{\"zkch_journal\"")) {
      return lines.Problem(kNotAJournal);
    }
    lines.set_max_line(kMaxRecordBytes);
    if (lines.end_offset() - parser.contents().valid_bytes > kMaxJournalBlockBytes) {
      return lines.Problem(
          fmt::format("the block is larger than the limit of {} bytes", kMaxJournalBlockBytes));
    }
    if (!line->starts_with("{\"") && ++stray_lines > kMaxStrayJournalLines) {
      return lines.Problem(fmt::format("the journal is damaged: over {} lines are not records",
                                       kMaxStrayJournalLines));
    }
    if (!line->starts_with("{\"crc32\"") || (!lines.terminated() && !line->ends_with('}'))) {
      checksum = Checksum("\n", Checksum(block.emplace_back(*line), checksum));
      continue;
    }
    if (std::string(*line) + "\n" != JsonLine({{"crc32", std::exchange(checksum, 0)}})) {
      return lines.Problem(
          fmt::format("the journal is damaged: the {} lines before this one do not "
                      "match their checksum",
                      block.size()));
    }
    for (size_t i = 0; i < block.size(); ++i) {
      if (const absl::Status status = parser.Add(block[i]); !status.ok()) {
        return BadInput("{}, line {}: {}", path, lines.number() - block.size() + i,
                        Message(status));
      }
    }
    block.clear();
    parser.contents().valid_bytes = lines.end_offset();
    parser.contents().ends_in_newline = lines.terminated();
  }
  if (parser.contents().valid_bytes == 0) {
    absl::Status problem = lines.Problem(
        "the journal is cut short before the end of its first block. If its run was killed there, "
        "that run changed nothing");
    problem.SetPayload(kJournalNotBegun, {});
    return problem;
  }
  std::ranges::sort(parser.contents().created);
  return std::move(parser.contents());
}

}  // namespace zkch
