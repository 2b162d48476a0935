// Real ZooKeeper servers on 127.0.0.1. Everything here throws on failure, a missing server
// included.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/process.h"
#include "support/testing.h"

namespace zkch::test {

struct ZooKeeperOptions {
  std::vector<std::string> config;     // Lines for zoo.cfg; they override the defaults.
  std::vector<std::string> jvm_flags;  // Likewise, such as "-Djute.maxbuffer=4096".
  std::vector<std::string> jars;       // Added to the class path.
  bool start = true;                   // Otherwise the first Start() is the caller's.
};

// One server, which grants sessions of 1 to 60 seconds. Its data and port survive a restart.
class ZooKeeperServer {
 public:
  explicit ZooKeeperServer(ZooKeeperOptions options = {});

  std::string address() const { return LoopbackAddress(port_); }
  int port() const { return port_; }
  // Snapshots and transaction logs are in its subfolder version-2.
  std::string data_dir() const { return directory_ / "data"; }

  // It holds from the next Start(), over an earlier one of its name.
  void AddJvmFlag(std::string flag) { options_.jvm_flags.push_back(std::move(flag)); }
  // Returns once it serves clients.
  void Start();
  // SIGTERM and SIGKILL. Both return once it is gone.
  void Stop() { End(SIGTERM); }
  void Kill() { End(SIGKILL); }

  // The reply to "srvr", "mntr" and the like; empty if there is none.
  std::string FourLetter(std::string_view word) const;
  // "standalone", "leader" or "follower"; empty while it does not serve.
  std::string Mode() const;

 private:
  friend class ZooKeeperEnsemble;

  void Launch();
  void WaitUntilServing() const;
  void End(int signal);

  ZooKeeperOptions options_;
  TempDir directory_;
  int port_ = FreePort();
  std::optional<Process> process_;
};

// Three voting members, all serving on construction.
class ZooKeeperEnsemble {
 public:
  static constexpr size_t kSize = 3;

  explicit ZooKeeperEnsemble(ZooKeeperOptions options = {});

  // Every member's address, joined by commas.
  std::string address() const;
  ZooKeeperServer& member(size_t index) { return *members_.at(index); }

  // Both wait for an election to end.
  ZooKeeperServer& Leader() { return MemberInMode("leader"); }
  ZooKeeperServer& Follower() { return MemberInMode("follower"); }

  // Starts all stopped members together; one alone would wait for a quorum in vain.
  void Start();

 private:
  ZooKeeperServer& MemberInMode(std::string_view mode);

  std::vector<std::unique_ptr<ZooKeeperServer>> members_;
};

// $ZKCH_TEST_SERVER, or else a server started on first use and kept until the program ends.
std::string SharedServerAddress();

// A top-level path that no other test uses, such as /zkch-test-3fa81c0d52e7. It is not created.
std::string FreshPrefix();

}  // namespace zkch::test
