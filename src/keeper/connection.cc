#include "zkch/keeper/connection.h"

#include <absl/time/clock.h>

#include <algorithm>

#include "base/host_port.h"
#include "base/status.h"
#include "keeper/acl_reader.h"
#include "keeper/bulk_reader.h"
#include "keeper/dial.h"
#include "keeper/errors.h"
#include "keeper/patience.h"
#include "keeper/turn.h"
#include "keeper/write_rights.h"

namespace zkch {
namespace {

// Sessions that may fail in a row, with no request answered, before a call gives up.
constexpr int kFruitlessSessions = 3;
// Of nodes that cannot be read. Each takes a request of its own.
constexpr size_t kAclsShownPerBatch = 100;

class LiveTree final : public TreeWriter {
 public:
  LiveTree(Destination options, std::unique_ptr<Session> session)
      : options_(std::move(options)),
        chroot_(options_.address.chroot),
        session_(std::move(session)),
        pacer_(options_.max_rate) {
    if (options_.reader != Reader::kClassic) bulk_.emplace(options_);
  }

  std::vector<absl::StatusOr<Node>> Read(Paths paths) override {
    return Fetch<Node>(paths, value_sizes_, /*may_stop_early=*/false);
  }
  std::vector<absl::StatusOr<Node>> ReadSome(Paths paths) override {
    return Fetch<Node>(paths, value_sizes_, /*may_stop_early=*/true);
  }
  std::vector<absl::StatusOr<Names>> List(Paths paths) override {
    return Fetch<Names>(paths, list_sizes_, /*may_stop_early=*/false);
  }
  std::vector<absl::StatusOr<Names>> ListSome(Paths paths) override {
    return Fetch<Names>(paths, list_sizes_, /*may_stop_early=*/true);
  }
  std::vector<absl::StatusOr<NameList>> ListPacked(Paths paths) override {
    return Fetch<NameList>(paths, list_sizes_, /*may_stop_early=*/true);
  }
  std::vector<absl::StatusOr<Acl>> ReadAcl(Paths paths) override {
    return Fetch<Acl>(paths, acl_sizes_, /*may_stop_early=*/false);
  }
  absl::Time Now() const override { return absl::Now(); }
  std::string chroot() const override { return chroot_; }

  std::vector<CommitResult> Commit(absl::Span<const Transaction> transactions) override try {
    const Turn turn(turns_);
    if (const absl::Status status = turn.status().ok() ? EnsureSession() : turn.status();
        !status.ok()) {
      return {transactions.size(), {CommitResult::Outcome::kNotSent, {}, Message(status)}};
    }
    if (bulk_) bulk_->RequireSync();
    if (!pacer_.limited()) return rights_.Commit(*session_, transactions);
    std::vector<CommitResult> results;
    for (const Transaction& transaction : transactions) {
      absl::SleepFor(pacer_.Reserve(transaction.operations().size(), absl::Now()));
      results.push_back(rights_.Commit(*session_, {&transaction, 1}).front());
    }
    return results;
  } catch (...) {
    return {transactions.size(), {CommitResult::Outcome::kUnknown, {}, Message(CaughtException())}};
  }

  absl::StatusOr<SessionInfo> Sync() override try {
    const Turn turn(turns_);
    ZKCH_RETURN_IF_ERROR(turn.status());
    if (bulk_) bulk_->RequireSync();
    for (int attempt = 0; attempt < kFruitlessSessions; ++attempt) {
      ZKCH_RETURN_IF_ERROR(EnsureSession());
      if (session_->Sync()) return session_->info();
    }
    return KeepsFailing();
  } catch (...) {
    return CaughtException();
  }

  absl::StatusOr<TreeOrigin> Origin() override try {
    if (chroot_.empty()) return TreeWriter::Origin();
    // The server's own nodes are outside the chroot, so it takes another session to see them.
    const Turn turn(turns_);
    ZKCH_RETURN_IF_ERROR(turn.status());
    if (origin_) return *origin_;
    Destination whole = options_;
    whole.address.chroot.clear();
    whole.reader = Reader::kClassic;
    ZKCH_ASSIGN_OR_RETURN(std::unique_ptr<Session> session, Dial(whole, /*patient=*/true));
    ZKCH_ASSIGN_OR_RETURN(origin_,
                          LiveTree(std::move(whole), std::move(session)).TreeWriter::Origin());
    return *origin_;
  } catch (...) {
    return CaughtException();
  }

 private:
  static absl::Status KeepsFailing() {
    return absl::UnavailableError("the server accepts connections, but drops them or stays silent");
  }

  absl::Status EnsureSession() {
    if (Patience::Exhausted()) return WaitGivenUp();
    if (session_ && session_->alive()) return absl::OkStatus();
    if (session_) {
      const std::string lost = NameOfMember();
      session_.reset();
      origin_.reset();
      Note("lost the connection to " + lost);
    }
    // The member that failed goes last.
    std::vector<Endpoint>& members = options_.address.members;
    std::rotate(members.begin(), members.begin() + 1, members.end());
    ZKCH_ASSIGN_OR_RETURN(session_, Dial(options_, /*patient=*/true));
    Note("connected again, to " + NameOfMember());
    return absl::OkStatus();
  }

  std::string NameOfMember() const {
    return FormatHostPort(session_->route().server_name, session_->route().numeric.port);
  }

  void Note(const std::string& note) const {
    if (options_.on_note) options_.on_note(note);
  }

  template <typename T>
  std::vector<absl::StatusOr<T>> Fetch(Paths paths, SizeForecast& forecast,
                                       bool may_stop_early) try {
    const Turn turn(turns_);
    if (!turn.status().ok()) return {paths.size(), turn.status()};
    std::vector<absl::StatusOr<T>> results = FetchHarmlessly<T>(paths, forecast, may_stop_early);
    Names denied;
    for (size_t i = 0; !std::is_same_v<T, Acl> && i < results.size(); ++i) {
      if (absl::IsPermissionDenied(results[i].status()) && denied.size() < kAclsShownPerBatch)
        denied.push_back(paths[i]);
    }
    std::vector<absl::StatusOr<Acl>> acls;
    if (!denied.empty()) acls = FetchInTurn<Acl>(denied, acl_sizes_, /*may_stop_early=*/false);
    size_t next = 0;
    for (absl::StatusOr<T>& result : results) {
      if (!absl::IsPermissionDenied(result.status())) continue;
      std::string why = options_.identity.empty()
                            ? " (no identity was given)"
                            : " (the password is wrong, or the user lacks the right)";
      if (next < acls.size() && acls[next].ok()) why += "; its ACL is " + DescribeAcl(*acls[next]);
      ++next;
      result = absl::PermissionDeniedError(Message(result.status()) + why);
    }
    return results;
  } catch (...) {
    return {paths.size(), CaughtException()};
  }

  // A read of the absent /keeper/availability_zone terminates some Keepers, at every restart too.
  // So that node is asked for only once its parent has listed it.
  template <typename T>
  std::vector<absl::StatusOr<T>> FetchHarmlessly(Paths paths, SizeForecast& forecast,
                                                 bool may_stop_early) {
    const std::string parent = chroot_.empty() ? "/keeper" : "/";
    const std::string zone = ChildPath(parent, "availability_zone");
    if ((!chroot_.empty() && chroot_ != "/keeper") || std::ranges::find(paths, zone) == paths.end())
      return FetchInTurn<T>(paths, forecast, may_stop_early);
    const absl::StatusOr<Names> listed =
        FetchInTurn<Names>({parent}, list_sizes_, /*may_stop_early=*/false).front();
    if (listed.ok() && std::ranges::count(*listed, BaseName(zone)) > 0)
      return FetchInTurn<T>(paths, forecast, may_stop_early);

    Names safe(paths.begin(), paths.end());
    std::ranges::replace(safe, zone, parent);
    std::vector<absl::StatusOr<T>> results = FetchInTurn<T>(safe, forecast, may_stop_early);
    const bool absent = listed.ok() || absl::IsNotFound(listed.status());
    for (size_t i = 0; i < results.size(); ++i) {
      if (paths[i] == zone) results[i] = absent ? NoSuchNode(zone) : listed.status();
    }
    return results;
  }

  template <typename T>
  std::vector<absl::StatusOr<T>> FetchInTurn(Paths paths, SizeForecast& forecast,
                                             bool may_stop_early) {
    Batches<T> batches(paths, pacer_, forecast, chroot_.size(), may_stop_early);
    for (int fruitless = 0; batches.more();) {
      absl::Status status = fruitless < kFruitlessSessions ? EnsureSession() : KeepsFailing();
      const size_t before = batches.answered();
      if (status.ok()) status = FetchInSession(batches);
      if (!status.ok()) {
        batches.FailRest(status);
      } else if (batches.answered() > before) {
        fruitless = 0;
      } else if (!session_->alive()) {
        ++fruitless;
      }
    }
    return batches.Take();
  }

  template <typename T>
  absl::Status FetchInSession(Batches<T>& batches) {
    if constexpr (!std::is_same_v<T, Acl>) {
      if (bulk_ && bulk_->failure().ok()) {
        bulk_->Fetch(*session_, batches);
        return absl::OkStatus();
      }
      if (bulk_) ZKCH_RETURN_IF_ERROR(FallBack());
    }
    const Paths paths = batches.Next();
    batches.Accept(session_->Fetch(paths, batches.slots()));
    batches.Rewind();
    return absl::OkStatus();
  }

  absl::Status FallBack() {
    const std::string reason = Message(bulk_->failure());
    if (options_.reader == Reader::kBulk) {
      return absl::UnavailableError("the bulk reader cannot be used: " + reason);
    }
    bulk_.reset();
    pacer_.Reset();
    Note("using the slower classic reader: " + reason);
    return absl::OkStatus();
  }

  Turn::Queue turns_;
  Destination options_;
  const std::string chroot_;
  std::unique_ptr<Session> session_;
  std::optional<TreeOrigin> origin_;  // Kept for one session: a migration can keep the address.
  std::optional<BulkReader> bulk_;
  WriteRights rights_;
  Pacer pacer_;
  SizeForecast value_sizes_;
  SizeForecast list_sizes_;
  SizeForecast acl_sizes_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<TreeWriter>> Connect(const EnsembleAddress& address,
                                                    const ConnectOptions& options,
                                                    const Control& control) {
  return Interruptible(control, [&]() -> absl::StatusOr<std::unique_ptr<TreeWriter>> {
    if (address.members.empty()) return BadInput("no server is given");
    if (options.timeout <= absl::ZeroDuration()) return BadInput("the timeout must be above zero");
    if (!(options.max_rate >= 0)) return BadInput("the rate cannot be negative");
    if (!options.identity.empty() && options.identity.find(':') == std::string::npos) {
      return BadInput("the identity is not of the form USER:PASSWORD");
    }
    if (options.password.size() > kKeeperPasswordBytes) {
      return BadInput("Keeper's password is longer than its limit of {} bytes",
                      kKeeperPasswordBytes);
    }
    if (const absl::Status files = CheckTlsFiles(options.tls); !files.ok())
      return absl::UnavailableError(files.message());
    ZKCH_RETURN_IF_ERROR(control.Check());
    const Destination destination{options, address};
    ZKCH_ASSIGN_OR_RETURN(std::unique_ptr<Session> session, Dial(destination, /*patient=*/false));
    auto tree = std::make_unique<LiveTree>(destination, std::move(session));
    const absl::Status root = tree->ReadOne("/").status();
    if (absl::IsUnavailable(root)) return root;
    if (absl::IsNotFound(root)) {
      return Error(absl::StatusCode::kUnavailable, "the chroot {} does not exist on the server",
                   address.chroot);
    }
    return tree;
  });
}

}  // namespace zkch
