#include "measure.h"
#include "scenarios.h"
#include "server.h"

namespace zkch::bench {

void BenchCopy(double scale) {
  BenchServer bench;
  const size_t groups = Scaled(10, scale);
  bench.filler.Add("/tree");
  for (size_t group = 0; group < groups; ++group) {
    bench.filler.Add(fmt::format("/tree/{}", group));
    for (int i = 0; i < 100; ++i) {
      bench.filler.AddDirectory(fmt::format("/tree/{}/{}", group, i), 1000);
    }
  }
  const size_t nodes = bench.filler.Finish();
  Heading(fmt::format("copy: {} nodes of 120 bytes", nodes));

  const test::TempDir files;
  const auto dump = [&](const std::string& root, const std::string& acls, const std::string& name) {
    return bench.Command("zkch",
                         {"dump", "--root", root, "--acls", acls, "--output", files / name});
  };
  const Run bare = MedianOfThree(dump("/tree", "none", "whole"));
  const Run sampled = MedianOfThree(dump("/tree", "sample", "whole"));
  const Run all = RunTimed(dump("/tree/0", "all", "part"));
  Rate("dump --acls none", nodes, bare.seconds);
  Rate("dump", nodes, sampled.seconds);
  Rate("dump --acls all", nodes / groups, all.seconds);

  const auto restore = [&](const std::string& name) {
    return RunTimed({test::ProgramPath("zkch"), "restore", files / name, "--data-dir",
                     files / (name + ".data"), "--apply"});
  };
  const Run part = restore("part");
  const Run whole = restore("whole");
  Rate("restore --data-dir", nodes, whole.seconds);
  AtMost("its time for a node, against a smaller tree",
         whole.seconds / static_cast<double>(groups) / part.seconds, 1.2, " times");
  AtMost("its memory", whole.peak_mib, 256, " MiB");
  const Run diff = RunTimed(bench.Command("zkch", {"diff", files / "whole", "--exact"}));
  Rate("diff --exact, the dump and the server", nodes, diff.seconds);
  AtMost("its memory", diff.peak_mib, 256, " MiB");
}

}  // namespace zkch::bench
