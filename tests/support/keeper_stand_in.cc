// Connections, sessions and four-letter words. Requests are in keeper_requests.cc.
#include "support/keeper_stand_in.h"

#include <absl/time/clock.h>
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <stdexcept>

#include "keeper/jute.h"
#include "support/testing.h"
#include "zkch/keeper/path.h"
#include "zkch/keeper/walk.h"

namespace zkch::test {

KeeperStandIn::KeeperStandIn(KeeperOptions options)
    : options_(std::move(options)),
      port_(options_.port == 0 ? FreePort() : options_.port),
      listener_(ListenOn(port_)),
      storage_(options_.flaw) {
  if (!listener_.valid()) throw std::runtime_error("cannot listen on " + address());
  storage_.Place("/keeper", {});
  storage_.Place("/keeper/api_version", {{options_.multi_read ? "2" : "0"}});
  storage_.Place("/keeper/feature_flags", {{options_.multi_read ? "\x40" : std::string(1, '\0')}});
  storage_.Place("/keeper/config", {{"server.1=localhost:9234;participant;1\n"}});
  // Keeper does not keep this count up.
  At("/keeper").node.stat.num_children = 0;
  acceptor_ = std::thread([this] {
    while (true) {
      Descriptor socket(static_cast<int>(
          TEMP_FAILURE_RETRY(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC))));
      if (!socket.valid()) return;
      // One whose thread has asked itself to stop is done.
      connections_.remove_if(
          [](auto& old) { return old.second.get_stop_token().stop_requested(); });
      const std::lock_guard lock(mutex_);
      auto& connection = connections_.emplace_back(std::move(socket), std::jthread());
      connection.second = std::jthread([this, &connection] {
        Serve(connection.first);
        shutdown(connection.first.get(), SHUT_RDWR);
        const std::lock_guard done(mutex_);
        connection.second.request_stop();
      });
    }
  });
}

KeeperStandIn::~KeeperStandIn() {
  shutdown(listener_.get(), SHUT_RDWR);
  acceptor_.join();
  for (const auto& connection : connections_) shutdown(connection.first.get(), SHUT_RDWR);
  connections_.clear();
}

KeeperStorage::Entry& KeeperStandIn::At(const std::string& path) {
  KeeperStorage::Entry* entry = storage_.Find(path);
  if (entry == nullptr) throw std::runtime_error("the stand-in has no " + path);
  return *entry;
}

void KeeperStandIn::Import(TreeReader& source, const std::string& root) {
  const auto place = [&](std::vector<WalkedNode>& batch) {
    const std::lock_guard lock(mutex_);
    for (auto& [path, node] : batch) {
      const int64_t counter = node.stat.next_sequence();
      node.stat.stored_sequence = -1;
      storage_.Place(path == "/" ? root : ChildPath(root, path.substr(1)), {node, {}, counter});
    }
    return absl::OkStatus();
  };
  Must(Walk(source, "/", place, {.exclude = {"/keeper"}}));
}

void KeeperStandIn::Convert(const std::string& root) {
  const std::lock_guard lock(mutex_);
  At(root).node.stat.cversion = static_cast<int32_t>(At(root).counter);
  for (auto& [key, entry] : storage_.entries()) {
    if (IsAtOrUnder(key.first, root))
      entry.node.stat.cversion = static_cast<int32_t>(entry.counter);
  }
}

int64_t KeeperStandIn::Counter(const std::string& path) {
  const std::lock_guard lock(mutex_);
  return At(path).counter;
}

void KeeperStandIn::SetCounter(const std::string& path, int64_t counter) {
  const std::lock_guard lock(mutex_);
  At(path).counter = counter;
}

void KeeperStandIn::SetAcl(const std::string& path, Acl acl) {
  const std::lock_guard lock(mutex_);
  At(path).acl = std::move(acl);
  ++At(path).node.stat.aversion;
}

void KeeperStandIn::SetLeaderless(bool on) {
  const std::lock_guard lock(mutex_);
  leaderless_ = on;
  for (const auto& [id, client] : clients_) {
    if (on && client.socket != nullptr) shutdown(client.socket->get(), SHUT_RDWR);
  }
}

void KeeperStandIn::SetMemoryFull(bool on) {
  const std::lock_guard lock(mutex_);
  memory_full_ = on;
}

void KeeperStandIn::SetAnswer(const std::string& word, std::string text) {
  const std::lock_guard lock(mutex_);
  answers_[word] = std::move(text);
}

void KeeperStandIn::Harm(const std::string& harm) const {
  if (options_.on_harm) return options_.on_harm(harm);
  ADD_FAILURE() << "a real Keeper could have been harmed by " << harm;
}

// No timer is needed: only a request can see that a session has ended.
void KeeperStandIn::ExpireSessions() {
  const absl::Time now = absl::Now();
  std::erase_if(clients_, [&](const auto& item) {
    const bool expired = now - item.second.last_seen > item.second.timeout;
    if (expired) storage_.RemoveEphemerals(item.first);
    return expired;
  });
}

int64_t KeeperStandIn::Greet(const Descriptor& socket, const std::string& hello) {
  JuteReader in(hello);
  const int32_t protocol = in.Int();
  in.Long();
  const int32_t asked_ms = in.Int();
  in.Long();  // Every connection is a new session, whichever it asks to resume.
  const std::string_view password = in.String();
  std::string expected = options_.password;
  expected.resize(16);
  if (protocol != 0 || !in.ok() || (!options_.password.empty() && password != expected)) return 0;
  const absl::Duration timeout = std::clamp(absl::Milliseconds(asked_ms == 0 ? 30'000 : asked_ms),
                                            options_.min_session_timeout, absl::Seconds(100));
  const std::lock_guard lock(mutex_);
  const int64_t id = leaderless_ ? 0 : ++sessions_;
  if (id != 0) clients_[id] = {{id}, timeout, absl::Now(), storage_.zxid(), &socket};
  std::string reply;
  JuteWriter(reply)
      .Int(leaderless_ ? 42 : 0)
      .Int(static_cast<int32_t>(absl::ToInt64Milliseconds(timeout)))
      .Long(id)
      .String(std::string(16, '\0'));
  SendFrame(socket, reply);
  return id;
}

void KeeperStandIn::Serve(const Descriptor& socket) {
  const std::optional<std::string> start = ReceiveExactly(socket, 4);
  if (!start) return;
  const int32_t length = JuteReader(*start).Int();
  if (length != 44 && length != 45) {
    SendAll(socket, AnswerWord(*start));
    return;
  }
  const int64_t id = Greet(socket, ReceiveExactly(socket, length).value_or(""));
  if (id == 0) return;
  for (bool open = true; open;) {
    const std::optional<std::string> request = ReceiveFrame(socket);
    if (!request || (options_.max_request_size > 0 && request->size() > options_.max_request_size))
      break;
    JuteReader in(*request);
    const int32_t xid = in.Int();
    const int32_t opcode = in.Int();
    std::unique_lock lock(mutex_);
    ++requests_;
    ExpireSessions();
    std::optional<Reply> reply = Reply{wire::kSessionExpired};
    if (const auto client = clients_.find(id); client != clients_.end()) {
      client->second.last_seen = absl::Now();
      reply = Answer(client->second, opcode, in);
    }
    if (!reply) break;
    std::string frame;
    JuteWriter(frame).Int(xid).Long(storage_.zxid()).Int(reply->code);
    lock.unlock();
    if (reply->code == 0) frame += reply->body;
    open = SendFrame(socket, frame) && reply->code != wire::kSessionExpired;
  }
  // The session, and its ephemeral nodes, stay until it times out.
  const std::lock_guard lock(mutex_);
  if (!clients_.contains(id)) return;
  Client& client = clients_.at(id);
  client.socket = nullptr;
  client.timeout = std::min(client.timeout, options_.dropped_session_timeout);
}

std::string KeeperStandIn::AnswerWord(const std::string& word) {
  const auto among = [&](std::string_view words) {
    return words.find(" " + word + " ") != std::string_view::npos;
  };
  const std::lock_guard lock(mutex_);
  ExpireSessions();
  if (among(" rcvr rqld ydld rcfg csnp srst crst rclc clrs lgrq jmfp ")) {
    Harm("the word " + word + ", which changes its state");
    return "";
  }
  if (answers_.contains(word)) return answers_.at(word);
  if (leaderless_ && among(" mntr srvr stat cons conf dirs wchs "))
    return "This instance is not currently serving requests";

  const std::string version = old() ? "v23.8.0.0-stand-in" : "v26.7.0.0-stand-in";
  const int64_t zxid = storage_.zxid();
  size_t bytes = 0, ephemerals = 0, connected = 0;
  for (const auto& [key, entry] : storage_.entries()) {
    bytes += key.first.size() + key.second.size() + entry.node.data.size();
    if (entry.node.stat.ephemeral()) ++ephemerals;
  }
  std::string clients;
  for (const auto& [id, client] : clients_) {
    if (client.socket == nullptr) continue;
    ++connected;
    clients += fmt::format(" 127.0.0.1:0(recved=0,sent=0,sid=0x{:016x})\n", id);
  }
  const std::string server = fmt::format(
      "Latency min/avg/max: 0/0/0\nReceived: {0}\nSent: {0}\nConnections: {1}\nOutstanding: 0\n"
      "Zxid: {2}\nMode: standalone\nNode count: {3}\n",
      requests_, connected, old() ? std::to_string(zxid) : fmt::format("{:#x}", zxid),
      storage_.entries().size());
  const std::map<std::string, std::string> answers{
      {"ruok", "imok"},
      {"isro", "rw"},
      {"apiv", At("/keeper/api_version").node.data},
      {"srvr", fmt::format("ClickHouse Keeper version: {}\n{}", version, server)},
      {"stat",
       fmt::format("ClickHouse Keeper version: {}\nClients:\n{}\n{}", version, clients, server)},
      {"cons", clients + "\n"},
      {"envi", fmt::format("Environment:\nclickhouse.keeper.version={}\n", version)},
      {"conf", fmt::format("server_id=1\ntcp_port={}\nquorum_reads=false\n", port_)},
      {"dirs", "snapshot_dir_size: 0\nlog_dir_size: 0\n"},
      {"wchs", "0 connections watching 0 paths\nTotal watches:0\n"},
      {"ftfl", fmt::format("filtered_list\t0\nmulti_read\t{:d}\n", options_.multi_read)},
      {"lgif",
       fmt::format("first_log_idx\t1\nfirst_log_term\t1\nlast_log_idx\t{0}\nlast_log_term\t1\n"
                   "last_committed_log_idx\t{0}\nleader_committed_log_idx\t{0}\n"
                   "target_committed_log_idx\t{0}\nlast_snapshot_idx\t0\n",
                   zxid)},
      {"mntr",
       fmt::format("zk_version\t{0}\nzk_avg_latency\t0\nzk_max_latency\t0\nzk_min_latency\t0\n"
                   "zk_packets_received\t{1}\nzk_packets_sent\t{1}\nzk_num_alive_connections\t{2}\n"
                   "zk_outstanding_requests\t0\nzk_server_state\tstandalone\nzk_znode_count\t{3}\n"
                   "zk_watch_count\t0\nzk_ephemerals_count\t{4}\nzk_approximate_data_size\t{5}\n"
                   "zk_key_arena_size\t0\nzk_latest_snapshot_size\t0\n"
                   "zk_open_file_descriptor_count\t{2}\nzk_max_file_descriptor_count\t1024\n"
                   "zk_followers\t0\nzk_synced_followers\t0\n",
                   version, requests_, connected, storage_.entries().size(), ephemerals, bytes)}};
  return answers.contains(word) ? answers.at(word) : "";
}

KeeperStandIn& SharedKeeper(KeeperRelease release) {
  if (release == KeeperRelease::k2023) {
    static KeeperStandIn old({.release = release, .min_session_timeout = absl::Seconds(1)});
    return old;
  }
  static KeeperStandIn recent({.release = release, .min_session_timeout = absl::Seconds(1)});
  return recent;
}

}  // namespace zkch::test
