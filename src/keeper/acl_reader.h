// The ACLs of a walk's nodes, with as few requests as AclReading allows.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <optional>

#include "zkch/keeper/origin.h"
#include "zkch/keeper/walk.h"
#include "zkch/keeper/writer.h"

namespace zkch {

// What a server's answer says of a node's ACL.
NodeAcl AclFromAnswer(absl::StatusOr<Acl> answer);

// "digest:alice rwcda, ip:10.0.0.0/8 r". It never holds a password's hash.
std::string DescribeAcl(const Acl& acl);

class AclReader {
 public:
  // `tree` is null if it has no ACLs to give.
  AclReader(TreeWriter* tree, AclReading reading) : tree_(tree), reading_(reading) {}

  // One for each node. Fails only if the server is lost.
  absl::StatusOr<std::vector<NodeAcl>> Read(const std::vector<WalkedNode>& batch);

 private:
  std::vector<size_t> Sample(const std::vector<WalkedNode>& batch);
  absl::Status Fetch(const std::vector<WalkedNode>& batch, const std::vector<size_t>& indexes,
                     std::vector<NodeAcl>& acls);

  TreeWriter* tree_;
  AclReading reading_;
  uint64_t nodes_ = 0;
  std::optional<Acl> common_;  // What every ACL read so far has been.
  absl::flat_hash_set<size_t> kinds_;
};

}  // namespace zkch
