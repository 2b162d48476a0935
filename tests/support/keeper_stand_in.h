// A server on 127.0.0.1 that reads and writes as ClickHouse Keeper's source says it does. It has
// never been compared with a real Keeper. It has one member, no watches and no disk.
//
//   KeeperStandIn keeper({.release = KeeperRelease::k2023});
//   LiveTree live(keeper.address());
//
// A request that is known to harm some release of Keeper fails the running test.
#pragma once

#include <absl/time/time.h>

#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "support/keeper_storage.h"
#include "support/socket.h"

namespace zkch {
class JuteReader;
}

namespace zkch::test {

enum class KeeperRelease : uint8_t {
  // Answers a multi that an ACL denies with a zero header and the error in its first result, and
  // refuses a whole MultiRead over one unreadable node.
  k2023,
  k2026,
};

struct KeeperOptions {
  KeeperRelease release = KeeperRelease::k2026;
  std::string password;  // What <password> must be, if not empty.
  bool multi_read = true;
  size_t max_request_size = 0;  // Zero means no limit.
  // Keeper's default. A dropped connection's ephemeral nodes stay at least this long.
  absl::Duration min_session_timeout = absl::Seconds(10);
  KeeperFlaw flaw = KeeperFlaw::kNone;
  // Ends a dropped connection's session sooner, so that a test can use long timeouts and not wait.
  absl::Duration dropped_session_timeout = absl::InfiniteDuration();
  int port = 0;  // Zero means a free one.
  // Told of a harmful request, instead of the running test.
  std::function<void(const std::string& harm)> on_harm;
};

// Thread-safe. Paths are the server's own, so they include any chroot. Throws on a missing node.
class KeeperStandIn {
 public:
  explicit KeeperStandIn(KeeperOptions options = {});
  KeeperStandIn(const KeeperStandIn&) = delete;
  KeeperStandIn& operator=(const KeeperStandIn&) = delete;
  ~KeeperStandIn();

  std::string address() const { return LoopbackAddress(port_); }
  int port() const { return port_; }

  // Copies a tree with its Stats, to `root`, whose parent must exist. Each counter becomes the
  // node's next_sequence(). Ephemeral nodes keep their owners, and never expire.
  void Import(TreeReader& source, const std::string& root = "/");
  // Leaves all at or under `root` as clickhouse-keeper-converter does: cversion is the counter.
  void Convert(const std::string& root = "/");
  // The number that the next sequential child gets.
  int64_t Counter(const std::string& path);
  void SetCounter(const std::string& path, int64_t counter);
  void SetAcl(const std::string& path, Acl acl);

  // Without a leader it ends its connections, grants no session, and answers few words.
  void SetLeaderless(bool on = true);
  // Past max_memory_usage_soft_limit it refuses writes that add data.
  void SetMemoryFull(bool on = true);
  // Replaces the answer to a four-letter word. An empty one is how a forbidden word is answered.
  void SetAnswer(const std::string& word, std::string text);

 private:
  struct Client {
    KeeperCaller caller;
    absl::Duration timeout;
    absl::Time last_seen;
    int64_t first_zxid = 0;
    const Descriptor* socket = nullptr;  // Null once the connection is gone.
  };
  struct Reply {
    int32_t code = 0;
    std::string body;
  };

  bool old() const { return options_.release == KeeperRelease::k2023; }
  bool Has(KeeperFlaw flaw) const { return options_.flaw == flaw; }
  KeeperStorage::Entry& At(const std::string& path);
  void Harm(const std::string& harm) const;
  void ExpireSessions();

  void Serve(const Descriptor& socket);
  // Returns the session, or 0.
  int64_t Greet(const Descriptor& socket, const std::string& hello);
  // Nothing means that the connection is closed without a reply.
  std::optional<Reply> Answer(Client& client, int32_t opcode, JuteReader& in);
  std::optional<Reply> Multi(const Client& client, JuteReader& in);
  std::optional<Reply> MultiRead(const Client& client, JuteReader& in);
  std::optional<Reply> DeniedMultiOf2023(const std::vector<Operation>& operations);
  Reply Read(const Client& client, int32_t opcode, const std::string& path, bool batched = false);
  Reply Write(const Client& client, Operation operation, bool check_rights);
  std::string StatBytes(const std::string& path);
  std::string AnswerWord(const std::string& word);

  const KeeperOptions options_;
  const int port_;
  const Descriptor listener_;

  std::mutex mutex_;
  KeeperStorage storage_;
  std::map<int64_t, Client> clients_;
  std::map<std::string, std::string> answers_;
  int64_t sessions_ = 0;
  int64_t requests_ = 0;
  bool leaderless_ = false;
  bool memory_full_ = false;

  std::list<std::pair<Descriptor, std::jthread>> connections_;
  std::thread acceptor_;
};

// One of each release, started on first use and kept until the program ends. Its sessions may be
// as short as those of the tests' ZooKeeper.
KeeperStandIn& SharedKeeper(KeeperRelease release = KeeperRelease::k2026);

}  // namespace zkch::test
