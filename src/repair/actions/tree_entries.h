// What the actions on the trees of S3Queue, Kafka and KeeperMap share.
#pragma once

#include "check/tree_owners.h"
#include "repair/action_kind.h"

namespace zkch {

// Says in `action` why the entry goes, and asks for a waiver if its server may be alive.
void GuardEntry(GuardContext& context, const SharedTree& tree, const TreeUser& user,
                const UserVerdict& verdict, Action& action);

// The ephemeral child of `registry` that an S3Queue table holds while it reads.
std::string ReaderNodeName(std::string_view entry);

// Refuses if one of the S3Queue's `entries` is reading. Otherwise returns checks that keep it so.
absl::StatusOr<Transaction> GuardIdleReaders(Runner& runner, TreeReader& tree,
                                             const std::string& registry, const Names& entries);

// Why nothing can go back into the tree that the action's premises name, if so.
absl::StatusOr<std::optional<Refusal>> CheckSameTree(TreeReader& tree, const Action& action);

// For the attempt of an undo: refuses with that, or returns checks that the tree is still there.
absl::StatusOr<Transaction> GuardSameTree(Runner& runner, const Action& action);

}  // namespace zkch
