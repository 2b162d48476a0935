#include <set>

#include "base/input_stream.h"
#include "base/json.h"
#include "base/text.h"
#include "keeper/jute.h"
#include "targets.h"
#include "zkch/keeper/dump.h"
#include "zkch/keeper/walk.h"

namespace zkch::fuzz {
namespace {

std::string SeedPath(const std::string& name) { return ZKCH_DATA_DIR "/" + name; }

std::string SeedFile(const std::string& name) {
  const absl::StatusOr<std::string> bytes = ReadWholeFile(SeedPath(name), size_t{1} << 20);
  Require(bytes.ok(), "tests/data has " + name);
  return *bytes;
}

// Each, and each with one more byte: only inputs of even length have their checksums put right.
Seeds InBothLengths(Seeds seeds) {
  for (const std::string& seed : Seeds(seeds)) seeds.push_back(seed + '\0');
  return seeds;
}

std::string FirstLines(std::string_view text, size_t count) {
  std::string lines;
  for (const std::string_view line : Split(text, '\n')) {
    if (count-- == 0) break;
    lines.append(line).push_back('\n');
  }
  return lines;
}

Seeds StatementsOf(const std::string& name) {
  Seeds seeds;
  const std::string cases = SeedFile(name);
  for (const std::string_view line : Split(cases, '\n')) {
    const absl::StatusOr<json::object> object = ParseJsonObject(line);
    if (object.ok()) seeds.push_back(JsonFields(*object).String("sql"));
  }
  return seeds;
}

}  // namespace

Seeds ValueSeeds() {
  Seeds seeds;
  std::set<std::string> values;
  const auto visit = [&](std::vector<WalkedNode>& batch) {
    for (const auto& [path, node] : batch) {
      if (values.insert(node.data).second) seeds.push_back(path + "\n" + node.data);
    }
    return absl::OkStatus();
  };
  for (const char* name : {"trees/ch18-dead-host.jsonl", "trees/debris.jsonl"}) {
    const auto tree = LoadDump(SeedPath(name));
    Require(tree.ok() && Walk(**tree, "/", visit).ok(), "the captures load");
  }
  return seeds;
}

Seeds SqlSeeds() { return StatementsOf("sql/ddl.jsonl"); }

Seeds SelectSeeds() { return StatementsOf("sql/ranges.jsonl"); }

Seeds MultiReadSeeds() {
  Seeds seeds(2, "\2");
  JuteWriter(seeds[0]).Int(8).Byte(0).Int(0).Int(2).String("log").String("replicas");
  JuteWriter(seeds[1]).Int(4).Byte(0).Int(0).String("value");
  seeds[1].append(68, '\1');  // The stat.
  for (std::string& seed : seeds) {
    JuteWriter(seed).Int(-1).Byte(0).Int(-101).Int(-101).Int(-1).Byte(1).Int(-1);
  }
  return seeds;
}

Seeds DumpSeeds() {
  Seeds seeds;
  for (const char* name : {"trees/ch18-healthy.jsonl", "trees/debris.jsonl"}) {
    seeds.push_back(FirstLines(SeedFile(name), 7) + "{\"nodes\": 6}\n");
  }
  return seeds;
}

Seeds SnapshotSeeds() {
  Seeds seeds;
  for (const char* name : {"snapshot.0", "snapshot.b.gz", "snapshot.b.snappy"}) {
    const std::string path = std::string("zookeeper/") + name;
    seeds.push_back(SeedFile(path));
    absl::StatusOr<InputStream> in = InputStream::Open(SeedPath(path));
    if (in.ok()) seeds.emplace_back(in->Peek(size_t{1} << 20).value_or(""));
  }
  return InBothLengths(seeds);
}

Seeds LogSeeds() { return InBothLengths({SeedFile("zookeeper/log.1")}); }

Seeds KeeperSnapshotSeeds() {
  Seeds seeds;
  for (const char* name : {"v5.zstd", "v6.blocks", "v7.plain", "v8.plain"}) {
    const std::string path = std::string("keeper/") + name;
    seeds.push_back(SeedFile(path));
    absl::StatusOr<InputStream> in = InputStream::Open(SeedPath(path));
    if (in.ok() && in->compressed()) seeds.emplace_back(in->Peek(size_t{1} << 20).value_or(""));
  }
  return seeds;
}

Seeds ChangelogSeeds() { return {SeedFile("keeper/changelog")}; }

Seeds PlanSeeds() { return {SeedFile("formats/plan-v1.json")}; }

Seeds JournalSeeds() {
  const std::string journal = SeedFile("formats/journal-v1.jsonl");
  return InBothLengths({FirstLines(journal, 8) + "{\"done\": 0}\n{\"undo\": \"done\"}\n" +
                        "{\"recreated\": \"/a\", \"czxid\": 1}\n{\"crc32\": 0}\n"});
}

}  // namespace zkch::fuzz
