#include "repair/actions/whole_tree.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

constexpr std::string_view kPinPrefix = "zkch-";

std::string PathIfAny(const std::string& root, std::string_view relative) {
  return relative.empty() ? "" : ChildPath(root, relative);
}

}  // namespace

TreeHold::TreeHold(Runner& runner, const DropProtocol& protocol, std::string root_path)
    : root(std::move(root_path)),
      users(ChildPath(root, protocol.users)),
      mark(PathIfAny(root, protocol.mark)),
      lock(PathIfAny(root, protocol.lock)),
      lock_version(PathIfAny(root, protocol.lock_version)),
      pin(ChildPath(root,
                    fmt::format("{}{:x}", kPinPrefix, static_cast<uint64_t>(runner.session())))),
      runner_(runner),
      frame_(PathIfAny(root, protocol.frame)) {}

bool TreeHold::InFrame(std::string_view path) const {
  return path == root || ParentPath(path) == root || ParentPath(path) == frame_;
}

absl::Status TreeHold::AwaitOthers() {
  const absl::StatusOr<Names> children = runner_.tree().ListOne(root);
  if (absl::IsNotFound(children.status())) return TryAgain(root);
  ZKCH_RETURN_IF_ERROR(children.status());
  Names paths;
  if (!lock.empty()) paths.push_back(lock);
  for (const std::string& name : *children) {
    if (name.starts_with(kPinPrefix)) paths.push_back(ChildPath(root, name));
  }
  for (const std::string& path : paths) {
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> held, runner_.tree().Find(path));
    if (!held || !held->stat.ephemeral() || held->stat.ephemeral_owner == runner_.session())
      continue;
    ZKCH_ASSIGN_OR_RETURN(const bool released, runner_.AwaitExpiry(path));
    if (released) return TryAgain(path);
    return runner_.Refuse(refusal::kLockHeld, path, "Another live session is dropping this tree.");
  }
  return absl::OkStatus();
}

absl::Status TreeHold::Pin() {
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> held, runner_.tree().Find(pin));
  if (held) return absl::OkStatus();
  ZKCH_ASSIGN_OR_RETURN(const Acl acl, AclOf(runner_.tree(), root));
  // The check needs the right to delete. A pin that could not be removed would block the next run.
  return runner_.Commit(Transaction()
                            .CheckAbsent(pin)
                            .CreateEphemeral(pin, "", acl)
                            .OnlyInSession(runner_.session()));
}

absl::Status TreeHold::TakeLock(const Acl& acl, Transaction& change) {
  change.OnlyInSession(runner_.session());
  // Where ClickHouse has no lock, the pin stays in its place.
  if (lock.empty()) {
    change.Check(pin, kAnyVersion);
    return absl::OkStatus();
  }
  change.Remove(pin, kAnyVersion);
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> held, runner_.tree().Find(lock));
  if (held && held->stat.ephemeral_owner == runner_.session()) return absl::OkStatus();
  if (!mark.empty()) {
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> marked, runner_.tree().Find(mark));
    if (!marked) change.Create(mark, "", acl);
  }
  change.CreateEphemeral(lock, "", acl);
  if (lock_version.empty()) return absl::OkStatus();
  // A CREATE that lost its session takes the lock back, unless this version has moved.
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> version, runner_.tree().Find(lock_version));
  if (version) change.Set(lock_version, version->data, version->stat.version);
  return absl::OkStatus();
}

Transaction TreeHold::Guard() const {
  return Transaction()
      .Check(lock.empty() ? pin : lock, kAnyVersion)
      .CheckAbsent(users)
      .OnlyInSession(runner_.session());
}

absl::Status TreeHold::Release(absl::Status status) {
  if (absl::IsAborted(status) || absl::IsUnavailable(status)) return status;
  Names paths{pin};
  if (!lock.empty()) paths.push_back(lock);
  const std::vector<absl::StatusOr<Node>> held = runner_.tree().Read(paths);
  std::vector<Transaction> releases;
  for (size_t i = 0; i < paths.size(); ++i) {
    if (!held[i].ok() || held[i]->stat.ephemeral_owner != runner_.session()) continue;
    releases.push_back(
        Transaction().Remove(paths[i], kAnyVersion).OnlyInSession(runner_.session()));
  }
  // If this fails, they go with the session.
  if (!releases.empty()) runner_.tree().Commit(releases);
  return status;
}

}  // namespace zkch
