// Memory on very long directories, and on very large trees.
#include <array>
#include <map>
#include <optional>

#include "loaded_server.h"
#include "scenarios.h"
#include "server.h"

namespace zkch::bench {
namespace {

constexpr double kLiveMib = 256;

// By what was run.
using RunsByName = std::map<std::string, Run>;

void ShowCost(std::string_view what, const Run& run) {
  Figure(what, fmt::format("{:.1f} s, {:.1f} s of CPU, {:.0f} MiB", run.seconds, run.cpu_seconds,
                           run.peak_mib));
}

void ShowCpuGrowth(const RunsByName& tenth, const RunsByName& whole) {
  for (const auto& [what, run] : whole) {
    // Times are measured in hundredths of a second.
    AtMost(what + ": CPU against a tenth",
           run.cpu_seconds / std::max(tenth.at(what).cpu_seconds, 0.01), 12, " times");
  }
}

struct LongCase {
  const char* what;
  SickTree (*tree)(size_t count);
  std::vector<std::string> commands;
};

RunsByName RunLongCase(const LongCase& one, size_t count) {
  Heading(fmt::format("long: {} {}", count, one.what));
  const SickTree tree = one.tree(count);
  const test::TempDir files;
  const auto words_of = [&](const std::string& command) {
    std::vector<std::string> words{command};
    if (command == "report") words.insert(words.end(), {"--output", files / "page.html"});
    if (command == "queue" || command == "log") words.emplace_back(kFirstSickTable);
    return words;
  };
  const auto exit_of = [](const std::string& command) { return command == "doctor" ? 1 : 0; };
  const auto from_dump = [&](std::vector<std::string> words, int expected_exit) {
    words.insert(words.begin(), test::ProgramPath("zkch"));
    words.insert(words.end(), {"--from", files / "dump"});
    return RunTimed(words, expected_exit);
  };
  RunsByName runs;
  WriteSickDump(tree, files / "dump");
  const Run loading = from_dump({"ls", "/"}, 0);
  ShowCost("loading the dump", loading);
  for (const std::string& command : one.commands) {
    const Run run = runs[command + " --from"] = from_dump(words_of(command), exit_of(command));
    ShowCost(command + " --from", run);
    AtMost("  memory against loading", run.peak_mib / loading.peak_mib, 1.5, " times");
  }
  const LoadedServer server(tree);
  for (const std::string& command : one.commands) {
    const Run run = runs[command + ", live"] =
        server.Time("zkch", words_of(command), exit_of(command));
    ShowCost(command + ", live", run);
    AtMost("  memory", run.peak_mib, kLiveMib, " MiB");
  }
  return runs;
}

// A fifth of the nodes are in one table: its three lists of parts, its deduplication hashes and a
// dead replica's queue are equally long. The other tables have 2,000 nodes each.
RunsByName RunHugeTree(size_t nodes) {
  const size_t each = nodes / 25;
  const SickTree tree{.tables = 1 + (nodes - 5 * each + 1999) / 2000,
                      .hosts = 30,
                      .parts = 643,
                      .big_parts = each,
                      .dead_queue = each,
                      .blocks = each};
  std::optional<LoadedServer> server;
  const double starting = Seconds([&] { server.emplace(tree); });
  Heading(fmt::format("huge: {} nodes in {} tables, of which the first has {}", server->nodes(),
                      tree.tables, 5 * each));
  Figure("writing and loading the snapshot", fmt::format("{:.0f} s", starting));
  RunsByName runs;
  const auto run = [&](const std::string& what, const std::string& program,
                       std::vector<std::string> words, int expected_exit) {
    ShowCost(what, runs[what] = server->Time(program, std::move(words), expected_exit));
    return runs[what].peak_mib;
  };
  const auto bounded = [](double mib) { AtMost("  memory", mib, kLiveMib, " MiB"); };
  bounded(run("dump", "zkch", {"dump"}, 0));
  bounded(run("du", "zkch", {"du", "/"}, 0));
  const double scan = run("zkch-orphans", "zkch-orphans", {}, 1);
  bounded(scan);
  bounded(run("zkch-orphans --gone-host", "zkch-orphans", {"--gone-host", "ch-3"}, 1));
  const std::string table = kFirstSickTable;
  const double largest = run("doctor, the largest table", "zkch", {"doctor", "--root", table}, 1);
  const double doctor = run("doctor", "zkch", {"doctor"}, 1);
  AtMost("  memory against those of zkch-orphans and that table", doctor / (scan + largest), 1.2,
         " times");

  const std::unique_ptr<TreeWriter> client =
      test::Must(Connect(test::Must(ParseEnsembleAddress(server->address()))));
  const CommitResult stopped =
      client->CommitOne(Transaction()
                            .Remove(table + "/replicas/ch-1/is_active", kAnyVersion)
                            .Remove(table + "/replicas/ch-2/is_active", kAnyVersion));
  if (!stopped.applied()) throw std::runtime_error(ToString(stopped));
  bounded(run("drop-table --apply, the largest table", "zkch",
              {"drop-table", table, "--accept", "data-loss", "--accept", "owner-alive", "--apply"},
              0));
  return runs;
}

}  // namespace

void BenchLong(double scale) {
  const std::array<LongCase, 4> cases{
      {{"entries in a live replica's queue",
        [](size_t count) { return SickTree{.live_queue = count}; },
        {"doctor", "metrics", "report", "queue"}},
       {"entries in a log",
        [](size_t count) { return SickTree{.big_log = count}; },
        {"doctor", "log"}},
       {"parts on three replicas together",
        [](size_t count) { return SickTree{.big_parts = count / 3}; },
        {"doctor"}},
       {"deduplication hashes",
        [](size_t count) { return SickTree{.blocks = count}; },
        {"doctor"}}}};
  for (const LongCase& one : cases) {
    const RunsByName tenth = RunLongCase(one, Scaled(100'000, scale));
    ShowCpuGrowth(tenth, RunLongCase(one, Scaled(1'000'000, scale)));
  }
}

void BenchHuge(double scale) {
  const RunsByName tenth = RunHugeTree(Scaled(250'000, scale));
  ShowCpuGrowth(tenth, RunHugeTree(Scaled(2'500'000, scale)));
}

}  // namespace zkch::bench
