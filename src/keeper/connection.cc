#include "zkch/keeper/connection.h"

#include <absl/time/clock.h>

#include <algorithm>

#include "base/status.h"
#include "keeper/dial.h"

namespace zkch {
namespace {

// Sessions that may fail in a row, with no request answered, before a call gives up.
constexpr int kFruitlessSessions = 3;

class LiveTree final : public TreeWriter {
 public:
  LiveTree(ConnectOptions options, std::unique_ptr<Session> session)
      : options_(std::move(options)),
        chroot_(options_.address.chroot),
        session_(std::move(session)) {}

  std::vector<absl::StatusOr<Node>> Read(Paths paths) override {
    return Fetch(paths, &Session::Read);
  }
  std::vector<absl::StatusOr<Names>> List(Paths paths) override {
    return Fetch(paths, &Session::List);
  }
  std::vector<absl::StatusOr<Acl>> ReadAcl(Paths paths) override {
    return Fetch(paths, &Session::ReadAcl);
  }
  absl::Time Now() const override { return absl::Now(); }
  std::string chroot() const override { return chroot_; }

  std::vector<CommitResult> Commit(absl::Span<const Transaction> transactions) override {
    const std::lock_guard lock(mutex_);
    if (const absl::Status status = EnsureSession(); !status.ok()) {
      return {transactions.size(), {CommitResult::Outcome::kNotSent, {}, Message(status)}};
    }
    return session_->Commit(transactions);
  }

  absl::StatusOr<SessionInfo> Sync() override {
    const std::lock_guard lock(mutex_);
    for (int attempt = 0; attempt < kFruitlessSessions; ++attempt) {
      ZKCH_RETURN_IF_ERROR(EnsureSession());
      if (session_->Sync()) return session_->info();
    }
    return KeepsFailing();
  }

 private:
  static absl::Status KeepsFailing() {
    return absl::UnavailableError("the server accepts connections, but drops them or stays silent");
  }

  absl::Status EnsureSession() {
    if (session_ && session_->alive()) return absl::OkStatus();
    session_.reset();
    // The member that failed goes last.
    std::vector<Endpoint>& members = options_.address.members;
    std::rotate(members.begin(), members.begin() + 1, members.end());
    ZKCH_ASSIGN_OR_RETURN(session_, Dial(options_, /*patient=*/true));
    return absl::OkStatus();
  }

  template <typename T>
  std::vector<absl::StatusOr<T>> Fetch(Paths paths,
                                       size_t (Session::*call)(Paths, absl::StatusOr<T>*)) {
    const std::lock_guard lock(mutex_);
    std::vector<absl::StatusOr<T>> results(paths.size());
    for (size_t done = 0, fruitless = 0; done < paths.size();) {
      const absl::Status status = fruitless < kFruitlessSessions ? EnsureSession() : KeepsFailing();
      if (!status.ok()) {
        for (; done < paths.size(); ++done) results[done] = status;
        break;
      }
      const size_t answered = (*session_.*call)(paths.subspan(done), &results[done]);
      fruitless = answered == 0 ? fruitless + 1 : 0;
      done += answered;
    }
    return results;
  }

  std::mutex mutex_;
  ConnectOptions options_;
  const std::string chroot_;
  std::unique_ptr<Session> session_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<TreeWriter>> Connect(const ConnectOptions& options) {
  if (options.address.members.empty()) return BadInput("no server is given");
  if (options.timeout <= absl::ZeroDuration()) return BadInput("the timeout must be above zero");
  ZKCH_ASSIGN_OR_RETURN(std::unique_ptr<Session> session, Dial(options, /*patient=*/false));
  auto tree = std::make_unique<LiveTree>(options, std::move(session));
  if (absl::IsNotFound(tree->ReadOne("/").status())) {
    return Error(absl::StatusCode::kUnavailable, "the chroot {} does not exist on the server",
                 options.address.chroot);
  }
  return tree;
}

}  // namespace zkch
