// A dead host with thousands of small replicas: its removal, and the undo of that.
#include "delay_relay.h"
#include "measure.h"
#include "scenarios.h"
#include "server.h"
#include "zkch/model/sequence.h"

namespace zkch::bench {
namespace {

void AddSmallTable(Filler& filler, const std::string& path) {
  filler.AddTable(path, /*replicas=*/3, /*parts=*/10, /*one_dead=*/true);
  for (int i = 0; i < 10; ++i) {
    filler.Add(fmt::format("{}/block_numbers/{}", path, 202501 + i));
    filler.Add(
        path + SequenceName("/log/log-", i),
        fmt::format("format version: 4\ncreate_time: 2025-01-01 00:00:00\nsource replica: r1\n"
                    "block_id: \nget\n202501_{0}_{0}_0\n",
                    i));
  }
}

struct DropAndUndo {
  double drop = 0;
  double undo = 0;
};

DropAndUndo TimeDropAndUndo(const std::string& address) {
  const test::TempDir files;
  const auto time = [&](std::vector<std::string> words) {
    words.insert(words.begin(), test::ProgramPath("zkch"));
    words.insert(words.end(), {"--apply", "--server", address, "--timeout", "60s"});
    return RunTimed(words).seconds;
  };
  const double drop = time({"drop-host", "ch-3", "--journal", files / "journal"});
  return {drop, time({"undo", files / "journal"})};
}

}  // namespace

void BenchHost(double scale) {
  BenchServer bench;
  const size_t tables = Scaled(5000, scale);
  bench.filler.Add("/tables");
  for (size_t i = 0; i < tables; ++i) AddSmallTable(bench.filler, fmt::format("/tables/t{}", i));
  Heading(fmt::format("host: one of the 3 replicas of each of {} tables, {} nodes in all", tables,
                      bench.filler.Finish()));

  TimeDropAndUndo(bench.server.address());  // Warms the server up.
  const double dump = MedianOfThree(bench.Command("zkch", {"dump"})).seconds;
  const DropAndUndo near = TimeDropAndUndo(bench.server.address());
  const DelayRelay relay(bench.server.port(), std::chrono::milliseconds(2));
  const DropAndUndo far = TimeDropAndUndo(relay.address());
  Figure("zkch dump", fmt::format("{:.2f} s", dump));
  Figure("zkch drop-host; with 2 ms more to each round trip",
         fmt::format("{:.2f} s; {:.2f} s", near.drop, far.drop));
  Figure("zkch undo; with 2 ms more", fmt::format("{:.2f} s; {:.2f} s", near.undo, far.undo));
  AtMost("drop-host against the dump", near.drop / dump, 3, " times");
  AtMost("undo against the dump", near.undo / dump, 5, " times");
  AtMost("drop-host with 2 ms more, against without", far.drop / near.drop, 2, " times");
  AtMost("undo with 2 ms more, against without", far.undo / near.undo, 2, " times");
}

}  // namespace zkch::bench
