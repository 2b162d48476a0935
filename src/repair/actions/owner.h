// What the removals of a table and of a database share. Either goes with its last replica.
#pragma once

#include "repair/action_kind.h"

namespace zkch {

// Whether the targets take the table or database, by its path or with its last replica.
template <typename Owner>
bool TakesWhole(const GuardContext& context, const Owner& owner, Action::Type own,
                Action::Type replicas) {
  return (context.targets.Of(own).contains(owner.path) ||
          !context.Taken(replicas, owner).empty()) &&
         !context.KeepsAReplica(owner);
}

// Without its directory of replicas, no replica can join a table or database. So that goes first.
class OwnerRemoval : public ActionKind {
 public:
  OwnerRemoval(std::string_view name, Phase phase, Batching batching)
      : ActionKind(name, phase, batching, {true, ""}) {}

  absl::StatusOr<bool> IsUnderWay(TreeReader& tree, const Action& action,
                                  bool begun) const override;
  absl::StatusOr<bool> IsFinished(TreeReader& tree, const Action& action, bool begun,
                                  const GuardContext& context) const override;
  void Anticipate(const Action& action, ReadAhead& reads) const override;
};

// The first look at a table or database that is to go.
struct Remains {
  std::optional<Node> replicas;
};

// Records what the first step changes. Nothing if there is nothing to remove.
absl::StatusOr<std::optional<Remains>> BeginRemoval(Runner& runner, const Step& step,
                                                    TreeReader& tree, Batch& batch);

}  // namespace zkch
