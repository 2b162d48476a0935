// What guards are given, and the parts that several of them share. Guards are pure.
#pragma once

#include <algorithm>

#include "repair/subtree_summary.h"
#include "repair/targets.h"
#include "zkch/cluster/scan.h"
#include "zkch/keeper/transaction.h"

namespace zkch {

// A risk that some change runs.
struct Need {
  Risk risk;
  std::string unit;  // The table or task. A waiver without a path covers only one.
  std::string path;  // What is changed.
  std::string reason;
};

// What guards want read, beyond the scan.
struct Wanted {
  std::vector<DetailRequest> tables;
  DetailRequest whole;  // Only `inspect` and `locks_outside_root`.
  Names nodes;
  Names summaries;
};

// What was read for them, and has no place in a Cluster.
struct PlainNodes {
  NodesByPath nodes;
  std::map<std::string, SubtreeSummary, std::less<>> summaries;
};

struct GuardContext {
  const Ownership& ownership;
  const Cluster& cluster;
  const PlainNodes& plain;
  const Targets& targets;
  Plan& plan;
  std::vector<Need> needs;  // Those that no waiver covers refuse the plan.

  void Refuse(std::string_view code, std::string_view path, std::string reason);
  // Refuses if there is an obstacle, and says whether there is none.
  bool Passes(const std::optional<Refusal>& obstacle);
  // Whether the plan is blocked now, because a sign of life may be in an unreadable node.
  bool BlockOnHiddenLife();

  // Adds a statement that must be run on the replica's server after the plan.
  void FollowWith(const Replica& replica, std::string sql);

  void AskToInspect(const std::string& path, Wanted& wanted) const;
  void AskForNode(const std::string& path, Wanted& wanted) const;

  // The replicas of a table or database that actions of `type` take.
  template <typename Owner>
  auto Taken(Action::Type type, const Owner& owner) const {
    std::vector<const typename decltype(owner.replicas)::value_type*> found;
    for (const auto& replica : owner.replicas) {
      if (targets.Of(type).contains(replica.path)) found.push_back(&replica);
    }
    return found;
  }

  template <typename Owner>
  bool KeepsAReplica(const Owner& owner) const {
    return std::ranges::any_of(owner.replicas,
                               [&](const auto& replica) { return targets.Keeps(replica.path); });
  }
};

// A refusal for each need that the plan's waivers do not cover, which says how to cover it.
std::vector<Refusal> UnmetNeeds(const std::vector<Need>& needs, const Plan& plan);

// A replica of a table or of a database, and what is known of its server.
struct ReplicaOwner {
  bool active = false;
  const char* sign = "";  // The child that shows it to be active.
  const Server* server = nullptr;
  std::optional<ServerName> address;
};

// Judges the server of the replica that `action` removes, and says in the action whose it is. False
// if no waiver can lift the objection.
bool GuardOwner(GuardContext& context, const ReplicaOwner& owner, Action& action);

// False, with an objection, if the table is not wholly read or someone is dropping it.
bool GuardTableState(GuardContext& context, const Table& table);

// The guards of the tasks that actions of `type` take. `guard` adds to the lists, and what a
// selector picked is skipped where a named task would refuse the plan.
struct TaskVerdicts {
  std::vector<Action> actions;
  std::vector<Refusal> objections;
  std::vector<Need> needs;
};
void GuardEachTask(GuardContext& context, Action::Type type,
                   const std::function<void(const DdlTask&, Action, TaskVerdicts&)>& guard);

inline Premise SameVersion(std::string path, const NodeStat& stat) {
  return {std::move(path), stat.czxid, stat.version};
}

inline Premise SameNode(std::string path, const NodeStat& stat) {
  return {std::move(path), stat.czxid, kAnyVersion};
}

}  // namespace zkch
