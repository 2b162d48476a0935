#include "keeper/write_rights.h"

#include <algorithm>
#include <set>

#include "keeper/errors.h"

namespace zkch {
namespace {

// The node whose ACL decides on the operation. It points into the operation's path.
std::string_view DecidingNode(const Operation& operation) {
  const bool on_parent =
      operation.type == Operation::Type::kCreate || operation.type == Operation::Type::kRemove;
  if (on_parent && ValidatePath(operation.path).ok()) return ParentPath(operation.path);
  return operation.path;
}

CommitResult LostBeforeSending() {
  return {CommitResult::Outcome::kNotSent, {}, "the connection was lost"};
}

}  // namespace

std::optional<WriteRights::Acls> WriteRights::ReadAcls(Session& session,
                                                       absl::Span<const Transaction> transactions) {
  std::set<std::string_view> nodes;
  for (const Transaction& transaction : transactions) {
    for (const Operation& operation : transaction.operations())
      nodes.insert(DecidingNode(operation));
  }
  Names paths(nodes.begin(), nodes.end());
  std::vector<absl::StatusOr<Acl>> results(paths.size());
  if (session.Fetch(paths, results.data()) < paths.size()) return std::nullopt;
  Acls acls;
  for (size_t i = 0; i < paths.size(); ++i)
    acls.emplace(std::move(paths[i]), std::move(results[i]));
  return acls;
}

bool WriteRights::IsProven(Operation::Type type, const absl::StatusOr<Acl>& acl) const {
  // A node that is absent, or whose path is not valid, denies nothing.
  if (!acl.ok()) return !absl::IsPermissionDenied(acl.status());
  return acl->empty() || std::ranges::any_of(proven_, [&](const auto& right) {
           return right.first == type && right.second == *acl;
         });
}

std::optional<CommitResult> WriteRights::Prove(Session& session, const Transaction& transaction,
                                               const Acls& acls) {
  if (auto decided = DecideLocally(transaction, session.info().id)) return decided;
  std::set<std::pair<Operation::Type, std::string_view>> tried;
  for (const Operation& operation : transaction.operations()) {
    const auto& [node, acl] = *acls.find(DecidingNode(operation));
    if (IsProven(operation.type, acl) || !tried.emplace(operation.type, node).second) continue;
    const std::optional<bool> allowed = session.Allows(operation.type, node);
    if (!allowed) return LostBeforeSending();
    if (!*allowed) return CommitResult{CommitResult::Outcome::kDenied, operation.path};
    if (!acl.ok()) continue;
    // The answer holds for other nodes only if it was this ACL that gave it.
    absl::StatusOr<Acl> afterwards;
    if (session.Fetch({node}, &afterwards) == 0) return LostBeforeSending();
    if (afterwards == acl) proven_.emplace_back(operation.type, *acl);
  }
  return std::nullopt;
}

size_t WriteRights::CountProven(absl::Span<const Transaction> transactions,
                                const Acls& acls) const {
  // What the transactions ahead create is not among `acls`.
  std::multimap<std::string_view, Acl> created;
  const auto is_proven = [&](const Operation& operation) {
    const std::string_view node = DecidingNode(operation);
    const auto [first, last] = created.equal_range(node);
    return IsProven(operation.type, acls.find(node)->second) &&
           std::all_of(first, last,
                       [&](const auto& made) { return IsProven(operation.type, made.second); });
  };
  for (size_t count = 1; count < transactions.size(); ++count) {
    for (const Operation& operation : transactions[count - 1].operations()) {
      if (!operation.acl.empty()) created.emplace(operation.path, operation.acl);
    }
    if (!std::ranges::all_of(transactions[count].operations(), is_proven)) return count;
  }
  return transactions.size();
}

std::vector<CommitResult> WriteRights::Commit(Session& session,
                                              absl::Span<const Transaction> transactions) {
  if (!session.on_keeper()) return session.Commit(transactions);
  std::vector<CommitResult> results;
  while (results.size() < transactions.size()) {
    const absl::Span<const Transaction> rest = transactions.subspan(results.size());
    const std::optional<Acls> acls = ReadAcls(session, rest);
    if (!acls) {
      results.resize(transactions.size(), LostBeforeSending());
    } else if (std::optional<CommitResult> unsent = Prove(session, rest.front(), *acls)) {
      results.push_back(*std::move(unsent));
    } else {
      const std::vector<CommitResult> sent = session.Commit(rest.first(CountProven(rest, *acls)));
      results.insert(results.end(), sent.begin(), sent.end());
    }
  }
  return results;
}

}  // namespace zkch
