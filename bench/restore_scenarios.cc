// zkch restore against the bare transactions that it cannot do without.
#include "measure.h"
#include "scenarios.h"
#include "server.h"

namespace zkch::bench {
namespace {

size_t FillWithTables(Filler& filler, const std::string& root, size_t tables) {
  filler.Add(root);
  filler.Add(root + "/tables");
  for (size_t i = 0; i < tables; ++i) {
    filler.AddTable(fmt::format("{}/tables/t{}", root, i), /*replicas=*/3, /*parts=*/318,
                    /*one_dead=*/false);
  }
  return filler.Finish();
}

// In the largest transactions that the filler sends, and as many at a time.
void SpendNumbers(TreeWriter& tree, const std::string& directory, size_t steps) {
  while (steps > 0) {
    std::vector<Transaction> transactions;
    while (steps > 0 && transactions.size() < 32) {
      Transaction& transaction = transactions.emplace_back();
      for (int i = 0; i < 500 && steps > 0; ++i, --steps) transaction.CheckAbsent(directory + "/x");
    }
    for (const CommitResult& result : tree.Commit(transactions)) {
      if (!result.applied()) throw std::runtime_error(ToString(result));
    }
  }
}

// Dumps one chroot, and times its restore into another, planning and the final diff included.
Run TimeRestore(BenchServer& bench, const std::string& from, const std::string& to) {
  const test::TempDir files;
  const auto zkch = [&](std::vector<std::string> words, const std::string& chroot) {
    words.insert(words.begin(), test::ProgramPath("zkch"));
    words.insert(words.end(), {"--server", bench.server.address() + chroot, "--timeout", "60s"});
    return RunTimed(words);
  };
  zkch({"dump", "--output", files / "dump"}, from);
  bench.filler.Add(to);
  bench.filler.Finish();
  return zkch({"restore", files / "dump", "--accept", "stale-dump", "--apply"}, to);
}

void ReportRestore(const Run& restore, double bare_seconds) {
  AtLeast("speed against the bare transactions", 100 * bare_seconds / restore.seconds, 50, "%");
  AtMost("peak memory", restore.peak_mib, 256, " MiB");
}

}  // namespace

void BenchRestore(double scale) {
  BenchServer bench;
  const size_t tables = Scaled(1000, scale);
  const size_t nodes = FillWithTables(bench.filler, "/old", tables);  // Warms the server up too.
  Heading(fmt::format("restore: {} tables, {} nodes", tables, nodes));
  const double bare = Seconds([&] { FillWithTables(bench.filler, "/raw", tables); });
  const Run restore = TimeRestore(bench, "/old", "/new");
  Rate("bare batched creates", nodes, bare);
  Rate("zkch restore --apply", nodes, restore.seconds);
  ReportRestore(restore, bare);
}

void BenchCounters(double scale) {
  BenchServer bench;
  const size_t steps = Scaled(2'000'000, scale);
  for (const char* root : {"/old", "/raw"}) FillWithTables(bench.filler, root, 1);
  SpendNumbers(*bench.tree, "/old/tables/t0/log", steps);  // Warms the server up too.
  Heading(fmt::format("counters: one table whose log has given out {} numbers", steps));
  const double bare = Seconds([&] { SpendNumbers(*bench.tree, "/raw/tables/t0/log", steps); });
  const Run restore = TimeRestore(bench, "/old", "/new");
  const auto rate = [&](double seconds) {
    return fmt::format("{:.0f} steps/s ({:.2f} s)", static_cast<double>(steps) / seconds, seconds);
  };
  Figure("bare create-and-delete batches", rate(bare));
  Figure("zkch restore --apply", rate(restore.seconds));
  ReportRestore(restore, bare);
}

}  // namespace zkch::bench
