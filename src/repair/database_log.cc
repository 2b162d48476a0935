#include "repair/database_log.h"

#include <algorithm>

#include "base/text.h"
#include "repair/counters.h"
#include "zkch/keeper/path.h"
#include "zkch/model/sequence.h"

namespace zkch {
namespace {

constexpr const char* kEmptyEntry = "version: 1\nquery: \nhosts: []\ninitiator: \n";

// Writes one entry. The lock is held from before the number is drawn until the entry commits.
// Otherwise a later number could commit first, and the workers would skip the earlier one.
class LogWriter {
 public:
  LogWriter(Runner& runner, const std::string& replica)
      : runner_(runner),
        tree_(runner.tree()),
        name_(BaseName(replica)),
        database_(OwnerPath(replica)),
        lock_(ChildPath(database_, "counter_lock")),
        counter_(ChildPath(database_, "counter")),
        log_(ChildPath(database_, "log")) {}

  // False if no replica would read the entry, or the database has no log.
  absl::StatusOr<bool> IsNeeded() {
    const std::vector<absl::StatusOr<Names>> lists =
        tree_.List({ChildPath(database_, "replicas"), counter_, log_});
    for (const absl::StatusOr<Names>& list : lists) {
      if (absl::IsNotFound(list.status())) return false;
      ZKCH_RETURN_IF_ERROR(list.status());
    }
    for (const std::string& entry : *lists[2]) {
      highest_ = std::max(highest_, SequenceNumber(entry).value_or(0));
    }
    return std::ranges::any_of(*lists[0], [&](const std::string& name) { return name != name_; });
  }

  absl::Status Lock() {
    ZKCH_ASSIGN_OR_RETURN(acl_, AclOf(tree_, log_));
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> lock, tree_.Find(lock_));
    if (lock && lock->stat.ephemeral_owner == runner_.session()) return absl::OkStatus();
    if (lock) {
      ZKCH_ASSIGN_OR_RETURN(const bool released, runner_.AwaitExpiry(lock_));
      if (!released) {
        return runner_.Refuse(refusal::kLockHeld, lock_,
                              "Another live session keeps this lock on the database's log.");
      }
    }
    return runner_.Commit(InSession().CreateEphemeral(lock_, name_, acl_));
  }

  absl::Status Write(Transaction change, uint64_t nodes,
                     const std::function<absl::StatusOr<bool>()>& outdated) {
    ZKCH_ASSIGN_OR_RETURN(const int64_t number, DrawUnusedNumber());
    ZKCH_ASSIGN_OR_RETURN(const Names drawn, OwnNumbers());
    const std::string entry = ChildPath(log_, SequenceName("query-", number));
    change.Append(Release(drawn))
        .Create(entry, kEmptyEntry, acl_)
        .Create(entry + "/committed", name_, acl_);
    for (const char* child : {"/active", "/finished", "/synced"})
      change.Create(entry + child, "", acl_);
    ZKCH_ASSIGN_OR_RETURN(const bool stale, outdated());
    if (stale) return TryAgain(database_);
    return runner_.Commit(std::move(change), nodes);
  }

  // A caller may keep its session for long, and the lock would block all DDL meanwhile.
  void Unlock() {
    const absl::StatusOr<std::optional<Node>> lock = tree_.Find(lock_);
    if (!lock.ok() || !*lock || (*lock)->stat.ephemeral_owner != runner_.session()) return;
    tree_.CommitOne(Release(OwnNumbers().value_or(Names())));
  }

 private:
  Transaction InSession() const { return Transaction().OnlyInSession(runner_.session()); }
  Transaction Locked() const { return InSession().Check(lock_, kAnyVersion); }

  Transaction Release(const Names& numbers) const {
    Transaction release = InSession();
    for (const std::string& path : numbers) release.Remove(path, kAnyVersion);
    return release.Remove(lock_, kAnyVersion);
  }

  absl::StatusOr<int64_t> DrawNumber() {
    ZKCH_RETURN_IF_ERROR(
        runner_.Commit(Locked().CreateEphemeralSequential(counter_ + "/cnt-", acl_)));
    ZKCH_ASSIGN_OR_RETURN(const Names drawn, OwnNumbers());
    const std::optional<int64_t> number =
        drawn.empty() ? std::nullopt : SequenceNumber(BaseName(drawn.back()));
    if (!number) return TryAgain(counter_);
    return *number;
  }

  // A tree that was copied node by node counts from zero, and the workers are past such a number.
  // Only a drawn number shows that: a converted Keeper's Stat looks the same, and a jump in the
  // numbers would have the replicas trim entries that they have not run.
  absl::StatusOr<int64_t> DrawUnusedNumber() {
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> last,
                          tree_.Find(ChildPath(database_, "max_log_ptr")));
    if (last) highest_ = std::max<int64_t>(highest_, ParseInt<uint32_t>(last->data).value_or(0));
    ZKCH_ASSIGN_OR_RETURN(const int64_t number, DrawNumber());
    if (number > highest_) return number;
    if (highest_ - number >= kMaxCounterSteps) {
      return runner_.Refuse(refusal::kCounterTooHigh, counter_,
                            "It is too far behind the database's log to number a new entry.");
    }
    ZKCH_RETURN_IF_ERROR(SpendNumbers(runner_, Locked(), counter_, highest_ - number));
    return DrawNumber();
  }

  // The paths of this session's children of the counter, in order.
  absl::StatusOr<Names> OwnNumbers() {
    absl::StatusOr<Names> names = tree_.ListOne(counter_);
    if (absl::IsNotFound(names.status())) return Names();
    ZKCH_RETURN_IF_ERROR(names.status());
    Names own;
    for (const std::string& name : *names) {
      ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, tree_.Find(ChildPath(counter_, name)));
      if (node && node->stat.ephemeral_owner == runner_.session())
        own.push_back(ChildPath(counter_, name));
    }
    return own;
  }

  Runner& runner_;
  TreeWriter& tree_;
  const std::string name_;
  const std::string database_;
  const std::string lock_;
  const std::string counter_;
  const std::string log_;
  Acl acl_;
  int64_t highest_ = 0;
};

}  // namespace

absl::Status CommitAndTellPeers(Runner& runner, const std::string& replica, Transaction change,
                                uint64_t nodes,
                                const std::function<absl::StatusOr<bool>()>& outdated) {
  LogWriter writer(runner, replica);
  ZKCH_ASSIGN_OR_RETURN(const bool needed, writer.IsNeeded());
  if (!needed) return runner.Commit(std::move(change), nodes);
  ZKCH_RETURN_IF_ERROR(writer.Lock());
  absl::Status status = writer.Write(std::move(change), nodes, outdated);
  if (!status.ok()) writer.Unlock();
  return status;
}

}  // namespace zkch
