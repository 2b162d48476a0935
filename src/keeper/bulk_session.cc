#include "keeper/bulk_session.h"

#include <absl/time/clock.h>

#include "base/status.h"
#include "keeper/multi_read.h"

namespace zkch {
namespace {

constexpr int32_t kSyncOpcode = 9;
constexpr int32_t kAuthOpcode = 100;
constexpr int32_t kAuthXid = -4;
constexpr int32_t kCloseOpcode = -11;
constexpr int32_t kUnimplementedCode = -6;
constexpr int32_t kMarshallingCode = -5;
constexpr int32_t kKeeperNotReady = 42;

constexpr size_t kMaxSmallFrame = 4096;
// A batch can be asked for again in pieces, but one huge list of children cannot.
constexpr size_t kMaxBatchFrame = size_t{32} << 20;
constexpr size_t kMaxSingleFrame = size_t{1} << 30;

}  // namespace

absl::StatusOr<std::unique_ptr<BulkSession>> BulkSession::Open(const Route& route,
                                                               const Destination& options) {
  ZKCH_ASSIGN_OR_RETURN(std::unique_ptr<Channel> channel,
                        Channel::Open(route, options.tls, options.timeout));
  std::unique_ptr<BulkSession> session(new BulkSession(std::move(channel), options.address.chroot));
  ZKCH_RETURN_IF_ERROR(session->Handshake(options));
  if (!options.identity.empty()) ZKCH_RETURN_IF_ERROR(session->Authenticate(options.identity));
  return session;
}

BulkSession::~BulkSession() {
  // Keeper does not answer this, so no answer is awaited.
  if (!awaited_.empty() || granted_timeout_ == absl::ZeroDuration()) return;
  try {
    BeginRequest(kCloseOpcode);
    SendFrame().IgnoreError();
  } catch (const std::exception&) {
    // The session expires by itself, and owns nothing.
  }
}

bool BulkSession::stale() const {
  return absl::Now() - last_sent_ > granted_timeout_ / 2 || next_xid_ > (1 << 30);
}

absl::Status BulkSession::Handshake(const Destination& options) {
  const auto timeout_ms = static_cast<int32_t>(
      absl::ToInt64Milliseconds(std::clamp(options.timeout, absl::Seconds(1), absl::Minutes(10))));
  std::string password = options.password;
  password.resize(kKeeperPasswordBytes);
  out_.clear();
  JuteWriter(out_).Int(0).Int(0).Long(0).Int(timeout_ms).Long(0).String(password).Byte(0);
  ZKCH_RETURN_IF_ERROR(SendFrame());
  ZKCH_RETURN_IF_ERROR(ReadFrame(kMaxSmallFrame));
  JuteReader in(in_);
  const int32_t version = in.Int();
  const int32_t granted_ms = in.Int();
  in.Long();
  in.String();
  if (version == kKeeperNotReady) return absl::UnavailableError("the Keeper has no leader");
  if (!in.ok() || version != 0 || in.left() > 1)
    return absl::DataLossError("the handshake is not ZooKeeper's");
  if (granted_ms <= 0) return absl::UnavailableError("the server grants no session");
  granted_timeout_ = absl::Milliseconds(granted_ms);
  return absl::OkStatus();
}

absl::Status BulkSession::Authenticate(const std::string& identity) {
  out_.clear();
  awaited_.push_back(kAuthXid);
  JuteWriter(out_).Int(0).Int(kAuthXid).Int(kAuthOpcode).Int(0).String("digest").String(identity);
  ZKCH_RETURN_IF_ERROR(SendFrame());
  ZKCH_ASSIGN_OR_RETURN(const Reply reply, ReadReply(kMaxSmallFrame));
  return reply.code == 0 ? absl::OkStatus()
                         : absl::UnauthenticatedError("the server refuses the identity");
}

void BulkSession::BeginRequest(int32_t opcode) {
  out_.clear();
  awaited_.push_back(next_xid_++);
  JuteWriter(out_).Int(0).Int(awaited_.back()).Int(opcode);
}

// The first four bytes of `out_` are room for the length.
absl::Status BulkSession::SendFrame() {
  std::string length;
  JuteWriter(length).Int(static_cast<int32_t>(out_.size() - 4));
  out_.replace(0, 4, length);
  last_sent_ = absl::Now();
  return channel_->Write(out_);
}

absl::Status BulkSession::ReadFrame(size_t max_bytes) {
  if (in_.capacity() > kMaxBatchFrame / 2) std::string().swap(in_);
  in_.resize(4);
  ZKCH_RETURN_IF_ERROR(channel_->Read(in_.data(), 4));
  const int32_t length = JuteReader(in_).Int();
  if (length < 0) return absl::DataLossError("a reply has a negative length");
  const auto size = static_cast<size_t>(length);
  if (size > max_bytes) {
    return Error(max_bytes == kMaxBatchFrame ? absl::StatusCode::kResourceExhausted
                                             : absl::StatusCode::kDataLoss,
                 "a reply of {} bytes is over the limit of {}", size, max_bytes);
  }
  // Memory is taken as the bytes arrive, not on the word of the length.
  for (size_t filled = 0; filled < size; filled = in_.size()) {
    in_.resize(std::min(size, std::max<size_t>(2 * filled, size_t{1} << 20)));
    ZKCH_RETURN_IF_ERROR(channel_->Read(in_.data() + filled, in_.size() - filled));
  }
  in_.resize(size);
  return absl::OkStatus();
}

absl::StatusOr<BulkSession::Reply> BulkSession::ReadReply(size_t max_bytes) {
  ZKCH_RETURN_IF_ERROR(ReadFrame(max_bytes));
  JuteReader in(in_);
  const int32_t xid = in.Int();
  in.Long();
  const int32_t code = in.Int();
  if (!in.ok() || xid != awaited_.front()) return absl::DataLossError("a reply is out of order");
  awaited_.pop_front();
  return Reply{code, std::string_view(in_).substr(in_.size() - in.left())};
}

absl::Status BulkSession::Sync() {
  BeginRequest(kSyncOpcode);
  JuteWriter(out_).String("/");
  ZKCH_RETURN_IF_ERROR(SendFrame());
  ZKCH_ASSIGN_OR_RETURN(const Reply reply, ReadReply(kMaxSmallFrame));
  if (reply.code == 0) return absl::OkStatus();
  return Error(absl::StatusCode::kUnavailable, "a sync fails with error {}", reply.code);
}

template <typename T>
absl::Status BulkSession::Send(Paths paths) {
  BeginRequest(kMultiReadOpcode);
  EncodeMultiRead<T>(chroot_, paths, out_);
  return SendFrame();
}

template <typename T>
absl::Status BulkSession::Receive(Paths paths, absl::StatusOr<T>* results) {
  ZKCH_ASSIGN_OR_RETURN(const Reply reply,
                        ReadReply(paths.size() > 1 ? kMaxBatchFrame : kMaxSingleFrame));
  if (reply.code == 0) return DecodeMultiRead(reply.body, paths, results);
  if (reply.code == kNoAuthCode) return absl::PermissionDeniedError("no permission");
  if (reply.code == kUnimplementedCode || reply.code == kMarshallingCode) {
    return absl::UnimplementedError("the server does not have MultiRead");
  }
  return Error(absl::StatusCode::kUnavailable, "MultiRead fails with error {}", reply.code);
}

template absl::Status BulkSession::Send<Node>(Paths);
template absl::Status BulkSession::Send<Names>(Paths);
template absl::Status BulkSession::Send<NameList>(Paths);
template absl::Status BulkSession::Receive(Paths, absl::StatusOr<Node>*);
template absl::Status BulkSession::Receive(Paths, absl::StatusOr<Names>*);
template absl::Status BulkSession::Receive(Paths, absl::StatusOr<NameList>*);

}  // namespace zkch
