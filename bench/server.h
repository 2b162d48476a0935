#pragma once

#include <algorithm>

#include "fill.h"
#include "support/zookeeper.h"
#include "zkch/keeper/connection.h"

namespace zkch::bench {

inline size_t Scaled(size_t count, double scale) {
  return std::max<size_t>(1, static_cast<size_t>(static_cast<double>(count) * scale));
}

// A server with the JVM's default compiler and collector, which takes no snapshots meanwhile.
struct BenchServer {
  test::ZooKeeperServer server{
      {.config = {"snapCount=1000000000", "snapSizeLimitInKb=100000000", "preAllocSize=65536"},
       .jvm_flags = {"-Xms6g", "-Xmx8g", "-XX:TieredStopAtLevel=4", "-XX:-UseSerialGC",
                     "-XX:+UseG1GC"}}};
  std::unique_ptr<TreeWriter> tree = NewClient();
  Filler filler{*tree};

  std::unique_ptr<TreeWriter> NewClient() const {
    return test::Must(Connect(test::Must(ParseEnsembleAddress(server.address())),
                              {absl::Seconds(60), Reader::kClassic}));
  }

  std::vector<std::string> Command(const std::string& program,
                                   std::vector<std::string> words) const {
    words.insert(words.begin(), test::ProgramPath(program));
    words.insert(words.end(), {"--server", server.address(), "--timeout", "60s"});
    return words;
  }
};

}  // namespace zkch::bench
