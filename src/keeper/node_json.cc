#include "keeper/node_json.h"

#include <absl/strings/escaping.h>
#include <fmt/compile.h>

#include "base/status.h"
#include "base/text.h"
#include "zkch/keeper/path.h"

namespace zkch {

void AppendBytes(std::string& out, std::string_view key, std::string_view bytes) {
  out += '"';
  out += key;
  if (IsUtf8(bytes)) {
    out += "\": ";
    AppendJsonString(out, bytes);
  } else {
    out += "_base64\": \"";
    out += absl::Base64Escape({bytes.data(), bytes.size()});
    out += '"';
  }
}

absl::StatusOr<std::string> ParseBytes(JsonFields& fields, const std::string& key) {
  const std::string encoded_key = key + "_base64";
  if (!fields.Has(encoded_key)) return fields.String(key);
  std::string bytes;
  if (fields.Has(key)) return BadInput("both {} and {} are given", key, encoded_key);
  if (!absl::Base64Unescape(fields.String(encoded_key), &bytes)) {
    return BadInput("{} is not base64", encoded_key);
  }
  return bytes;
}

void AppendNodeFields(std::string& out, std::string_view path, const Node& node) {
  const NodeStat& stat = node.stat;
  AppendBytes(out, "path", path);
  out += ", ";
  AppendBytes(out, "data", node.data);
  std::array<char, 320> buffer;
  char* end = fmt::format_to(
      buffer.data(),
      FMT_COMPILE(R"(, "czxid": {}, "mzxid": {}, "ctime_ms": {}, "mtime_ms": {}, "version": {}, )"
                  R"("cversion": {}, "ephemeral_owner": "0x{:x}")"),
      stat.czxid, stat.mzxid, stat.ctime_ms, stat.mtime_ms, stat.version, stat.cversion,
      static_cast<uint64_t>(stat.ephemeral_owner));
  out.append(buffer.data(), end);
}

absl::StatusOr<WalkedNode> ParseNodeFields(const json::object& object) {
  JsonFields fields(object);
  WalkedNode result;
  ZKCH_ASSIGN_OR_RETURN(result.path, ParseBytes(fields, "path"));
  ZKCH_ASSIGN_OR_RETURN(result.node.data, ParseBytes(fields, "data"));
  NodeStat& stat = result.node.stat;
  stat.czxid = fields.Int("czxid");
  stat.mzxid = fields.Int("mzxid");
  stat.ctime_ms = fields.Int("ctime_ms");
  stat.mtime_ms = fields.Int("mtime_ms");
  stat.version = fields.Int32("version");
  stat.cversion = fields.Int32("cversion");
  const std::string owner = fields.String("ephemeral_owner");
  ZKCH_RETURN_IF_ERROR(fields.status());
  ZKCH_RETURN_IF_ERROR(ValidatePath(result.path));
  const std::optional<uint64_t> session =
      owner.starts_with("0x") ? ParseInt<uint64_t>(owner.substr(2), 16) : std::nullopt;
  if (!session) return BadInput("ephemeral_owner is not a number like 0x1f");
  stat.ephemeral_owner = static_cast<int64_t>(*session);
  return result;
}

}  // namespace zkch
