// What the removals of a table and of a database share. Either goes with its last replica.
#pragma once

#include "repair/action_kind.h"
#include "repair/counters.h"

namespace zkch {

// Whether the targets take the table or database, by its path or with its last replica.
template <typename Owner>
bool TakesWhole(const GuardContext& context, const Owner& owner, Action::Type own,
                Action::Type replicas) {
  return (context.targets.Of(own).contains(owner.path) ||
          !context.Taken(replicas, owner).empty()) &&
         !context.KeepsAReplica(owner);
}

// The first look at a table or database that is to go.
struct Remains {
  Node root;
  std::optional<Node> replicas;
};

// Records what the first step changes. Nothing if there is nothing to remove.
absl::StatusOr<std::optional<Remains>> BeginRemoval(Runner& runner, const Step& step);

// Gives each counter the guard, and advances it.
absl::Status AdvanceGuarded(Runner& runner, std::vector<Counter> counters,
                            const Transaction& guard);

}  // namespace zkch
