// Removes a table's replica: first its `host`, which no server can activate without, then the rest.
// An undo puts `host` back last.
#include <algorithm>

#include "base/text.h"
#include "check/leftovers.h"
#include "check/listed_parts.h"
#include "check/phrases.h"
#include "repair/action_kind.h"
#include "repair/purge.h"
#include "repair/undo_planner.h"
#include "zkch/keeper/path.h"
#include "zkch/model/sequence.h"

namespace zkch {
namespace {

// Planning.

void AddLostParts(GuardContext& context, const Table& table, const Replica& replica,
                  const Coverage& coverage, Action& action) {
  // A plan is held several times over, so the replicas of one table share the limit.
  const size_t limit =
      Action::kMaxListedParts / context.Taken(Action::Type::kDropReplica, table).size();
  std::vector<std::string> peers;
  for (const Replica* peer : coverage.peers) {
    peers.push_back(peer->name + (peer->active ? "" : " (inactive)"));
    action.premises.push_back(SameNode(peer->path + "/host", *peer->host));
    if (peer->is_lost)
      action.premises.push_back(SameVersion(peer->path + "/is_lost", *peer->is_lost));
  }
  for (const NodeRef& node : coverage.grounds)
    action.premises.push_back(SameNode(node.path, node.stat));
  if (coverage.proven_parts > 0) {
    action.details.push_back(
        fmt::format("Its peers hold the rows of {} in smaller or unmutated parts.",
                    Count(coverage.proven_parts, "part")));
  }
  std::vector<std::string_view> lost;
  size_t unlisted = 0;
  auto holds = ListedParts(replica).Finder();
  for (const std::string_view part : coverage.lost_parts) {
    if (!holds(part)) continue;
    if (lost.size() < limit) {
      lost.push_back(part);
    } else {
      ++unlisted;
    }
  }
  action.lost_parts = {lost.begin(), lost.end()};
  action.unlisted_lost_parts = static_cast<int64_t>(unlisted);
  if (!lost.empty()) {
    const std::string parts =
        fmt::format("{} that no surviving, healthy replica covers: {}.",
                    Count(lost.size() + unlisted, "part"), SomeParts(lost, 20, unlisted));
    action.details.push_back("This gives up " + parts);
    context.needs.push_back({Risk::kDataLoss, table.path, replica.path, "It holds " + parts});
  } else if (!peers.empty()) {
    action.details.push_back(fmt::format("Its data survives on {}.", Join(peers)));
  }
  if (coverage.strands_others && replica.host && !replica.lost) {
    const std::string stranded =
        "The replicas that remain are all lost, and will have none to clone from.";
    action.details.push_back(stranded);
    context.needs.push_back({Risk::kDataLoss, table.path, replica.path, stranded});
  }
}

void GuardReplica(GuardContext& context, const Table& table, const Replica& replica,
                  const Coverage& coverage) {
  Action action{Action::Type::kDropReplica, replica.path, replica.stat.czxid};
  action.summary = fmt::format("Remove {}replica {} of {}, with {}.",
                               replica.half_dropped() ? "the half-dropped " : "", replica.name,
                               TableLabel(table), Count(ListedParts(replica).size(), "part"));
  const ReplicaOwner owner{replica.active, "is_active", context.ownership.servers().Of(replica),
                           AddressOf(replica)};
  if (!replica.half_dropped() && !GuardOwner(context, owner, action)) return;
  if (!context.Passes(FindObstacle(context.cluster, replica.path))) return;
  action.judged_zxid = replica.parts_stat ? replica.parts_stat->pzxid : 0;
  action.premises = {SameNode(table.path, table.stat),
                     SameVersion(table.path + "/replicas", *table.replicas_stat)};
  if (replica.host) action.premises.push_back(SameVersion(replica.path + "/host", *replica.host));
  AddLostParts(context, table, replica, coverage, action);
  if (!action.lost_parts.empty() && !coverage.peers.empty()) {
    action.details.emplace_back("Undo cannot bring those back to its peers.");
  }
  context.plan.actions.push_back(std::move(action));
}

// Running.

// Whether the replica still had its `host` when the action was planned.
bool NeedsFence(const Action& action) {
  return std::ranges::count(action.premises, action.path + "/host", &Premise::path) > 0;
}

void WantForFence(const Action& action, ReadAhead& reads) {
  for (const Premise& premise : action.premises) {
    if (!IsAtOrUnder(premise.path, action.path)) reads.Want(premise.path);
  }
  for (const char* child : {"/host", "/is_active", "/is_lost", ""}) reads.Want(action.path + child);
}

absl::Status DraftFence(Runner& runner, const Step& step, TreeReader& tree, Batch& batch) {
  const Action& action = step.action;
  const std::string host_path = action.path + "/host";
  const std::string active_path = action.path + "/is_active";
  const std::string lost_path = action.path + "/is_lost";
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> host, tree.Find(host_path));
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> active, tree.Find(active_path));
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> lost, tree.Find(lost_path));
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> root, FindOriginal(tree, action));
  if (!root) return absl::OkStatus();
  if (active)
    return runner.Refuse(refusal::kReplicaActive, active_path,
                         "The replica's server has woken up.");
  if (!host && NeedsFence(action)) return absl::OkStatus();
  if (host && !NeedsFence(action)) {
    return runner.Refuse(refusal::kTreeChanged, host_path,
                         "The replica was half dropped, and has been restored since.");
  }

  // The checks on peers keep two drops from each counting on the other's replica.
  ZKCH_ASSIGN_OR_RETURN(Transaction fence, GuardPremises(runner, tree, action));
  std::vector<WalkedNode> before{{action.path, *root}};
  fence.CheckAbsent(active_path);
  if (lost) {
    before.push_back({lost_path, *lost});
    fence.Set(lost_path, "1", kAnyVersion);
  }
  if (host) {
    before.push_back({host_path, *host});
    fence.Remove(host_path, host->stat.version);
  } else {
    fence.CheckAbsent(host_path);
  }
  batch.Record(step, std::move(before));
  return batch.Add(std::move(fence), host ? 1 : 0);
}

absl::Status RefuseIfRestored(Runner& runner, const Action& action, bool has_host) {
  if (!has_host) return absl::OkStatus();
  return runner.Refuse(refusal::kTreeChanged, action.path + "/host",
                       "The replica has been restored meanwhile.");
}

bool IsNewPart(const Action& action, const WalkedNode& item) {
  return item.node.stat.czxid > action.judged_zxid &&
         ParentPath(item.path) == action.path + "/parts";
}

absl::Status CheckReplicaNode(Runner& runner, const Action& action, const WalkedNode& item) {
  if (!IsNewPart(action, item)) return RefuseMisfit(runner, action.path, ReplicaLayout(), item);
  return runner.Refuse(
      refusal::kNewPart, item.path,
      "This part appeared after the guards had run: the server is writing, and "
      "may hold the only copy. Stop it before anything else. Then undo the run, or "
      "run drop-replica again, which judges the new parts too.");
}

// In many transactions and bounded memory.
absl::Status EmptyLargeReplica(Runner& runner, const Step& step) {
  const Action& action = step.action;
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> host, runner.tree().Find(action.path + "/host"));
  ZKCH_ASSIGN_OR_RETURN(const bool gone, IsGone(runner.tree(), action));
  if (gone) return absl::OkStatus();
  ZKCH_RETURN_IF_ERROR(RefuseIfRestored(runner, action, host.has_value()));

  const auto inspect = [&](const WalkedNode& item) -> absl::Status {
    // Either may belong to a successor of the same name.
    if (item.path == action.path || IsNewPart(action, item)) {
      ZKCH_ASSIGN_OR_RETURN(const bool replaced, IsGone(runner.tree(), action));
      if (replaced) return TryAgain(action.path);
    }
    return CheckReplicaNode(runner, action, item);
  };
  // A replacement of the same name has a `host` from its first moment.
  Purge purge(runner, step, Transaction().CheckAbsent(action.path + "/host"));
  // Until `parts` is gone, an old server that restarts acknowledges inserts that no peer gets.
  const std::string parts = action.path + "/parts";
  ZKCH_RETURN_IF_ERROR(purge.Add(parts, {}, {}, inspect));
  purge.Barrier();
  ZKCH_RETURN_IF_ERROR(purge.Add(action.path, {parts}, {}, inspect));
  return purge.Finish();
}

// Each in one transaction, which fails on a `host` or a part that has appeared. Those that turn out
// not to fit are added to `large`.
absl::Status EmptySmallReplicas(Runner& runner, Steps steps, std::vector<Step>& large) {
  return RunBatch(runner, steps, WantWhole, [&](const Step& step, ReadAhead& reads, Batch& batch) {
    const Action& action = step.action;
    ZKCH_ASSIGN_OR_RETURN(std::vector<WalkedNode> nodes, reads.TakeSubtree(action));
    if (nodes.empty()) return absl::OkStatus();
    ZKCH_RETURN_IF_ERROR(RefuseIfRestored(runner, action, Holds(nodes, action.path + "/host")));
    for (const WalkedNode& item : nodes)
      ZKCH_RETURN_IF_ERROR(CheckReplicaNode(runner, action, item));
    Transaction removal = RemoveAtOnce(nodes);
    const size_t count = nodes.size();
    if (!runner.HasRoom({}, count, removal.WireSize(0))) {
      large.push_back(step);
      return absl::OkStatus();
    }
    batch.Record(step, std::move(nodes));
    return batch.Add(std::move(removal), count);
  });
}

absl::Status EmptyReplicas(Runner& runner, Steps steps) {
  BySize replicas = SortBySize(runner.tree(), steps, {"parts", "queue"});
  for (const std::vector<Step>& group : replicas.small)
    ZKCH_RETURN_IF_ERROR(EmptySmallReplicas(runner, group, replicas.large));
  for (const Step& step : replicas.large) ZKCH_RETURN_IF_ERROR(EmptyLargeReplica(runner, step));
  return absl::OkStatus();
}

// Undoing.

// Only the order of a queue's entries matters, so high numbers are replaced and not counted up to.
absl::Status RenumberHighQueue(TreeReader& tree, const Restoration& replica) {
  SavedNodes& nodes = *replica.nodes;
  const std::string queue = replica.action->path + "/queue";
  if (PastSavedChildren(nodes, queue) <= kMaxCounterSteps) return absl::OkStatus();
  // Entries that were never removed would be there twice.
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> now, tree.Find(queue));
  if (now && nodes.contains(queue) && now->stat.czxid == nodes.at(queue).node.stat.czxid)
    return absl::OkStatus();
  const std::vector<std::string_view> views = SavedChildren(nodes, queue);
  const Names names(views.begin(), views.end());
  SavedNodes renamed;
  for (const std::string& name : names) {
    auto entry = nodes.extract(ChildPath(queue, name));
    entry.key() = ChildPath(queue, SequenceName("queue-", static_cast<int64_t>(renamed.size())));
    renamed.insert(std::move(entry));
  }
  nodes.merge(renamed);
  return absl::OkStatus();
}

absl::Status CreateReplicaRoots(Runner& runner, std::vector<Restorer>& replicas) {
  ReadAhead reads(runner.tree());
  for (const Restorer& replica : replicas) WantReplicaAndOwner(*replica.item().action, reads);
  ZKCH_RETURN_IF_ERROR(reads.Load());
  Batch batch(runner);
  for (Restorer& replica : replicas) {
    const auto mark_lost = [&](Transaction& create, const Acl& acl) {
      CreateLostMark(create, replica.item(), acl);
    };
    ZKCH_ASSIGN_OR_RETURN(std::optional<Transaction> create, replica.DraftRoot(reads, mark_lost));
    if (create) ZKCH_RETURN_IF_ERROR(batch.Add(*std::move(create), 1));
  }
  return batch.Commit();
}

// Puts back all but `host`. Returns those for which that is still to be created.
absl::StatusOr<std::vector<const Restorer*>> FillReplicas(Runner& runner,
                                                          std::vector<Restorer>& replicas) {
  ReadAhead reads(runner.tree());
  for (const Restorer& replica : replicas) {
    const Action& action = *replica.item().action;
    reads.WantEach(action.path, {});
    WantReplicaAndOwner(action, reads);
  }
  ZKCH_RETURN_IF_ERROR(reads.Load());
  // Each that went into the wrong table must be taken back, so the first failure does not end this.
  absl::Status confirmed;
  for (Restorer& replica : replicas) confirmed.Update(replica.ConfirmRoot(reads).status());
  ZKCH_RETURN_IF_ERROR(confirmed);

  Batch batch(runner);
  std::vector<Counter> counters;
  std::vector<const Restorer*> filled;
  for (Restorer& replica : replicas) {
    const Restoration& item = replica.item();
    const std::string host = item.root() + "/host";
    const absl::StatusOr<Names> children = reads.ListOne(item.root());
    if (absl::IsNotFound(children.status())) return TryAgain(item.root());
    ZKCH_RETURN_IF_ERROR(children.status());
    if (std::ranges::binary_search(*children, "host")) continue;
    const Transaction guard = Transaction().CheckAbsent(host);
    if (!std::ranges::binary_search(*children, "is_lost")) {
      Transaction mark = guard;
      CreateLostMark(mark, item, replica.AclFor(item.root()));
      ZKCH_RETURN_IF_ERROR(runner.Commit(std::move(mark), 1));
    }
    ZKCH_RETURN_IF_ERROR(replica.CreateMissing(batch, guard, {host, item.root() + "/is_lost"},
                                               /*all_absent=*/*children == Names{"is_lost"}));
    const std::string queue = item.root() + "/queue";
    if (const int64_t next = PastSavedChildren(*item.nodes, queue); next > 0) {
      const auto saved = item.nodes->find(queue);
      const int64_t czxid = saved == item.nodes->end() ? -1 : saved->second.node.stat.czxid;
      counters.push_back({Counter::Kind::kSequence, queue, next, czxid, guard});
    }
    if (item.nodes->contains(host)) filled.push_back(&replica);
  }
  ZKCH_RETURN_IF_ERROR(batch.Commit());
  ZKCH_RETURN_IF_ERROR(Advance(runner, std::move(counters)));
  return filled;
}

// Until it has `host`, a clean-up takes the replica for half dropped and may be emptying it. These
// checks notice, for as many nodes as the transaction has room for.
void CheckPresent(const Runner& runner, const Restoration& item, bool direct_children,
                  Transaction& last) {
  for (const auto& [path, saved] : *item.nodes) {
    if ((ParentPath(path) == item.root()) != direct_children || saved.node.stat.ephemeral())
      continue;
    if (!runner.Fits(last)) return;
    last.Check(path, kAnyVersion);
  }
}

// All of a table's replicas get `host` at once. One that woke before the others were whole would
// give up the parts that only they hold.
absl::Status AdmitReplicas(Runner& runner, const std::vector<const Restorer*>& filled) {
  std::map<std::string, std::vector<const Restorer*>> by_directory;
  for (const Restorer* replica : filled) {
    by_directory[std::string(ParentPath(replica->item().root()))].push_back(replica);
  }
  // The versions are read before the peers, so that they vouch for no replica that was not seen.
  ReadAhead reads(runner.tree());
  for (const auto& group : by_directory) reads.Want(group.first);
  ZKCH_RETURN_IF_ERROR(reads.Load());
  for (const auto& group : by_directory) reads.WantEach(group.first, {"host", "is_lost"});
  ZKCH_RETURN_IF_ERROR(reads.Load());

  Batch batch(runner);
  Names notes;
  for (const auto& [directory, replicas] : by_directory) {
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> listed, reads.Find(directory));
    if (!listed) return TryAgain(directory);
    ZKCH_ASSIGN_OR_RETURN(PeerState peers, ReadPeers(reads, directory));
    const bool as_lost = peers.healthy_peer.has_value();
    Transaction& last = peers.guard;
    // As when a replica joins: it makes a log clean-up that has not seen these replicas fail.
    last.Set(directory, listed->data, listed->stat.version);
    for (const Restorer* replica : replicas) {
      const SavedNodes& nodes = *replica->item().nodes;
      const std::string host = replica->item().root() + "/host";
      const std::string lost = replica->item().root() + "/is_lost";
      const std::string before = nodes.contains(lost) ? nodes.at(lost).node.data : "0";
      last.Set(lost, as_lost ? "1" : before, kAnyVersion)
          .Create(host, nodes.at(host).node.data, replica->AclFor(host));
    }
    for (const bool direct_children : {true, false}) {
      for (const Restorer* replica : replicas)
        CheckPresent(runner, replica->item(), direct_children, last);
    }
    ZKCH_RETURN_IF_ERROR(batch.Add(std::move(last), replicas.size()));
    if (as_lost == replicas.front()->item().as_lost) continue;
    notes.push_back(fmt::format("A peer changed meanwhile, so the replicas of {} came back {}.",
                                ParentPath(directory), as_lost ? "marked lost" : "as they were"));
  }
  ZKCH_RETURN_IF_ERROR(batch.Commit());
  std::ranges::move(notes, std::back_inserter(runner.outcome().notes));
  return absl::OkStatus();
}

class DropReplica : public ActionKind {
 public:
  DropReplica() : ActionKind("drop-replica", Phase::kReplicas, Batching::kMany, {true, ""}) {}

  bool SelectOrphan(const Cluster& /*cluster*/, const Finding& orphan,
                    Targets& targets) const override {
    if (orphan.kind != kInactiveReplica && orphan.kind != kHalfDroppedReplica) return false;
    targets.Add(Action::Type::kDropReplica, orphan.path);
    return true;
  }

  void AskForDetails(const GuardContext& context, Wanted& wanted) const override {
    for (const Table& table : context.cluster.tables) {
      const ReplicaList removed = context.Taken(Action::Type::kDropReplica, table);
      if (removed.empty()) continue;
      for (const Replica* replica : removed) {
        if (!replica->active) context.AskToInspect(replica->path, wanted);
      }
      if (auto needs = CoverageWithout(context.ownership, table, removed).needs)
        wanted.tables.push_back(*needs);
    }
  }

  void Guard(GuardContext& context) const override {
    for (const Table& table : context.cluster.tables) {
      const ReplicaList removed = context.Taken(Action::Type::kDropReplica, table);
      if (removed.empty() || !GuardTableState(context, table)) continue;
      const Coverage coverage = CoverageWithout(context.ownership, table, removed);
      for (const Replica* replica : removed) GuardReplica(context, table, *replica, coverage);
    }
  }

  absl::StatusOr<bool> IsUnderWay(TreeReader& tree, const Action& action,
                                  bool /*begun*/) const override {
    // A replica that someone else has fenced is as far along as one that this run did.
    if (!NeedsFence(action)) return false;
    return LacksChild(tree, action, "host");
  }

  absl::StatusOr<bool> IsFinished(TreeReader& tree, const Action& action, bool /*begun*/,
                                  const GuardContext& /*context*/) const override {
    return IsGone(tree, action);
  }

  absl::Status Fence(Runner& runner, Steps steps) const override {
    return RunBatch(runner, steps, WantForFence,
                    [&](const Step& step, ReadAhead& reads, Batch& batch) {
                      return DraftFence(runner, step, reads, batch);
                    });
  }

  absl::Status Run(Runner& runner, Steps steps) const override {
    return EmptyReplicas(runner, steps);
  }

  absl::Status PlanUndo(UndoPlanner& planner, Restoration item) const override {
    item.is_replica = true;
    ZKCH_ASSIGN_OR_RETURN(const bool restorable, planner.IsRestorable(item, "host"));
    if (!restorable) return absl::OkStatus();
    ZKCH_RETURN_IF_ERROR(RenumberHighQueue(planner.tree(), item));
    ZKCH_ASSIGN_OR_RETURN(const PeerState peers,
                          ReadPeers(planner.tree(), std::string(ParentPath(item.root()))));
    item.as_lost = peers.healthy_peer.has_value();
    std::string fate = "It comes back as it was, since no healthy peer stayed.";
    if (!item.nodes->contains(item.root() + "/host")) {
      fate = "It was half dropped, and comes back so: it cannot activate, and hinders its peers.";
    } else if (peers.healthy_peer) {
      fate = fmt::format(
          "It comes back marked lost, and will clone from a peer such as {}. This "
          "does not reverse data-loss: rows that only it held never reach its peers.",
          *peers.healthy_peer);
    }
    planner.AcceptNodes(std::move(item), "the replica").details.push_back(std::move(fate));
    return absl::OkStatus();
  }

  absl::Status Undo(Runner& runner, JournalContents& journal, Restorations items) const override {
    std::vector<Restorer> replicas;
    for (const Restoration& item : items) replicas.emplace_back(runner, journal, item);
    ZKCH_RETURN_IF_ERROR(CreateReplicaRoots(runner, replicas));
    ZKCH_ASSIGN_OR_RETURN(const std::vector<const Restorer*> filled,
                          FillReplicas(runner, replicas));
    return AdmitReplicas(runner, filled);
  }

  void Anticipate(const Action& action, ReadAhead& reads) const override {
    reads.WantEach(std::string(ParentPath(action.path)), {"host", "is_lost"});
    reads.Want(action.path + "/host");
    WantReplicaAndOwner(action, reads);
  }
};

}  // namespace

const ActionKind& DropReplicaKind() {
  static const DropReplica kind;
  return kind;
}

}  // namespace zkch
