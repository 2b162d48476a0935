#include "support/zookeeper.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <stdexcept>

#include "base/text.h"

namespace zkch::test {
namespace {

constexpr std::string_view kZooKeeperJar = "/usr/share/java/zookeeper.jar";

constexpr std::string_view kZooKeeperConfig = R"(dataDir={}
clientPort={}
clientPortAddress=127.0.0.1
admin.enableServer=false
4lw.commands.whitelist=*
tickTime=500
initLimit=60
syncLimit=20
maxSessionTimeout=60000
maxClientCnxns=0
preAllocSize=64
forceSync=no
{}
)";

}  // namespace

ZooKeeperServer::ZooKeeperServer(ZooKeeperOptions options) : options_(std::move(options)) {
  std::filesystem::create_directory(data_dir());
  WriteText(directory_ / "zoo.cfg",
            fmt::format(kZooKeeperConfig, data_dir(), port_, Join(options_.config, "\n")));
  if (options_.start) Start();
}

void ZooKeeperServer::Start() {
  Launch();
  WaitUntilServing();
}

void ZooKeeperServer::Launch() {
  if (process_) return;
  if (!std::filesystem::exists(kZooKeeperJar)) {
    throw std::runtime_error("ZooKeeper is not installed; run scripts/install-packages test");
  }
  std::vector<std::string> jars = {std::string(kZooKeeperJar), "/usr/share/java/slf4j-nop.jar"};
  jars.insert(jars.end(), options_.jars.begin(), options_.jars.end());
  std::vector<std::string> argv = {"java",
                                   "-Xms32m",
                                   "-Xmx1g",
                                   "-XX:+UseSerialGC",
                                   "-XX:TieredStopAtLevel=1",
                                   "-XX:-UsePerfData",
                                   "-Djava.net.preferIPv4Stack=true",
                                   "-Dzookeeper.jmx.log4j.disable=true"};
  argv.insert(argv.end(), options_.jvm_flags.begin(), options_.jvm_flags.end());
  // This class runs standalone when the configuration names no peers.
  argv.insert(argv.end(),
              {"-cp", Join(jars, ":"), "org.apache.zookeeper.server.quorum.QuorumPeerMain",
               directory_ / "zoo.cfg"});
  process_.emplace(argv);
}

// The port opens earlier, and a client that connects in between can hang for its whole timeout.
void ZooKeeperServer::WaitUntilServing() const {
  process_->WaitUntilReady([&] { return !Mode().empty(); }, "ZooKeeper on " + address());
}

void ZooKeeperServer::End(int signal) {
  if (!process_) return;
  process_->Kill(signal);
  process_->Wait();
  process_.reset();
}

std::string ZooKeeperServer::FourLetter(std::string_view word) const {
  return Exchange(port_, word, 10);
}

std::string ZooKeeperServer::Mode() const {
  constexpr std::string_view kLabel = "Mode: ";
  // A starting server may accept the connection and never answer it.
  const std::string reply = Exchange(port_, "srvr", 2);
  for (const std::string_view line : Split(reply, '\n')) {
    if (line.starts_with(kLabel)) return std::string(line.substr(kLabel.size()));
  }
  return "";
}

ZooKeeperEnsemble::ZooKeeperEnsemble(ZooKeeperOptions options) {
  const bool start = std::exchange(options.start, false);
  for (size_t id = 1; id <= kSize; ++id) {
    options.config.push_back(fmt::format("server.{}=127.0.0.1:{}:{}", id, FreePort(), FreePort()));
  }
  for (size_t id = 1; id <= kSize; ++id) {
    members_.push_back(std::make_unique<ZooKeeperServer>(options));
    WriteText(members_.back()->data_dir() + "/myid", std::to_string(id));
  }
  if (start) Start();
}

std::string ZooKeeperEnsemble::address() const {
  std::vector<std::string> addresses;
  addresses.reserve(kSize);
  for (const auto& member : members_) addresses.push_back(member->address());
  return Join(addresses, ",");
}

void ZooKeeperEnsemble::Start() {
  for (const auto& member : members_) member->Launch();
  for (const auto& member : members_) member->WaitUntilServing();
}

ZooKeeperServer& ZooKeeperEnsemble::MemberInMode(std::string_view mode) {
  auto found = members_.end();
  WaitUntil(
      [&] {
        found = std::find_if(members_.begin(), members_.end(),
                             [&](const auto& member) { return member->Mode() == mode; });
        return found != members_.end();
      },
      fmt::format("a ZooKeeper {}", mode));
  return **found;
}

std::string SharedServerAddress() {
  const char* given = std::getenv("ZKCH_TEST_SERVER");
  if (given != nullptr && *given != '\0') return given;
  static const ZooKeeperServer server;
  return server.address();
}

std::string FreshPrefix() {
  std::random_device random;
  return fmt::format("/zkch-test-{:08x}{:04x}", random(), random() & 0xffffU);
}

}  // namespace zkch::test
