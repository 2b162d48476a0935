// A read-only session that speaks MultiRead, which libzookeeper_mt cannot send.
#pragma once

#include <deque>

#include "keeper/destination.h"
#include "keeper/net/channel.h"

namespace zkch {

// Not thread-safe. Requests may be sent ahead; replies are received in their order.
//
// After a failure it is of no further use. Unimplemented: the server lacks MultiRead. DataLoss: it
// breaks the protocol. ResourceExhausted: the reply is too large to take. Otherwise the connection
// failed.
class BulkSession {
 public:
  static absl::StatusOr<std::unique_ptr<BulkSession>> Open(const Route& route,
                                                           const Destination& options);
  BulkSession(const BulkSession&) = delete;
  BulkSession& operator=(const BulkSession&) = delete;
  ~BulkSession();

  // Waits until the server has caught up with its leader.
  absl::Status Sync();

  // T is Node, Names or NameList. Paths are valid, and get the chroot here.
  template <typename T>
  absl::Status Send(Paths paths);

  // PermissionDenied, which leaves the session usable, if the server refuses the whole batch over
  // some of its nodes, as older releases of Keeper do.
  template <typename T>
  absl::Status Receive(Paths paths, absl::StatusOr<T>* results);

  // It sends no pings, so the server ends it if it is left alone.
  bool stale() const;

 private:
  BulkSession(std::unique_ptr<Channel> channel, std::string chroot)
      : channel_(std::move(channel)), chroot_(std::move(chroot)) {}

  struct Reply {
    int32_t code = 0;
    std::string_view body;  // Until the next frame is read.
  };

  absl::Status Handshake(const Destination& options);
  absl::Status Authenticate(const std::string& identity);
  void BeginRequest(int32_t opcode);
  absl::Status SendFrame();
  absl::Status ReadFrame(size_t max_bytes);
  absl::StatusOr<Reply> ReadReply(size_t max_bytes);

  std::unique_ptr<Channel> channel_;
  const std::string chroot_;
  std::string out_;
  std::string in_;
  int32_t next_xid_ = 1;
  std::deque<int32_t> awaited_;
  absl::Duration granted_timeout_;
  absl::Time last_sent_;
};

}  // namespace zkch
