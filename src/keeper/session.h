// One libzookeeper_mt handle, from its connection to its first failure.
//
// A handle is never reused after a disconnection: once it has expired, a transaction given to it
// corrupts the heap, and on Keeper every disconnection expires it.
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>

#include "keeper/destination.h"
#include "keeper/net/relay.h"

struct _zhandle;

namespace zkch {

// Not thread-safe. Paths are validated by the caller, and get the chroot here.
class Session {
 public:
  // The session has synced with the leader on return. Unauthenticated if TLS or the identity is
  // refused.
  static absl::StatusOr<std::unique_ptr<Session>> Open(const Route& route,
                                                       const Destination& options,
                                                       absl::Time deadline);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  bool alive();
  const Route& route() const { return route_; }
  const SessionInfo& info() const { return info_; }
  // Going by the handshake, in which only ClickHouse Keeper gives the session no password.
  bool on_keeper() const { return on_keeper_; }

  // Each fills `results` in order, and returns how many paths were answered before the session
  // failed, if it did.
  size_t Fetch(Paths paths, absl::StatusOr<Node>* results);
  size_t Fetch(Paths paths, absl::StatusOr<Names>* results);
  size_t Fetch(Paths paths, absl::StatusOr<NameList>* results);
  size_t Fetch(Paths paths, absl::StatusOr<Acl>* results);

  // Only WriteRights may call it: a denied transaction can crash an older Keeper.
  std::vector<CommitResult> Commit(absl::Span<const Transaction> transactions);
  // Whether the ACL of `node` allows that type of operation: on its children for a create or a
  // remove, and otherwise on itself. Changes nothing. Empty if the session failed.
  std::optional<bool> Allows(Operation::Type type, const std::string& node);
  bool Sync();

 private:
  // What a completion needs. It lives until the reply has come or the handle is closed.
  struct Request {
    Session* session = nullptr;
    void* result = nullptr;
    std::optional<int> code;
    bool sent = false;

    void Complete(int reply_code);
    // Stores what `decode` gives in the result of the request that `context` is, and completes it.
    template <typename Decode>
    static void Deliver(const void* context, int reply_code, const Decode& decode);
  };
  // Starts request `index` and returns the client's code; nonzero means no completion will come.
  using Start = std::function<int(size_t index, Request* request)>;

  Session(std::string chroot, absl::Duration timeout)
      : chroot_(std::move(chroot)), timeout_(timeout) {}

  std::vector<Request> Pipeline(size_t count, size_t window, const Start& start);
  template <typename T, typename Call>
  size_t ReadEach(Paths paths, absl::StatusOr<T>* results, const Call& call);
  std::string OnServer(const std::string& path) const;
  void Close();

  const std::string chroot_;
  absl::Duration timeout_;
  _zhandle* handle_ = nullptr;
  Route route_;
  std::unique_ptr<Relay> relay_;
  SessionInfo info_;
  bool on_keeper_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  size_t completed_ = 0;
  size_t wanted_ = 0;  // The count of completions at which the caller wants to be woken.
  bool failed_ = false;
  bool timed_out_ = false;
  bool auth_failed_ = false;
};

}  // namespace zkch
