// Readers of files. Checksums are put right first, or hardly any input would get past them.
#include <sys/mman.h>
#include <unistd.h>

#include "base/status.h"
#include "base/text.h"
#include "keeper/jute.h"
#include "keeper/offline/city_hash.h"
#include "keeper/offline/compressed_blocks.h"
#include "keeper/offline/history.h"
#include "keeper/offline/keeper_changelog.h"
#include "keeper/offline/little_endian.h"
#include "keeper/offline/snapshot.h"
#include "repair/journal.h"
#include "repair/plan_json.h"
#include "targets.h"
#include "zkch/keeper/offline.h"
#include "zkch/report/plan.h"

namespace zkch::fuzz {
namespace {

// The path of a file in memory. It holds `bytes` until the next call.
std::string AsFile(std::string_view bytes) {
  static const int fd = memfd_create("input", 0);
  Require(ftruncate(fd, 0) == 0 &&
              pwrite(fd, bytes.data(), bytes.size(), 0) == static_cast<ssize_t>(bytes.size()),
          "the input can be written");
  return fmt::format("/proc/self/fd/{}", fd);
}

void RequireWalkable(const absl::StatusOr<std::unique_ptr<MemoryTree>>& tree) {
  if (!tree.ok()) return Require(absl::IsInvalidArgument(tree.status()), "bad input is named so");
  const auto visit = [](std::vector<WalkedNode>&) { return absl::OkStatus(); };
  const WalkOptions options{.on_unreadable = [](const std::string&, const absl::Status&) {}};
  Require(Walk(**tree, "/", visit, options).ok(), "a loaded tree can be walked");
}

void PutChecksum(std::string& bytes, size_t offset, std::string_view covered) {
  std::string checksum;
  JuteWriter(checksum).Long(Adler32(covered));
  bytes.replace(offset, checksum.size(), checksum);
}

// Inputs of odd length keep their checksums, so that the refusals are fuzzed as well.
bool LeftAsItIs(std::string_view input) { return input.size() % 2 == 1; }

void SealPlan(json::object& plan) {
  json::object covered;
  for (const auto& field : plan) {
    if (field.key() != "checksum") covered[field.key()] = field.value();
  }
  plan["checksum"] = fmt::format("{:08x}", Checksum(JsonLine(covered)));
}

}  // namespace

void FuzzDump(std::string_view input) { RequireWalkable(LoadOffline(AsFile(input))); }

void FuzzSnapshot(std::string_view input) {
  // A checksum is eight bytes, of which four are zero, before the string "/".
  constexpr std::string_view kSlash("\0\0\0\1/", 5);
  std::string bytes(input);
  for (size_t end = bytes.find(kSlash, 8); end != std::string::npos && !LeftAsItIs(input);
       end = bytes.find(kSlash, end + 1)) {
    PutChecksum(bytes, end - 8, std::string_view(bytes).substr(0, end - 8));
  }
  RequireWalkable(LoadOffline(AsFile(bytes)));
}

void FuzzLog(std::string_view input) {
  std::string bytes(input);
  for (size_t start = 16; start + 12 < bytes.size() && !LeftAsItIs(input);) {
    const std::string_view payload = JuteReader(input.substr(start + 8)).String();
    if (payload.empty()) break;
    PutChecksum(bytes, start, payload);
    start += 12 + payload.size() + 1;
  }
  const DataFiles files{.logs = {{1, AsFile(bytes)}}};
  const Control control;
  LastZxidBy(files, 0, control).IgnoreError();
  // Without History, whose check for gaps would end most replays early.
  StoredTree tree;
  for (auto file = LogFile::Open(files.logs[0].path); file.ok();) {
    const std::optional<Txn> txn = file->Next().value_or(std::nullopt);
    if (!txn) break;
    tree.Apply(*txn);
  }
  RequireWalkable(std::move(tree).Publish(control));
}

void FuzzKeeperSnapshot(std::string_view input) {
  RequireWalkable(LoadOffline(AsFile(input)));
  if (!StartsCompressedBlock(input)) return;
  std::string bytes(input);
  for (size_t start = 0; start + 25 <= bytes.size();) {
    const std::string_view block =
        input.substr(start + 16, LittleEndianAt<uint32_t>(input, start + 17));
    if (block.size() < 9) break;
    const Hash128 checksum = CityHash128(block);
    for (size_t i = 0; i < 16; ++i) {
      bytes[start + i] = static_cast<char>((i < 8 ? checksum.low : checksum.high) >> i % 8 * 8);
    }
    start += 16 + block.size();
  }
  RequireWalkable(LoadOffline(AsFile(bytes)));
}

void FuzzChangelog(std::string_view input) {
  Require(FindChangelogEnd({{1, AsFile(input)}}, 100, {}).ok(), "damage is only a doubt");
}

void FuzzPlan(std::string_view input) {
  absl::StatusOr<json::object> object = ParseJsonObject(input);
  if (!object.ok()) return;
  SealPlan(*object);
  const absl::StatusOr<Plan> plan = PlanFromJson(JsonLine(*object));
  if (!plan.ok()) return;
  Require(PlanFromJson(PlanToJson(*plan)).ok(), "a plan that is written can be read");
  Require(IsUtf8(RenderPlan(*plan, Format::kText)), "text is safe on a terminal");
}

void FuzzJournal(std::string_view input) {
  std::string text;
  size_t block = 0;
  for (const std::string_view line : Split(input, '\n')) {
    if (line.starts_with("{\"crc32\"")) {
      text += JsonLine({{"crc32", Checksum(std::string_view(text).substr(block))}});
      block = text.size();
    } else if (auto header = ParseJsonObject(text.empty() ? line : "");
               header.ok() && (*header)["plan"].is_object()) {
      SealPlan(header->at("plan").as_object());
      text += JsonLine(*header);
    } else {
      text.append(line).push_back('\n');
    }
  }
  const auto contents = ReadJournal(AsFile(LeftAsItIs(input) ? input : text), /*with_nodes=*/true);
  Require(contents.ok() || absl::IsInvalidArgument(contents.status()), "bad input is named so");
}

}  // namespace zkch::fuzz
