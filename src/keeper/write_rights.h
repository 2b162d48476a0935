// Keeps from ClickHouse Keeper every transaction that an ACL would deny.
//
// Releases up to 2024 handle the rest of a denied transaction as if it had been applied. A later
// create, or a later check or set that fails, can then crash the server, from an entry that is
// already in its log. So the ACLs that a transaction depends on are read first, and each one that
// is not open is tried once with a single request that changes nothing.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "keeper/session.h"

namespace zkch {

// Not thread-safe. All sessions that it is given must have the same identity.
class WriteRights {
 public:
  // As Session::Commit. On ZooKeeper it sends nothing more.
  std::vector<CommitResult> Commit(Session& session, absl::Span<const Transaction> transactions);

 private:
  using Acls = std::map<std::string, absl::StatusOr<Acl>, std::less<>>;

  // Empty if the session failed.
  static std::optional<Acls> ReadAcls(Session& session, absl::Span<const Transaction> transactions);
  bool IsProven(Operation::Type type, const absl::StatusOr<Acl>& acl) const;
  // The result, if the transaction must not be sent.
  std::optional<CommitResult> Prove(Session& session, const Transaction& transaction,
                                    const Acls& acls);
  // How many may be sent together, given that the first may be sent.
  size_t CountProven(absl::Span<const Transaction> transactions, const Acls& acls) const;

  std::vector<std::pair<Operation::Type, Acl>> proven_;
};

}  // namespace zkch
