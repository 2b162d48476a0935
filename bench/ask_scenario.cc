// The doctor asks hundreds of servers, of which some hang.
#include <atomic>
#include <map>

#include "measure.h"
#include "scenarios.h"
#include "server.h"
#include "support/http_stand_in.h"
#include "support/trees.h"
#include "zkch/keeper/dump.h"

namespace zkch::bench {

void BenchAsking(double scale) {
  constexpr int kTimeoutSeconds = 3;
  const std::vector<std::string> hosts = test::LoopbackHosts(Scaled(300, scale));
  MemoryTree tree;
  std::map<std::string, size_t> numbers;
  for (size_t i = 0; i < hosts.size(); ++i) {
    test::AddTable(tree, fmt::format("/tables/t{}", i), {{"r1", hosts[i], true}});
    numbers[hosts[i]] = i;
  }
  const test::TempDir files;
  test::Must(SaveDump(tree, files / "dump").status());

  std::atomic<bool> some_hang = false;
  const test::HttpStandIns servers(
      hosts, [&](const test::HttpRequest& request) -> std::optional<std::string> {
        if (some_hang && numbers.at(request.host) % 30 == 0) return std::nullopt;
        return test::ReplyOfEmptyServer(request);
      });
  const std::vector<std::string> doctor{test::ProgramPath("zkch"),
                                        "doctor",
                                        "--from",
                                        files / "dump",
                                        "--clickhouse",
                                        servers.Url(),
                                        "--timeout",
                                        fmt::format("{}s", kTimeoutSeconds)};

  Heading(fmt::format("asking: {} stand-in servers, and a timeout of {} s", hosts.size(),
                      kTimeoutSeconds));
  const double healthy = MedianOfThree(doctor).seconds;
  some_hang = true;
  const double hanging = MedianOfThree(doctor, /*expected_exit=*/4).seconds;
  Figure("zkch doctor; when one in thirty hangs",
         fmt::format("{:.2f} s; {:.2f} s", healthy, hanging));
  AtMost("the time that they add", (hanging - healthy) / kTimeoutSeconds, 1.2, " timeouts");
}

}  // namespace zkch::bench
