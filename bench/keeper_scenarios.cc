#include <absl/time/clock.h>

#include <algorithm>
#include <future>

#include "baselines.h"
#include "measure.h"
#include "scenarios.h"
#include "server.h"

namespace zkch::bench {
namespace {

using test::Must;

// Another client's 99th percentiles in milliseconds, read and write, while `work` runs.
std::pair<double, double> LatencyDuring(const BenchServer& bench,
                                        const std::function<void()>& work) {
  const std::unique_ptr<TreeWriter> client = bench.NewClient();
  std::future<void> running = std::async(std::launch::async, work);
  std::vector<double> reads;
  std::vector<double> writes;
  while (running.wait_for(std::chrono::milliseconds(2)) != std::future_status::ready) {
    reads.push_back(Seconds([&] { Must(client->ReadOne("/probe")); }));
    writes.push_back(
        Seconds([&] { client->CommitOne(Transaction().Set("/probe", "x", kAnyVersion)); }));
  }
  running.get();
  const auto p99 = [](std::vector<double>& times) {
    std::ranges::sort(times);
    return 1000 * times.at(times.size() * 99 / 100);
  };
  return {p99(reads), p99(writes)};
}

void BenchLatency(const BenchServer& bench, const std::vector<std::string>& scan) {
  const auto idle = [] { absl::SleepFor(absl::Seconds(3)); };
  LatencyDuring(bench, idle);
  const auto [idle_read, idle_write] = LatencyDuring(bench, idle);
  const auto [read, write] = LatencyDuring(bench, [&] {
    RunTimed(scan);
    RunTimed(scan);
  });
  Figure("another client's p99 read, alone and beside a dump",
         fmt::format("{:.1f} ms, {:.1f} ms", idle_read, read));
  Figure("its p99 write", fmt::format("{:.1f} ms, {:.1f} ms", idle_write, write));
  AtMost("added by the dump", std::max(read - idle_read, write - idle_write), 20, " ms");
}

void BenchMemory(const BenchServer& bench, const std::string& root, std::string_view what) {
  AtMost(fmt::format("memory of dump, {}", what),
         RunTimed(bench.Command("zkch", {"dump", "--root", root})).peak_mib, 256, " MiB");
  AtMost(fmt::format("memory of du, {}", what),
         RunTimed(bench.Command("zkch", {"du", root})).peak_mib, 256, " MiB");
}

}  // namespace

void BenchDump(double scale) {
  BenchServer bench;
  const size_t groups = Scaled(20, scale);
  bench.filler.Add("/probe");
  bench.filler.Add("/tree");
  bench.filler.Finish();
  for (size_t group = 0; group < groups; ++group) {
    bench.filler.Add(fmt::format("/tree/{}", group));
    for (int i = 0; i < 50; ++i)
      bench.filler.AddDirectory(fmt::format("/tree/{}/{}", group, i), 1000);
  }
  const size_t nodes = bench.filler.Finish() + 1;
  const size_t part = nodes / groups;
  Heading(fmt::format("dump: {} nodes of 120 bytes", nodes));

  const std::string server = bench.server.address();
  PipelinedWalk(server, "/tree/0", part);
  const double pipelined = PipelinedWalk(server, "/tree/0", part);
  const double shell = ShellCommand(server, "ls", "-R", "/tree/0");
  const Run classic =
      MedianOfThree(bench.Command("zkch", {"dump", "--root", "/tree/0", "--reader", "classic"}));
  const std::vector<std::string> dump = bench.Command("zkch", {"dump", "--root", "/tree"});
  const Run bulk = MedianOfThree(dump);
  Rate("zkCli ls -R", part, shell);
  Rate("libzookeeper_mt, pipelined", part, pipelined);
  Rate("zkch dump --reader classic", part, classic.seconds);
  Rate("zkch dump", nodes, bulk.seconds);
  const double per_part = bulk.seconds / static_cast<double>(groups);
  AtLeast("against the pipelined C client", pipelined / per_part, 15, " times");
  AtLeast("against zkCli ls -R", shell / per_part, 40, " times");
  BenchLatency(bench, dump);

  bench.filler.AddDirectory("/wide", Scaled(1'000'000, scale));
  BenchMemory(bench, "/wide", fmt::format("one node with {} children", bench.filler.Finish() - 1));
}

void BenchTables(double scale) {
  BenchServer bench;
  const size_t per_shard = Scaled(1000, scale);
  bench.filler.Add("/tables");
  for (int shard = 0; shard < 10; ++shard) {
    bench.filler.Add(fmt::format("/tables/{}", shard));
    for (size_t table = 0; table < per_shard; ++table) {
      bench.filler.AddTable(fmt::format("/tables/{}/table_{}", shard, table), 3, 200,
                            table % 100 == 0);
    }
  }
  const size_t nodes = bench.filler.Finish();
  Heading(
      fmt::format("tables: {} of 3 replicas with 200 parts each, {} nodes", 10 * per_shard, nodes));

  const Run bulk = MedianOfThree(bench.Command("zkch-orphans", {}), 1);
  const Run classic = MedianOfThree(bench.Command("zkch-orphans", {"--reader", "classic"}), 1);
  Figure("zkch-orphans --reader classic", fmt::format("{:.2f} s", classic.seconds));
  Figure("zkch-orphans", fmt::format("{:.2f} s, {:.0f} MiB", bulk.seconds, bulk.peak_mib));
  AtLeast("against --reader classic", classic.seconds / bulk.seconds, 10, " times");

  const Run tenth = MedianOfThree(bench.Command("zkch", {"dump", "--root", "/tables/0"}));
  const Run dump = RunTimed(bench.Command("zkch", {"dump", "--root", "/tables"}));
  const Run du = RunTimed(bench.Command("zkch", {"du", "/tables"}));
  Rate("zkch dump", nodes, dump.seconds);
  Rate("zkch du", nodes, du.seconds);
  AtMost("time of a dump against that of a tenth of it", dump.seconds / tenth.seconds, 12,
         " times");
  AtMost("memory of dump", dump.peak_mib, 256, " MiB");
  AtMost("memory of du", du.peak_mib, 256, " MiB");
}

void BenchRemoval(double scale) {
  BenchServer bench;
  const auto drop = [&](const std::string& table, size_t replicas, size_t parts) {
    bench.filler.AddTable(table, replicas, parts, /*one_dead=*/true);
    bench.filler.Finish();
    std::vector<std::string> words{"drop-replica", fmt::format("{}/replicas/r{}", table, replicas),
                                   "--apply"};
    if (replicas == 1)
      words.insert(words.end(), {"--accept", "data-loss", "--accept", "owner-alive"});
    return RunTimed(bench.Command("zkch", words));
  };
  const size_t parts = Scaled(500'000, scale);
  Heading(fmt::format("removal: a replica of {} parts, which a peer holds too", parts));
  drop("/warm", 2, parts / 10);
  // The shell cannot list more children than fit into 1 MiB.
  const size_t shell_parts = std::min<size_t>(parts, 40'000);
  bench.filler.AddTable("/shell", 1, shell_parts, /*one_dead=*/true);
  bench.filler.Finish();
  const double shell = ShellCommand(bench.server.address(), "deleteall", "", "/shell/replicas/r1");
  const Run removal = drop("/covered", 2, parts);
  Rate("zkCli deleteall", shell_parts, shell);
  Rate("zkch drop-replica, with guards and journal", parts, removal.seconds);
  AtLeast("against zkCli deleteall",
          shell / static_cast<double>(shell_parts) / (removal.seconds / static_cast<double>(parts)),
          10, " times");
  const Run large = drop("/only", 1, 4 * parts);
  Rate("a last replica, all of whose parts are given up", 4 * parts, large.seconds);
  AtMost("its memory", large.peak_mib, 256, " MiB");
}

}  // namespace zkch::bench
