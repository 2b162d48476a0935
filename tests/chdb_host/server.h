// Runs the chDB library as a ClickHouse server. docs/testing.md says what that alters.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace zkch::test {

// Listens on the HTTP and native ports of the configuration that `options` name, until killed.
// `interserver` is the loopback HOST:PORT under which its replicas register in ZooKeeper.
[[noreturn]] void RunServer(void* library, std::string_view interserver,
                            std::vector<std::string> options);

}  // namespace zkch::test
