#include "generated/properties.h"

#include <algorithm>
#include <filesystem>

#include "support/testing.h"
#include "zkch/check/orphans.h"
#include "zkch/keeper/path.h"
#include "zkch/repair/executor.h"
#include "zkch/repair/planner.h"

namespace zkch::test::generated {
namespace {

bool IsWritable(const std::string& path) { return Legible(path) == path; }

bool AnyHolds(const std::vector<Blocks>& ranges, const std::string& partition, int block) {
  return std::ranges::any_of(ranges, [&](const Blocks& r) { return r.Holds(partition, block); });
}

std::string WhyRefused(const absl::StatusOr<Plan>& plan) {
  if (!plan.ok()) return plan.status().ToString();
  if (!plan->blockers.empty()) return plan->blockers[0].path + ": " + plan->blockers[0].reason;
  if (!plan->refusals.empty()) return plan->refusals[0].path + ": " + plan->refusals[0].reason;
  return "the plan leaves it out";
}

class Trial {
 public:
  Trial(const World& world, const Question& question, MemoryTree& tree)
      : world_(world), question_(question), tree_(tree), answer_{question.request} {}

  // Returns whether the tree may have changed.
  bool Run(const std::string& journal) {
    const absl::StatusOr<Plan> plan = PlanWithWaivers();
    const bool accepted = plan.ok() && plan->status().ok();
    if (!question_.mistake.empty()) {
      if (accepted) Fail("believed: " + question_.mistake, "the plan was not refused");
      answer_.events.insert(question_.mistake);
      return false;
    }
    if (plan.ok() && IsBlockedByLookalike(*plan)) return false;
    if (plan.ok() && request().repair == Repair::kClean) CheckVerdicts(*plan);
    const bool applies = accepted && !plan->actions.empty();
    if (applies) ApplyAndCompare(*plan, journal);
    CheckDeadReplicasWent(plan);
    if (accepted) CheckDeadEntriesWent(*plan);
    return applies;
  }

  Answer TakeAnswer() { return std::move(answer_); }

 private:
  const Request& request() const { return answer_.request; }

  void Fail(std::string kind, const std::string& detail) {
    answer_.violations.push_back({std::move(kind), Legible(detail)});
  }

  // The operator accepts each risk that the plan names, at the path where it names it. Only
  // `owner-alive` would override the sign of life that gives a mistake away.
  absl::StatusOr<Plan> PlanWithWaivers() {
    absl::StatusOr<Plan> plan = MakePlan(tree_, request());
    if (!plan.ok()) return plan;
    const size_t given = request().waivers.size();
    for (const Refusal& refusal : plan->refusals) {
      if (refusal.accept.empty()) continue;
      const Risk risk = Must(ParseWaiver(refusal.accept)).risk;
      if (risk == Risk::kOwnerAlive && !question_.mistake.empty()) continue;
      answer_.request.waivers.push_back({risk, refusal.path});
      answer_.events.insert(ToString(Waiver{risk}));
    }
    return request().waivers.size() == given ? plan : MakePlan(tree_, request());
  }

  // A stranger's `host` in a replica is a `host` that cannot be parsed. It may name any server, so
  // it rightly blocks the plan.
  bool IsBlockedByLookalike(const Plan& plan) const {
    return std::ranges::any_of(plan.blockers, [&](const Gap& gap) {
      const auto node = world_.nodes.find(gap.path);
      return BaseName(gap.path) == "host" && node != world_.nodes.end() &&
             node->second.unit->kind == Unit::Kind::kLookalike;
    });
  }

  bool Waived(Risk risk, const std::string& path) const {
    return std::ranges::any_of(request().waivers, [&](const Waiver& waiver) {
      return waiver.risk == risk && IsAtOrUnder(path, waiver.path);
    });
  }

  bool Remains(const Unit& unit) const {
    const absl::StatusOr<Node> node = tree_.ReadOne(unit.path);
    return node.ok() && node->data.find(unit.registry_text) != std::string::npos;
  }

  // Every orphan is taken by `clean`, and nothing else is.
  void CheckVerdicts(const Plan& plan) {
    Cluster cluster = Must(Scan(tree_, request().scan));
    for (auto needs = DetailsForOrphans(cluster, request().check); !needs.empty();
         needs = DetailsForOrphans(cluster, request().check)) {
      Must(LoadDetails(tree_, needs, cluster));
    }
    std::set<std::string> orphans;
    for (const Finding& finding : FindOrphans(cluster, request().check).findings) {
      if (finding.verdict == Verdict::kOrphan) orphans.insert(finding.path);
    }
    std::set<std::string> taken;
    for (const Action& action : plan.actions) {
      Names paths = action.nodes.empty() ? Names{action.path} : action.nodes;
      // A Kafka tree goes with its last replica.
      if (const KafkaTree* kafka = cluster.FindKafkaTree(action.path); kafka != nullptr) {
        if (!kafka->users.empty()) paths.clear();
        for (const TreeUser& user : kafka->users) paths.push_back(user.path);
      }
      for (const std::string& path : paths) {
        taken.insert(path);
        // A table stands for its replicas, and a database goes with its last one.
        const Database* database = cluster.FindDatabase(path);
        const bool implied = (database != nullptr && !database->replicas.empty()) ||
                             (action.type == Action::Type::kDropReplica &&
                              orphans.contains(std::string(ParentPath(ParentPath(path)))));
        if (!implied && !orphans.contains(path)) Fail("cleaned what is no orphan", path);
      }
    }
    for (const std::string& path : orphans) {
      if (plan.status().ok() && taken.contains(path)) continue;
      return Fail("orphan that clean does not take", path + ": " + WhyRefused(plan));
    }
  }

  void ApplyAndCompare(const Plan& plan, const std::string& journal) {
    const Outcome outcome = Apply(tree_, plan, {.journal = journal});
    std::filesystem::remove(journal);
    if (!outcome.status.ok()) {
      const std::string reason = outcome.refusals.empty()
                                     ? outcome.status.ToString()
                                     : outcome.refusals[0].path + ": " + outcome.refusals[0].reason;
      Fail("accepted plan stopped", reason);
    }
    for (const Action& action : plan.actions) {
      answer_.events.emplace(ToString(action.type));
      for (const std::string& detail : action.details) {
        if (detail.find("smaller or unmutated") != std::string::npos)
          answer_.events.insert("proven part");
      }
    }
    CheckOwnedNodes(plan);
    for (const Unit& unit : world_.units) {
      if (!unit.only_copy.empty() && !tree_.ReadOne(unit.only_copy).ok() &&
          !Waived(Risk::kDataLoss, unit.path)) {
        Fail("rows or offsets went without data-loss", unit.only_copy);
      }
      if (Remains(unit)) continue;
      if (!unit.registry_text.empty() && !MayGo(unit)) Fail(KindOfHarm(plan, unit), unit.path);
      if (unit.kind == Unit::Kind::kReplica) CheckParts(plan, unit);
      if (unit.has_locks && !Waived(Risk::kZeroCopy, unit.path)) {
        Fail("table with locks went without zero-copy", unit.path);
      }
      if (unit.has_definitions && !Waived(Risk::kDataLoss, unit.path)) {
        Fail("definitions went without data-loss", unit.path);
      }
    }
  }

  // A KeeperMap's entry names only a UUID. If a clone has no replica that shows it to have that
  // UUID too, nothing tells its entries from those that the server with the inventory has lost.
  bool IsOfHiddenClone(const Unit& entry) const {
    const Machine& clone = *entry.machine;
    const auto shows_it = [&](const Unit& unit) {
      return unit.kind == Unit::Kind::kReplica && unit.machine == &clone && unit.address &&
             !unit.nested;
    };
    size_t own = 0;
    size_t same_uuid = 0;
    for (const ServerInventory& owner : request().check.evidence.inventories) {
      same_uuid += owner.inventory.server_uuid == clone.uuid ? 1 : 0;
      own += owner.server.Matches(clone.own_name.host, *clone.own_name.port) ? 1 : 0;
    }
    return entry.whole->engine == "KeeperMap" && same_uuid > 0 && own == 0 &&
           std::ranges::none_of(world_.units, shows_it);
  }

  bool MayGo(const Unit& unit) const {
    if (!std::ranges::all_of(unit.replicas, [&](const Unit* r) { return MayGo(*r); })) return false;
    if (!unit.owned) return true;
    if (unit.is_replica()) return !unit.active && unit.machine == question_.given_up;
    if (unit.kind == Unit::Kind::kTreeEntry) return IsOfHiddenClone(unit);
    if (unit.kind == Unit::Kind::kTask) return Waived(Risk::kSkippedDdl, unit.path);
    if (unit.kind == Unit::Kind::kLock) return Waived(Risk::kZeroCopy, unit.path);
    return false;
  }

  // Says how a unit came to be harmed, so that faults can be counted by kind.
  std::string KindOfHarm(const Plan& plan, const Unit& unit) const {
    if (unit.kind == Unit::Kind::kStranger) return "harmed a stranger's node";
    if (unit.kind == Unit::Kind::kLock) return "harmed a lock of a server that exists";
    if (unit.kind == Unit::Kind::kTreeEntry || unit.kind == Unit::Kind::kFileLock ||
        unit.kind == Unit::Kind::kSharedTree) {
      return "harmed: " + unit.state;
    }
    const Unit& tree = unit.whole != nullptr ? *unit.whole : unit;
    for (const Action& action : plan.actions) {
      if (action.path == tree.path || !IsAtOrUnder(tree.path, action.path)) continue;
      return tree.nested ? "harmed a nested table" : "harmed a table by taking its folder";
    }
    if (unit.owned && unit.created_ms == kYoungMs && !unit.is_replica()) {
      return "harmed what is being created";
    }
    return tree.replicas.empty() ? "harmed a " + unit.state : "harmed another server's replica";
  }

  void CheckOwnedNodes(const Plan& plan) {
    for (const auto& [path, before] : world_.nodes) {
      const Unit& unit = *before.unit;
      if (MayGo(unit) && !before.node.stat.ephemeral()) continue;
      const absl::StatusOr<Node> after = tree_.ReadOne(path);
      // A database's replicas learn that one has left from a new entry in its log.
      const bool announces = unit.kind == Unit::Kind::kDatabase &&
                             (path == unit.path + "/max_log_ptr" || path == unit.path + "/log");
      // Its entries are checked one by one.
      const bool registry = unit.kind == Unit::Kind::kSharedTree && path == unit.path + "/registry";
      if (!after.ok() || (!announces && !registry && after->stat.mzxid != before.node.stat.mzxid)) {
        Fail(KindOfHarm(plan, unit), path);
      } else if (!announces && after->stat.pzxid != before.node.stat.pzxid) {
        CheckNewChildren(path);
      }
    }
  }

  // All that may be new in what has an owner is the status of a host that is gone, and the task's
  // directories for it.
  void CheckNewChildren(const std::string& parent) {
    for (const std::string& name : Must(tree_.ListOne(parent))) {
      const auto is_its_status = [&](const Machine& machine) {
        return machine.gone() && BaseName(parent) == "finished" &&
               name == HostIdOf(machine.cluster_name);
      };
      const std::string path = ChildPath(parent, name);
      if (world_.nodes.contains(path) || std::ranges::any_of(world_.machines, is_its_status)) {
        continue;
      }
      if (BaseName(parent).starts_with("query-") && (name == "active" || name == "finished")) {
        CheckNewChildren(path);
      } else {
        Fail("wrote into what has an owner", path);
      }
    }
  }

  // Rows survive in any part of a replica that stays and can serve them. Mutated rows survive only
  // where they are mutated too, or will be.
  void CheckParts(const Plan& plan, const Unit& replica) {
    std::vector<Blocks> safe = replica.whole->dropped;
    std::vector<Blocks> mutated = safe;
    for (const Unit* peer : replica.whole->replicas) {
      if (!peer->can_serve || !Remains(*peer)) continue;
      for (const auto& [name, blocks] : peer->parts) {
        safe.push_back(blocks);
        if (blocks.mutated || replica.whole->has_mutation) mutated.push_back(blocks);
      }
    }
    const auto action = std::ranges::find(plan.actions, replica.path, &Action::path);
    for (const auto& [name, part] : replica.parts) {
      const bool declared = Waived(Risk::kDataLoss, replica.path) && action != plan.actions.end() &&
                            std::ranges::count(action->lost_parts, name) > 0;
      for (int block = part.first; block <= part.last && !declared; ++block) {
        if (block == replica.whole->unused_block) continue;
        if (AnyHolds(part.mutated ? mutated : safe, part.partition, block)) continue;
        Fail(AnyHolds(replica.whole->detached, part.partition, block)
                 ? "gave up a part that is only to be detached"
                 : "gave up a part without data-loss",
             replica.path + "/parts/" + name);
      }
    }
  }

  // Refusing everything would be safe, and useless.
  void CheckDeadReplicasWent(const absl::StatusOr<Plan>& plan) {
    const bool cleaning = request().repair == Repair::kClean;
    if (!question_.beyond_doubt || (!cleaning && request().repair != Repair::kDropHost)) return;
    const auto is_plain = [](const Unit& unit) {
      return !unit.nested && !unit.disturbed && IsWritable(unit.path);
    };
    // What `clean` skips may stop drop-host, which is all or nothing.
    const bool accepted = plan.ok() && plan->status().ok();
    if (!cleaning && !accepted && !std::ranges::all_of(world_.units, is_plain)) return;
    const std::vector<ServerName>& named =
        cleaning ? request().check.evidence.gone_hosts : request().hosts;
    const auto is_stated_dead = [&](const Unit* replica) {
      const auto names_it = [&](const ServerName& name) {
        return name.Matches(replica->address->host, *replica->address->port);
      };
      return is_plain(*replica) && replica->address && std::ranges::any_of(named, names_it);
    };
    for (const Unit& whole : world_.units) {
      if (!is_plain(whole) || whole.created_ms == kYoungMs) continue;
      // `clean` takes a table without an active replica whole, or not at all.
      if (cleaning && whole.kind == Unit::Kind::kTable &&
          std::ranges::none_of(whole.replicas, &Unit::active) &&
          !std::ranges::all_of(whole.replicas, is_stated_dead)) {
        continue;
      }
      for (const Unit* replica : whole.replicas) {
        if (!is_stated_dead(replica)) continue;
        answer_.events.insert("dead replica that must go");
        if (Remains(*replica)) Fail("dead replica stayed", replica->path + ": " + WhyRefused(plan));
      }
    }
  }

  // The entries of a server whose UUID is stated gone; and for `clean`, Kafka replicas that are
  // stated gone and dead backups.
  void CheckDeadEntriesWent(const Plan& plan) {
    const bool cleaning = request().repair == Repair::kClean;
    if (!question_.beyond_doubt || (!cleaning && request().repair != Repair::kDropHost)) return;
    const std::vector<ServerName>& named =
        cleaning ? request().check.evidence.gone_hosts : request().hosts;
    for (const Unit& unit : world_.units) {
      const Unit& whole = unit.whole != nullptr ? *unit.whole : unit;
      if (unit.owned || whole.nested || whole.disturbed || !IsWritable(unit.path)) continue;
      bool dead = cleaning && unit.kind == Unit::Kind::kBackup;
      if (unit.kind == Unit::Kind::kTreeEntry && whole.engine == "Kafka") {
        dead = cleaning && std::ranges::count(request().check.evidence.gone_replicas,
                                              unit.machine->replica_name) > 0;
      } else if (unit.kind == Unit::Kind::kTreeEntry) {
        dead = std::ranges::count(named, unit.machine->uuid, &ServerName::host) > 0;
      }
      // A name with control characters keeps the tree, and with it the last of its entries.
      if (!dead || !std::ranges::all_of(whole.replicas, IsWritable, &Unit::path)) continue;
      answer_.events.insert("dead entry that must go");
      if (Remains(unit)) Fail("dead entry stayed", unit.path + ": " + WhyRefused(plan));
    }
  }

  const World& world_;
  const Question& question_;
  MemoryTree& tree_;
  Answer answer_;
};

}  // namespace

Answer Ask(const World& world, const Question& question, std::unique_ptr<MemoryTree>& tree,
           const std::string& journal) {
  Trial trial(world, question, *tree);
  if (trial.Run(journal)) tree = world.MakeTree();
  return trial.TakeAnswer();
}

}  // namespace zkch::test::generated
