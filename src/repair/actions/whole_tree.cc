#include "repair/actions/whole_tree.h"

#include "check/obstacles.h"
#include "repair/purge.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

// Whether the list of users holds more than, or is not, the one that was judged. A backup has no
// premises there: any write to it refuses the run.
absl::StatusOr<bool> HasNewUser(TreeReader& tree, const Action& action, const std::string& users) {
  if (action.type == Action::Type::kRemoveBackup) return false;
  bool found = false;
  ZKCH_RETURN_IF_ERROR(Walk(tree, users, [&](const std::vector<WalkedNode>& batch) {
    for (const auto& [path, node] : batch) {
      // The children of a user are not users.
      if (node.stat.ephemeral() || (path != users && ParentPath(path) != users)) continue;
      const auto judged = std::ranges::find(action.premises, path, &Premise::path);
      found |= judged == action.premises.end() || judged->czxid != node.stat.czxid ||
               judged->version != node.stat.version;
    }
    return absl::OkStatus();
  }));
  return found;
}

// One attempt at one tree.
class TreeDrop {
 public:
  TreeDrop(Runner& runner, const Step& step, const DropProtocol& protocol, TreeHold& hold)
      : runner_(runner), step_(step), action_(step.action), protocol_(protocol), hold_(hold) {}

  absl::Status Run() try {
    ZKCH_ASSIGN_OR_RETURN(bool goes, IsStillDead());
    if (!goes) return absl::OkStatus();
    ZKCH_RETURN_IF_ERROR(hold_.AwaitOthers());
    ZKCH_RETURN_IF_ERROR(hold_.Pin());
    ZKCH_RETURN_IF_ERROR(ReadTop());
    // After the reads, so that no user among them goes unjudged.
    ZKCH_ASSIGN_OR_RETURN(goes, IsStillDead());
    if (!goes) return absl::OkStatus();
    if (!Holds(top_, hold_.pin)) return TryAgain(hold_.root);
    ZKCH_RETURN_IF_ERROR(CheckAndRecordTop());

    Transaction removal = RemoveAtOnce(top_).OnlyInSession(runner_.session());
    if (whole_ && runner_.HasRoom({}, removal.operations().size(), removal.WireSize(0)))
      return runner_.Commit(std::move(removal), recorded_);
    ZKCH_RETURN_IF_ERROR(ShutOutUsers());
    ZKCH_RETURN_IF_ERROR(RemoveContents());
    return RemoveFrame();
  } catch (...) {
    return CaughtException();
  }

 private:
  absl::StatusOr<bool> IsStillDead() {
    ZKCH_ASSIGN_OR_RETURN(const bool joined, HasNewUser(runner_.tree(), action_, hold_.users));
    ZKCH_ASSIGN_OR_RETURN(const bool gone, IsGone(runner_.tree(), action_));
    if (joined && !gone)
      runner_.Note(action_.path + " is kept, because a table has joined or left it meanwhile.");
    return !joined && !gone;
  }

  // Reads the frame and the users, and the rest too if that is little.
  absl::Status ReadTop() {
    int64_t room = 400;
    const auto descend = [&](const WalkedNode& item) {
      if (IsAtOrUnder(item.path, hold_.users) || item.path == hold_.mark) return true;
      if (hold_.InFrame(ChildPath(item.path, "child"))) return true;
      room -= item.node.stat.num_children;
      whole_ &= room >= 0;
      return whole_;
    };
    const auto keep = [&](std::vector<WalkedNode>& batch) {
      std::ranges::move(batch, std::back_inserter(top_));
      return absl::OkStatus();
    };
    return Walk(runner_.tree(), hold_.root, keep, {.descend = descend});
  }

  // What this run, or an earlier attempt of it, has added to the tree.
  bool IsOwn(const WalkedNode& item) const {
    if (item.path == hold_.mark) return item.node.stat.czxid > action_.judged_zxid;
    return (item.path == hold_.pin || item.path == hold_.lock) &&
           item.node.stat.ephemeral_owner == runner_.session();
  }

  // A KeeperMap table shows no life but its writes.
  absl::Status RefuseIfWritten(const WalkedNode& item, bool with_children) {
    const NodeStat& stat = item.node.stat;
    ZKCH_RETURN_IF_ERROR(RefuseMisfit(runner_, hold_.root, protocol_.layout(), item));
    if (item.path == hold_.lock_version ||
        std::max(stat.mzxid, with_children ? stat.pzxid : 0) <= action_.judged_zxid) {
      return absl::OkStatus();
    }
    return runner_.Refuse(refusal::kWrittenSince, item.path,
                          "It has been written since the plan was made, so the tree is in use.");
  }

  absl::Status CheckAndRecordTop() {
    // Once the users are gone, the lists of children change by this run's own removals.
    const bool untouched = Holds(top_, hold_.users);
    std::vector<WalkedNode> record;
    for (const WalkedNode& item : top_) {
      if (!IsOwn(item)) {
        ZKCH_RETURN_IF_ERROR(RefuseIfWritten(item, untouched && item.path != hold_.root));
        record.push_back(item);
      } else if (const auto parent =
                     std::ranges::find(record, ParentPath(item.path), &WalkedNode::path);
                 parent != record.end()) {
        --parent->node.stat.num_children;
      }
    }
    recorded_ = record.size();
    return runner_.Record(step_, std::move(record));
  }

  absl::Status ShutOutUsers() {
    std::vector<WalkedNode> users;
    std::ranges::copy_if(top_, std::back_inserter(users), [&](const WalkedNode& item) {
      return IsAtOrUnder(item.path, hold_.users);
    });
    Transaction change = RemoveAtOnce(users);
    if (users.empty()) change.CheckAbsent(hold_.users);
    ZKCH_ASSIGN_OR_RETURN(const Acl acl, AclOf(runner_.tree(), hold_.root));
    ZKCH_RETURN_IF_ERROR(hold_.TakeLock(acl, change));
    std::erase_if(top_, [&](const WalkedNode& item) {
      return IsAtOrUnder(item.path, hold_.users) || !hold_.InFrame(item.path) ||
             item.path == hold_.mark || item.node.stat.ephemeral();
    });
    return runner_.Commit(std::move(change), users.size());
  }

  absl::Status RemoveContents() {
    Names frame;
    for (const WalkedNode& item : top_) frame.push_back(item.path);
    Purge purge(runner_, step_, hold_.Guard());
    const auto inspect = [&](const WalkedNode& item) { return RefuseIfWritten(item, false); };
    ZKCH_RETURN_IF_ERROR(
        purge.Add(hold_.root, {hold_.users, hold_.mark, hold_.lock, hold_.pin}, frame, inspect));
    return purge.Finish();
  }

  absl::Status RemoveFrame() {
    for (WalkedNode& item : top_) {
      if (item.path == hold_.lock_version) item.node.stat.version = kAnyVersion;
    }
    Transaction last = hold_.Guard();
    last.Remove(hold_.lock.empty() ? hold_.pin : hold_.lock, kAnyVersion);
    if (!hold_.mark.empty()) last.Remove(hold_.mark, kAnyVersion);
    return runner_.Commit(last.Append(RemoveAtOnce(top_)), top_.size());
  }

  Runner& runner_;
  const Step step_;
  const Action& action_;
  const DropProtocol& protocol_;
  TreeHold& hold_;
  std::vector<WalkedNode> top_;  // Parents first. Once the users are shut out, only the frame.
  bool whole_ = true;            // `top_` holds all of the tree.
  uint64_t recorded_ = 0;
};

}  // namespace

void WholeTreeRemoval::AskForDetails(const GuardContext& context, Wanted& wanted) const {
  const Cluster& cluster = context.cluster;
  for (const std::string& path : context.targets.Of(type_)) {
    if (cluster.FindSharedTree(path) != nullptr || cluster.FindBackup(path) != nullptr)
      context.AskToInspect(path, wanted);
  }
}

std::optional<Action> WholeTreeRemoval::GuardContents(GuardContext& context,
                                                      const std::string& path,
                                                      const NodeStat& stat) const {
  if (!context.Passes(FindObstacle(context.cluster, path))) return std::nullopt;
  return Action{.type = type_,
                .path = path,
                .czxid = stat.czxid,
                .judged_zxid = context.cluster.inspections.at(path).last_zxid};
}

absl::StatusOr<bool> WholeTreeRemoval::IsUnderWay(TreeReader& tree, const Action& action,
                                                  bool begun) const {
  if (!begun) return false;
  return LacksChild(tree, action, protocol_.users);
}

absl::StatusOr<bool> WholeTreeRemoval::IsFinished(TreeReader& tree, const Action& action,
                                                  bool /*begun*/,
                                                  const GuardContext& /*context*/) const {
  // If a table has joined, it stays.
  ZKCH_ASSIGN_OR_RETURN(const bool joined,
                        HasNewUser(tree, action, ChildPath(action.path, protocol_.users)));
  if (joined) return true;
  return IsGone(tree, action);
}

absl::Status WholeTreeRemoval::Run(Runner& runner, Steps steps) const {
  TreeHold hold(runner, protocol_, steps.front().action.path);
  return hold.Release(TreeDrop(runner, steps.front(), protocol_, hold).Run());
}

}  // namespace zkch
