#include "keeper/multi_read.h"

#include <algorithm>

#include "keeper/errors.h"

namespace zkch {
namespace {

constexpr int32_t kNoNodeCode = -101;

template <typename T>
constexpr int32_t kReadOpcode = std::is_same_v<T, Node> ? 4 : 8;

void DecodeValue(JuteReader& in, Node& node) {
  node.data = in.String();
  NodeStat& stat = node.stat;
  stat.czxid = in.Long();
  stat.mzxid = in.Long();
  stat.ctime_ms = in.Long();
  stat.mtime_ms = in.Long();
  stat.version = in.Int();
  stat.cversion = in.Int();
  stat.aversion = in.Int();
  stat.ephemeral_owner = in.Long();
  in.Int();  // The length of the data.
  stat.num_children = in.Int();
  stat.pzxid = in.Long();
}

void DecodeValue(JuteReader& in, Names& names) {
  // Sorted where they lie, so that the copies end up in memory in the order of their later use.
  std::vector<std::string_view> views(in.Count(4));
  for (std::string_view& view : views) view = in.String();
  std::ranges::sort(views);
  names.assign(views.begin(), views.end());
}

void DecodeValue(JuteReader& in, NameList& names) {
  const size_t count = in.Count(4);
  JuteReader ahead = in;
  size_t bytes = 0;
  for (size_t i = 0; i < count; ++i) bytes += ahead.String().size();
  names = NameList(count, bytes, [&in] { return in.String(); });
}

absl::Status FailedRead(int32_t code, const std::string& path) {
  if (code == kNoNodeCode) return NoSuchNode(path);
  if (code == kNoAuthCode) return NoPermission(path);
  return Error(absl::StatusCode::kUnknown, "cannot read {}: the server answers with error {}", path,
               code);
}

template <typename T>
absl::Status DecodeResults(std::string_view body, Paths paths, absl::StatusOr<T>* results) {
  JuteReader in(body);
  for (size_t i = 0;; ++i) {
    const int32_t type = in.Int();
    const bool done = in.Byte() != 0;
    const int32_t code = in.Int();
    if (!in.ok()) return absl::DataLossError("a MultiRead reply is cut short");
    if (done != (i == paths.size())) {
      return absl::DataLossError("a MultiRead reply has the wrong number of results");
    }
    if (done) break;
    // ZooKeeper marks a failure by the type and repeats the code. Keeper does neither.
    if (type == -1) in.Int();
    if (code != 0 && (type == -1 || type == kReadOpcode<T>)) {
      results[i] = FailedRead(code, paths[i]);
    } else if (type == kReadOpcode<T>) {
      DecodeValue(in, results[i].emplace());
    } else {
      return absl::DataLossError("a MultiRead reply has a result of the wrong type");
    }
  }
  return in.left() == 0 ? absl::OkStatus()
                        : absl::DataLossError("a MultiRead reply goes on after its end");
}

}  // namespace

template <typename T>
void EncodeMultiRead(std::string_view chroot, Paths paths, std::string& out) {
  JuteWriter writer(out);
  for (const std::string& path : paths) {
    const std::string_view below = path == "/" && !chroot.empty() ? std::string_view() : path;
    writer.Int(kReadOpcode<T>).Byte(0).Int(-1).String(chroot, below).Byte(0);
  }
  writer.Int(-1).Byte(1).Int(-1);
}

template void EncodeMultiRead<Node>(std::string_view, Paths, std::string&);
template void EncodeMultiRead<Names>(std::string_view, Paths, std::string&);
template void EncodeMultiRead<NameList>(std::string_view, Paths, std::string&);

absl::Status DecodeMultiRead(std::string_view body, Paths paths, absl::StatusOr<Node>* results) {
  return DecodeResults(body, paths, results);
}

absl::Status DecodeMultiRead(std::string_view body, Paths paths, absl::StatusOr<Names>* results) {
  return DecodeResults(body, paths, results);
}

absl::Status DecodeMultiRead(std::string_view body, Paths paths,
                             absl::StatusOr<NameList>* results) {
  return DecodeResults(body, paths, results);
}

}  // namespace zkch
