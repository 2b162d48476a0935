// Runs the Keeper stand-in until it is killed, or until a request would harm a real Keeper.
#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "base/text.h"
#include "support/keeper_stand_in.h"
#include "support/testing.h"
#include "zkch/keeper/dump.h"

namespace zkch::test {
namespace {

constexpr std::string_view kKeeperHostUsage = R"(usage: keeper-stand-in [OPTION...]
  --port PORT       On 127.0.0.1; default a free one. The address is printed
  --old             Behave as a release of 2023
  --load DUMP       Start with the nodes of a dump
  --converted       Leave their counters as clickhouse-keeper-converter does
  --read-only PATH  Give that loaded node an ACL that lets anyone read it, and nothing else
  --password TEXT   Require it in the handshake
  --flaw NUMBER     Break one assumption; see KeeperFlaw in tests/support/keeper_storage.h)";

[[noreturn]] void HostKeeper(const Names& words) {
  KeeperOptions options{.on_harm = [](const std::string& harm) {
    fmt::print(stderr, "a real Keeper could have been harmed by {}\n", harm);
    std::_Exit(1);
  }};
  std::string dump;
  Names read_only;
  bool converted = false;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& flag = words[i];
    const bool has_value = i + 1 < words.size();
    const int number = has_value ? ParseInt<uint16_t>(words[i + 1]).value_or(0) : 0;
    if (flag == "--old") {
      options.release = KeeperRelease::k2023;
    } else if (flag == "--converted") {
      converted = true;
    } else if (flag == "--load" && has_value) {
      dump = words[++i];
    } else if (flag == "--read-only" && has_value) {
      read_only.push_back(words[++i]);
    } else if (flag == "--password" && has_value) {
      options.password = words[++i];
    } else if (flag == "--port" && number > 0) {
      options.port = number;
      ++i;
    } else if (flag == "--flaw" && number > 0 && number <= static_cast<int>(kLastKeeperFlaw)) {
      options.flaw = static_cast<KeeperFlaw>(number);
      ++i;
    } else {
      throw std::runtime_error(std::string(kKeeperHostUsage));
    }
  }
  KeeperStandIn keeper(options);
  if (!dump.empty()) keeper.Import(*Must(LoadDump(dump)));
  if (converted) keeper.Convert();
  for (const std::string& path : read_only) keeper.SetAcl(path, {{wire::kRead, "world", "anyone"}});
  fmt::print("{}\n", keeper.address());
  std::fflush(stdout);
  while (true) pause();
}

}  // namespace
}  // namespace zkch::test

int main(int argc, char** argv) try {
  zkch::test::HostKeeper({argv + 1, argv + argc});
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
