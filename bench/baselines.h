// What zkch is compared with. Each returns seconds.
#pragma once

#include <string>

namespace zkch::bench {

// Reads every node with libzookeeper_mt as it comes, keeping 256 requests in flight.
double PipelinedWalk(const std::string& server, const std::string& root, size_t expected_nodes);

// One command of ZooKeeper's own shell, less the time that the shell takes to start and connect.
double ShellCommand(const std::string& server, const std::string& command, const std::string& flag,
                    const std::string& path);

}  // namespace zkch::bench
