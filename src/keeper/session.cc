#include "keeper/session.h"

#include <absl/cleanup/cleanup.h>
#include <absl/time/clock.h>
#include <zookeeper/zookeeper.h>

#include <algorithm>
#include <deque>
#include <thread>

#include "base/status.h"
#include "keeper/errors.h"
#include "keeper/patience.h"

// From zookeeper_log.h, which compiles only with its own folder on the include path.
extern "C" ZooLogLevel logLevel;

namespace zkch {
namespace {

// Far below the server's limit of 1,000 outstanding requests, past which it throttles everyone.
constexpr size_t kReadWindow = 128;
constexpr size_t kWriteWindow = 3;
// Keeper's ZOUTOFMEMORY, which the C client has no name for.
constexpr int kOutOfMemoryCode = -10;

// Whether a code is the server's answer to the request, and not a failure of the session.
bool IsAnswer(int code) {
  switch (code) {
    case ZOK:
    case ZNONODE:
    case ZNOAUTH:
    case ZBADVERSION:
    case ZNOCHILDRENFOREPHEMERALS:
    case ZNODEEXISTS:
    case ZNOTEMPTY:
    case ZINVALIDACL:
    case ZBADARGUMENTS:
      return true;
    default:
      return false;
  }
}

absl::Status ReadError(int code, const std::string& path) {
  if (code == ZNONODE) return NoSuchNode(path);
  if (code == ZNOAUTH) return NoPermission(path);
  return Error(absl::StatusCode::kUnknown, "cannot read {}: {}", path, zerror(code));
}

NodeStat FromClient(const Stat& stat) {
  return {stat.czxid,          stat.mzxid,   stat.pzxid,    stat.ctime,    stat.mtime,
          stat.ephemeralOwner, stat.version, stat.cversion, stat.aversion, stat.numChildren};
}

Acl FromClient(const ACL_vector& list) {
  Acl acl;
  for (const ACL& entry : absl::MakeConstSpan(list.data, static_cast<size_t>(list.count))) {
    if (list.count == 1 && entry.perms == ZOO_PERM_ALL &&
        std::string_view(entry.id.scheme) == "world")
      return {};
    acl.push_back({entry.perms, entry.id.scheme, entry.id.id});
  }
  return acl;
}

CommitResult::Outcome OutcomeOf(int code) {
  using enum CommitResult::Outcome;
  switch (code) {
    case ZOK:
      return kApplied;
    case ZNONODE:
      return kNoNode;
    case ZNODEEXISTS:
      return kNodeExists;
    case ZBADVERSION:
      return kBadVersion;
    case ZNOTEMPTY:
      return kNotEmpty;
    case ZNOAUTH:
      return kDenied;
    default:
      return IsAnswer(code) ? kInvalid : kUnknown;
  }
}

// A transaction in the C client's terms. The client copies it when the call is made.
class ClientMulti {
 public:
  void Add(const Operation& operation, std::string full_path) {
    const char* path = paths_.emplace_back(std::move(full_path)).c_str();
    const int size = static_cast<int>(operation.data.size());
    zoo_op_t* op = &ops_.emplace_back();
    switch (operation.type) {
      case Operation::Type::kCreate:
        zoo_create_op_init(
            op, path, operation.data.data(), size, ToClient(operation.acl),
            (operation.ephemeral ? ZOO_EPHEMERAL : 0) | (operation.sequential ? ZOO_SEQUENCE : 0),
            nullptr, 0);
        break;
      case Operation::Type::kRemove:
        zoo_delete_op_init(op, path, operation.version);
        break;
      case Operation::Type::kSet:
        zoo_set_op_init(op, path, operation.data.data(), size, operation.version, nullptr);
        break;
      case Operation::Type::kCheck:
        zoo_check_op_init(op, path, operation.version);
        break;
    }
  }

  const std::vector<zoo_op_t>& ops() const { return ops_; }

 private:
  const ACL_vector* ToClient(const Acl& acl) {
    if (acl.empty()) return &ZOO_OPEN_ACL_UNSAFE;
    std::vector<ACL>& entries = entries_.emplace_back();
    for (const AclEntry& entry : acl) {
      entries.push_back(
          {entry.permissions,
           {const_cast<char*>(entry.scheme.c_str()), const_cast<char*>(entry.id.c_str())}});
    }
    return &lists_.emplace_back(ACL_vector{static_cast<int32_t>(entries.size()), entries.data()});
  }

  std::vector<zoo_op_t> ops_;
  std::deque<std::string> paths_;
  std::deque<std::vector<ACL>> entries_;
  std::deque<ACL_vector> lists_;
};

// The C client aborts if it cannot start its two threads. This throws instead, and leaves two
// stacks in the C library's cache for them.
void RequireTwoThreads() {
  const std::jthread first([] {});
  const std::jthread second([] {});
}

// The C client refuses bytes 1 to 31 in a path, although Keeper stores them.
bool ClientAccepts(const std::string& path) {
  return std::ranges::none_of(path, [](char c) { return c > 0 && c < 0x20; });
}

}  // namespace

void Session::Request::Complete(int reply_code) {
  const std::lock_guard lock(session->mutex_);
  code = reply_code;
  if (!IsAnswer(reply_code)) session->failed_ = true;
  session->auth_failed_ |= reply_code == ZAUTHFAILED;
  if (++session->completed_ >= session->wanted_ || session->failed_) session->changed_.notify_one();
}

template <typename Decode>
void Session::Request::Deliver(const void* context, int reply_code, const Decode& decode) {
  auto* request = static_cast<Request*>(const_cast<void*>(context));
  try {
    if (reply_code == ZOK)
      *static_cast<absl::StatusOr<decltype(decode())>*>(request->result) = decode();
  } catch (const std::exception&) {
    reply_code = ZSYSTEMERROR;  // An exception must not reach the C client's thread.
  }
  request->Complete(reply_code);
}

absl::StatusOr<std::unique_ptr<Session>> Session::Open(const Route& route,
                                                       const Destination& options,
                                                       absl::Time deadline) {
  // While they log, the threads of all handles write addresses into one buffer without a lock.
  static std::once_flag silenced;
  std::call_once(silenced, [] {
    if (logLevel == ZOO_LOG_LEVEL_INFO) zoo_set_debug_level(static_cast<ZooLogLevel>(0));
  });

  const absl::Time start = absl::Now();
  std::unique_ptr<Session> session(new Session(options.address.chroot, deadline - start));
  const absl::Duration timeout = options.timeout;
  Endpoint endpoint = route.numeric;
  if (options.tls.enabled) {
    ZKCH_ASSIGN_OR_RETURN(session->relay_, Relay::Open(route, options.tls, (deadline - start) / 2));
    endpoint = session->relay_->endpoint();
    session->timeout_ = deadline - absl::Now();
  }
  const auto on_event = [](zhandle_t*, int type, int state, const char*, void* context) {
    if (type != ZOO_SESSION_EVENT || state == ZOO_CONNECTED_STATE) return;
    auto* self = static_cast<Session*>(context);
    const std::lock_guard lock(self->mutex_);
    self->failed_ = true;
    self->auth_failed_ |= state == ZOO_AUTH_FAILED_STATE;
    self->changed_.notify_one();
  };
  // The client wants IPv6 addresses without brackets.
  const std::string host = fmt::format("{}:{}", endpoint.host, endpoint.port);
  const auto timeout_ms = static_cast<int>(
      absl::ToInt64Milliseconds(std::clamp(timeout, absl::Seconds(1), absl::Minutes(10))));
  // With an id of 0 it asks for a new session, and still sends the password.
  clientid_t credentials{};
  options.password.copy(credentials.passwd, sizeof credentials.passwd);
  RequireTwoThreads();
  // This handle stays silent at any level that the program chooses for its own.
  session->handle_ = zookeeper_init2(host.c_str(), on_event, timeout_ms, &credentials,
                                     session.get(), ZOO_NO_LOG_CLIENTENV, [](const char*) {});
  if (session->handle_ == nullptr) return absl::UnavailableError("the client could not start");
  // Otherwise the client resolves the address again for every reply.
  zoo_set_servers_resolution_delay(session->handle_, -1);

  const std::string& identity = options.identity;
  if (!identity.empty() &&
      zoo_add_auth(session->handle_, "digest", identity.data(), static_cast<int>(identity.size()),
                   nullptr, nullptr) != ZOK) {
    return absl::UnavailableError("the connection was closed");
  }

  // A Keeper without a leader completes the handshake, so only an answer proves the session.
  if (!session->Sync()) {
    session->Close();
    if (session->auth_failed_) {
      return absl::UnauthenticatedError(
          "it refuses the identity (Keeper takes no colon in a password)");
    }
    if (session->relay_ && absl::IsUnauthenticated(session->relay_->failure()))
      return session->relay_->failure();
    // The client gives up by itself after two thirds of the session timeout.
    if (session->timed_out_ || absl::Now() - start >= timeout / 2)
      return absl::DeadlineExceededError("no answer in time");
    return absl::UnavailableError("the connection was closed");
  }
  session->timeout_ = timeout;
  session->route_ = route;
  session->info_ = {zoo_client_id(session->handle_)->client_id,
                    absl::Milliseconds(zoo_recv_timeout(session->handle_))};
  session->on_keeper_ = std::ranges::all_of(zoo_client_id(session->handle_)->passwd,
                                            [](char byte) { return byte == 0; });
  return session;
}

Session::~Session() { Close(); }

void Session::Close() {
  // Joins the client's threads, so it must run without the mutex that completions take.
  if (handle_ != nullptr) zookeeper_close(std::exchange(handle_, nullptr));
}

bool Session::alive() {
  const std::lock_guard lock(mutex_);
  return !failed_ && handle_ != nullptr;
}

std::string Session::OnServer(const std::string& path) const {
  return path == "/" && !chroot_.empty() ? chroot_ : chroot_ + path;
}

std::vector<Session::Request> Session::Pipeline(size_t count, size_t window, const Start& start) {
  std::vector<Request> requests(count, Request{this});
  // Also after an exception: completions must not outlive `requests`.
  absl::Cleanup close = [this] { Close(); };
  std::unique_lock lock(mutex_);
  completed_ = 0;
  size_t next = 0;
  while (!failed_ && completed_ < count) {
    while (!failed_ && next < count && next - completed_ < window) {
      Request& request = requests[next];
      lock.unlock();
      const int code = start(next++, &request);
      request.sent = code == ZOK;
      if (!request.sent) request.Complete(code);
      lock.lock();
    }
    const size_t before = completed_;
    wanted_ = next == count ? count : next - window / 2;
    Patience::Await(timeout_, [&](absl::Duration slice) {
      return changed_.wait_for(lock, absl::ToChronoMilliseconds(slice),
                               [&] { return failed_ || completed_ >= wanted_; });
    });
    if (!failed_ && completed_ < wanted_ && (completed_ == before || Patience::Exhausted())) {
      failed_ = timed_out_ = true;
    }
  }
  const bool failed = failed_;
  lock.unlock();
  // Closing may lose completions, but none comes after it, so `requests` may then be read.
  failed ? std::move(close).Invoke() : std::move(close).Cancel();
  return requests;
}

template <typename T, typename Call>
size_t Session::ReadEach(Paths paths, absl::StatusOr<T>* results, const Call& call) {
  const std::vector<Request> requests =
      Pipeline(paths.size(), kReadWindow, [&](size_t index, Request* request) {
        request->result = &results[index];
        if (!ValidatePath(paths[index]).ok()) return int{ZBADARGUMENTS};
        return call(OnServer(paths[index]).c_str(), request);
      });
  for (size_t i = 0; i < requests.size(); ++i) {
    const int code = requests[i].code.value_or(ZCONNECTIONLOSS);
    if (!IsAnswer(code)) return i;
    if (code == ZOK) continue;
    const absl::Status valid = ValidatePath(paths[i]);
    results[i] = valid.ok() ? ReadError(code, paths[i]) : valid;
  }
  return requests.size();
}

size_t Session::Fetch(Paths paths, absl::StatusOr<Node>* results) {
  const auto done = [](int code, const char* data, int size, const Stat* stat,
                       const void* context) {
    Request::Deliver(context, code, [&] {
      return Node{size > 0 ? std::string(data, static_cast<size_t>(size)) : std::string(),
                  FromClient(*stat)};
    });
  };
  return ReadEach(paths, results, [&](const char* path, Request* request) {
    return zoo_aget(handle_, path, 0, done, request);
  });
}

size_t Session::Fetch(Paths paths, absl::StatusOr<Names>* results) {
  const auto done = [](int code, const String_vector* children, const void* context) {
    Request::Deliver(context, code, [&] {
      Names names(children->data, children->data + children->count);
      std::ranges::sort(names);
      return names;
    });
  };
  return ReadEach(paths, results, [&](const char* path, Request* request) {
    return zoo_aget_children(handle_, path, 0, done, request);
  });
}

size_t Session::Fetch(Paths paths, absl::StatusOr<NameList>* results) {
  const auto done = [](int code, const String_vector* children, const void* context) {
    Request::Deliver(context, code, [&] {
      const absl::Span<char* const> names(children->data, static_cast<size_t>(children->count));
      size_t bytes = 0;
      for (const std::string_view name : names) bytes += name.size();
      size_t next = 0;
      return NameList(names.size(), bytes, [&] { return names[next++]; });
    });
  };
  return ReadEach(paths, results, [&](const char* path, Request* request) {
    return zoo_aget_children(handle_, path, 0, done, request);
  });
}

size_t Session::Fetch(Paths paths, absl::StatusOr<Acl>* results) {
  const auto done = [](int code, ACL_vector* acl, Stat*, const void* context) {
    Request::Deliver(context, code, [&] { return FromClient(*acl); });
  };
  return ReadEach(paths, results, [&](const char* path, Request* request) {
    return zoo_aget_acl(handle_, path, done, request);
  });
}

bool Session::Sync() {
  const auto done = [](int code, const char*, const void* context) {
    static_cast<Request*>(const_cast<void*>(context))->Complete(code);
  };
  const std::vector<Request> requests = Pipeline(
      1, 1, [&](size_t, Request* request) { return zoo_async(handle_, "/", done, request); });
  return requests.front().code == ZOK && alive();
}

// Keeper looks at the ACL first, so a request that is bound to fail later still tests it.
std::optional<bool> Session::Allows(Operation::Type type, const std::string& node) {
  // A node reaches it only after four billion sets.
  constexpr int kImpossibleVersion = -2;
  static constexpr auto kDone = [](int code, const void* context) {
    static_cast<Request*>(const_cast<void*>(context))->Complete(code);
  };
  const std::string path = OnServer(node);
  const std::string child = ChildPath(path, "zkch-probe");
  // No server stores a node whose ACL has only an unknown scheme.
  ACL entry{ZOO_PERM_ALL, {const_cast<char*>("zkch-probe"), const_cast<char*>("nobody")}};
  const ACL_vector invalid{1, &entry};
  const auto start = [&](size_t, Request* request) {
    switch (type) {
      case Operation::Type::kCreate:
        return zoo_acreate(
            handle_, child.c_str(), "", 0, &invalid, ZOO_EPHEMERAL,
            [](int code, const char*, const void* context) { kDone(code, context); }, request);
      case Operation::Type::kRemove:
        return zoo_adelete(handle_, child.c_str(), kImpossibleVersion, kDone, request);
      case Operation::Type::kSet:
        return zoo_aset(
            handle_, path.c_str(), "", 0, kImpossibleVersion,
            [](int code, const Stat*, const void* context) { kDone(code, context); }, request);
      case Operation::Type::kCheck:
        break;
    }
    return zoo_aget(
        handle_, path.c_str(), 0,
        [](int code, const char*, int, const Stat*, const void* context) { kDone(code, context); },
        request);
  };
  const int code = Pipeline(1, 1, start).front().code.value_or(ZCONNECTIONLOSS);
  if (!IsAnswer(code)) return std::nullopt;
  return code != ZNOAUTH;
}

std::vector<CommitResult> Session::Commit(absl::Span<const Transaction> transactions) {
  using enum CommitResult::Outcome;
  const auto done = [](int code, const void* context) {
    static_cast<Request*>(const_cast<void*>(context))->Complete(code);
  };
  std::vector<std::optional<CommitResult>> local(transactions.size());
  std::vector<std::vector<zoo_op_result_t>> replies(transactions.size());
  const std::vector<Request> requests =
      Pipeline(transactions.size(), kWriteWindow, [&](size_t index, Request* request) {
        local[index] = DecideLocally(transactions[index], info_.id);
        ClientMulti multi;
        for (const Operation& operation : transactions[index].operations()) {
          if (!local[index] && !ClientAccepts(operation.path)) {
            local[index] = {kInvalid, operation.path, "the path holds a control character"};
          }
          multi.Add(operation, OnServer(operation.path));
        }
        if (local[index]) return int{ZBADARGUMENTS};
        if (zoo_state(handle_) != ZOO_CONNECTED_STATE) return int{ZINVALIDSTATE};
        replies[index].resize(multi.ops().size());
        // The blocking form aborts on a reply that has an error and no body.
        return zoo_amulti(handle_, static_cast<int>(multi.ops().size()), multi.ops().data(),
                          replies[index].data(), done, request);
      });

  std::vector<CommitResult> results;
  for (size_t i = 0; i < requests.size(); ++i) {
    if (local[i] || !requests[i].sent) {
      results.push_back(local[i].value_or(CommitResult{kNotSent, {}, "the connection was lost"}));
      continue;
    }
    int code = requests[i].code.value_or(ZCONNECTIONLOSS);
    // The client overlooks the error with which an older Keeper answers a denied transaction: it
    // is in the first result, whichever operation was denied, and not marked as an error.
    for (const zoo_op_result_t& reply : replies[i]) {
      if (code == ZOK) code = reply.err;
    }
    CommitResult& result = results.emplace_back(CommitResult{OutcomeOf(code)});
    if (result.applied()) continue;
    result.detail = timed_out_ ? "no answer in time" : zerror(code);
    if (code == kOutOfMemoryCode) result.detail = "the server is short of memory";
    if (result.outcome == kUnknown) continue;
    const auto failed = std::ranges::find(replies[i], code, &zoo_op_result_t::err);
    const auto index = failed == replies[i].end() ? 0 : failed - replies[i].begin();
    result.path = transactions[i].operations()[static_cast<size_t>(index)].path;
  }
  return results;
}

}  // namespace zkch
