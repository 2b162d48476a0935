// A read-only server on 127.0.0.1 that answers as ClickHouse Keeper's source says it does. It
// stands in for a real Keeper, which Debian does not package.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "support/socket.h"
#include "zkch/keeper/reader.h"

namespace zkch::test {

struct KeeperScript {
  // As before mid 2026: one unreadable node fails a whole MultiRead.
  bool refuses_whole_batch = false;
  // Version 42 in the handshake.
  bool leaderless = false;
  // May change the frame that answers a MultiRead, length included. An empty one closes the
  // connection, as a release without MultiRead does.
  std::function<void(std::string& frame)> tamper;
};

class ScriptedKeeper {
 public:
  struct Batch {
    size_t reads = 0;
    size_t reply_bytes = 0;
  };

  // `tree` must outlive it.
  explicit ScriptedKeeper(TreeReader& tree, KeeperScript script = {});
  ScriptedKeeper(const ScriptedKeeper&) = delete;
  ScriptedKeeper& operator=(const ScriptedKeeper&) = delete;
  ~ScriptedKeeper();

  std::string address() const { return LoopbackAddress(port_); }
  std::vector<Batch> batches();
  // Single reads and listings, which only the C client sends.
  size_t plain_reads() const { return plain_reads_; }

 private:
  void Serve(const Descriptor& socket);
  // Appends the result's body, and returns its error code.
  int32_t Answer(int32_t opcode, const std::string& path, std::string& out);

  TreeReader& tree_;
  const KeeperScript script_;
  const int port_ = FreePort();
  const Descriptor listener_ = ListenOn(port_);
  std::atomic<size_t> plain_reads_ = 0;
  std::atomic<int64_t> sessions_ = 0;
  std::mutex mutex_;
  std::vector<Batch> batches_;
  std::list<std::pair<Descriptor, std::jthread>> connections_;
  std::thread acceptor_;
};

}  // namespace zkch::test
