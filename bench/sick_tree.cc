#include "sick_tree.h"

#include <absl/strings/str_replace.h>
#include <absl/time/clock.h>
#include <fmt/format.h>
#include <fmt/os.h>

#include <algorithm>
#include <functional>
#include <set>

namespace zkch::bench {
namespace {

constexpr size_t kPartitions = 12;
constexpr absl::Duration kAge = absl::Hours(3);
constexpr char kSickMetadata[] =
    "metadata format version: 1\ndate column: \nsampling expression: \nindex granularity: 8192\n"
    "mode: 0\nsign column: \nprimary key: id\ndata format version: 1\npartition key: ym\n"
    "granularity bytes: 10485760\n";
constexpr char kSickColumns[] = "columns format version: 1\n2 columns:\n`id` UInt32\n`ym` UInt32\n";

std::string SickUuid(size_t table) {
  return fmt::format("{:08x}-0000-4000-8000-000000000000", table + 1);
}
size_t Shards(const SickTree& tree) { return std::max<size_t>(1, tree.hosts / 3); }
std::string SickTablePath(const SickTree& tree, size_t table) {
  return fmt::format("/clickhouse/tables/{:02}/db/t{}", table % Shards(tree) + 1,
                     table / Shards(tree));
}
std::string SickPart(size_t number) {
  return fmt::format("{0}_{1}_{1}_0", 200001 + number % kPartitions, number / kPartitions);
}

// Emits every node, parents first.
class SickGenerator {
 public:
  SickGenerator(const SickTree& tree, std::function<void(const SickNode&)> emit)
      : tree_(tree), emit_(std::move(emit)) {}

  void Run() {
    for (size_t table = 0; table < tree_.tables; ++table) AddTable(table);
    AddTasks();
  }

 private:
  void Add(std::string path, std::string data = {}, size_t cversion = 0) {
    emit_({std::move(path), std::move(data), cversion});
  }

  void AddWithParents(const std::string& path) {
    if (path.empty() || !made_.insert(path).second) return;
    AddWithParents(path.substr(0, path.rfind('/')));
    Add(path);
  }

  std::string Fetch(size_t part, size_t source) const {
    return fmt::format(
        "format version: 4\ncreate_time: {}\nsource replica: ch-{}\nblock_id: \nget\n{}\n",
        created_, source, SickPart(part));
  }

  size_t LogLength(size_t table) const {
    return table == 0 && tree_.big_log > 0 ? tree_.big_log : tree_.log;
  }

  void AddTable(size_t table) {
    const std::string path = SickTablePath(tree_, table);
    const size_t first_host = 3 * (table % Shards(tree_)) + 1;
    const size_t parts = table == 0 && tree_.big_parts > 0 ? tree_.big_parts : tree_.parts;
    AddWithParents(path);
    Add(path + "/metadata", kSickMetadata);
    Add(path + "/columns", kSickColumns);
    Add(path + "/table_shared_id", SickUuid(table));
    for (const char* name : {"/blocks", "/block_numbers", "/temp", "/quorum", "/leader_election",
                             "/nonincrement_block_numbers", "/replicas"}) {
      Add(path + name);
    }
    for (size_t i = 0; i < std::min(parts, kPartitions); ++i) {
      Add(fmt::format("{}/block_numbers/{}", path, 200001 + i), "", 20'000'000);
    }
    for (size_t i = 0; table == 0 && i < tree_.blocks; ++i) {
      Add(fmt::format("{}/blocks/{}_{:020}_{:020}", path, 200001 + i % kPartitions, i * i, i),
          SickPart(i));
    }
    Add(path + "/log", "", LogLength(table));
    for (size_t i = 0; i < LogLength(table); ++i) {
      Add(fmt::format("{}/log/log-{:010}", path, i),
          Fetch(i % std::max<size_t>(parts, 1), first_host));
    }
    AddMutations(path + "/mutations", table == 0 ? tree_.mutations : 0);
    for (size_t host = first_host; host < first_host + 3; ++host) AddReplica(table, host, parts);
    AddLocks(table, first_host);
  }

  void AddMutations(const std::string& path, size_t count) {
    Add(path, "", count);
    for (size_t i = 0; i < count; ++i) {
      std::string blocks;
      for (size_t k = 0; k < kPartitions; ++k) {
        blocks += fmt::format("{}\t{}\n", 200001 + k, 5'000'000 + i);
      }
      Add(fmt::format("{}/{:010}", path, i),
          fmt::format("format version: 1\ncreate time: {}\nsource replica: ch-1\nblock numbers "
                      "count: {}\n{}commands: DELETE WHERE id = {}\nalter version: -1",
                      created_, kPartitions, blocks, i));
    }
  }

  void AddReplica(size_t table, size_t host, size_t parts) {
    const std::string path = fmt::format("{}/replicas/ch-{}", SickTablePath(tree_, table), host);
    Add(path);
    Add(path + "/host", fmt::format("host: ch-{}\nport: 9009\ntcp_port: 9000\ndatabase: db\n"
                                    "table: t{}\nscheme: http\n",
                                    host, table / Shards(tree_)));
    if (host != 3) emit_({.path = path + "/is_active", .data = "x", .session = 0x1000 + host});
    Add(path + "/log_pointer", std::to_string(LogLength(table)));
    Add(path + "/metadata", kSickMetadata);
    Add(path + "/columns", kSickColumns);
    for (const char* name : {"/is_lost", "/metadata_version"}) Add(path + name, "0");
    for (const char* name : {"/mutation_pointer", "/flags", "/parts"}) Add(path + name);

    const size_t held = parts + (table == 0 && host == 3 ? tree_.unique : 0);
    for (size_t i = 0; i < held; ++i) Add(path + "/parts/" + SickPart(i));
    size_t queued = 0;
    if (table == 0 && host > 1) queued = host == 2 ? tree_.live_queue : tree_.dead_queue;
    Add(path + "/queue", "", queued);
    for (size_t i = 0; i < queued; ++i) {
      Add(fmt::format("{}/queue/queue-{:010}", path, i), Fetch(parts + i, host == 2 ? 3 : 1));
    }
  }

  void AddLocks(size_t table, size_t first_host) {
    for (size_t i = 0; i < tree_.locks; ++i) {
      const std::string root = "/clickhouse/zero_copy/zero_copy_s3/" + SickUuid(table);
      AddWithParents(root);
      Add(root + "/" + SickPart(i));
      const std::string blob = fmt::format("{}/{}/abc_{}", root, SickPart(i), i);
      Add(blob);
      for (size_t k = 0; k < 3; ++k) Add(fmt::format("{}/ch-{}", blob, first_host + k));
    }
  }

  void AddTasks() {
    AddWithParents("/clickhouse/task_queue");
    Add("/clickhouse/task_queue/ddl", "", tree_.tasks);
    std::string hosts;
    for (size_t host = 1; host <= tree_.hosts; ++host) {
      hosts += fmt::format("{}'ch%2D{}:9000'", host > 1 ? "," : "", host);
    }
    for (size_t i = 0; i < tree_.tasks; ++i) {
      const std::string path = fmt::format("/clickhouse/task_queue/ddl/query-{:010}", i);
      Add(path, fmt::format("version: 1\nquery: DROP TABLE IF EXISTS db.x{} ON CLUSTER main\n"
                            "hosts: [{}]\ninitiator: ch%2D1:9000\n",
                            i, hosts));
      Add(path + "/active");
      Add(path + "/finished");
      for (size_t host = 1; host <= tree_.hosts; ++host) {
        if (host != 3) Add(fmt::format("{}/finished/ch%2D{}:9000", path, host), "0\n");
      }
    }
  }

  const SickTree& tree_;
  std::function<void(const SickNode&)> emit_;
  std::string created_ =
      absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::Now() - kAge, absl::UTCTimeZone());
  std::set<std::string> made_;
};

void WriteSickInventory(const SickTree& tree, const std::string& file) {
  auto out = fmt::output_file(file);
  const size_t attached = (tree.tables + Shards(tree) - 1) / Shards(tree);
  const auto row = [&](std::string_view kind, std::string_view database, std::string_view table,
                       std::string_view uuid, std::string_view path, std::string_view replica) {
    out.print(R"({{"kind":"{}","database":"{}","table":"{}","uuid":"{}","path":"{}",)"
              R"("replica":"{}","definition":"","taken":{},"total":{}}})"
              "\n",
              kind, database, table, uuid, path, replica, absl::ToUnixSeconds(absl::Now()),
              attached + 2);
  };
  row("database", "db", "", "", "", "");
  for (size_t i = 0; i < attached; ++i) {
    const size_t table = i * Shards(tree);
    row("attached", "db", fmt::format("t{}", i), SickUuid(table), SickTablePath(tree, table),
        "ch-1");
  }
  row("end", "", "", "", "", "");
}

}  // namespace

size_t WriteSickDump(const SickTree& tree, const std::string& file) {
  auto out = fmt::output_file(file);
  const absl::Time now = absl::Now();
  out.print(R"({{"zkch_dump":1,"root":"/","captured_ms":{}}})"
            "\n",
            absl::ToUnixMillis(now));
  size_t nodes = 0;
  const auto write = [&](const SickNode& node) {
    out.print(R"({{"path":"{0}","data":"{1}","czxid":{2},"mzxid":{2},"ctime_ms":{3},)"
              R"("mtime_ms":{3},"version":0,"cversion":{4},"ephemeral_owner":"{5:#x}"}})"
              "\n",
              node.path, absl::StrReplaceAll(node.data, {{"\n", "\\n"}, {"\t", "\\t"}}), ++nodes,
              absl::ToUnixMillis(now - kAge), node.cversion, node.session);
  };
  write({.path = "/"});
  SickGenerator(tree, write).Run();
  out.print(R"({{"nodes":{}}})"
            "\n",
            nodes);
  WriteSickInventory(tree, file + ".inv");
  return nodes;
}

void ForEachSickNode(const SickTree& tree, const std::function<void(const SickNode&)>& visit) {
  SickGenerator(tree, visit).Run();
}

size_t FillSickTree(const SickTree& tree, Filler& filler) {
  SickGenerator(tree, [&](const SickNode& node) {
    if (node.session != 0) {
      filler.AddEphemeral(node.path);
    } else {
      filler.Add(node.path, node.data);
    }
  }).Run();
  return filler.Finish();
}

}  // namespace zkch::bench
