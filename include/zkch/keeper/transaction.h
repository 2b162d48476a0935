// Changes that a server applies all together or not at all.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "zkch/keeper/node.h"

namespace zkch {

inline constexpr int32_t kAnyVersion = -1;

struct Operation {
  enum class Type : uint8_t { kCreate, kRemove, kSet, kCheck };

  Type type = Type::kCheck;
  std::string path;
  int32_t version = kAnyVersion;
  std::string data;
  Acl acl;
  bool ephemeral = false;
  bool sequential = false;  // The server appends its parent's counter to the path.

  // An upper bound on what it adds to a request, without a chroot.
  size_t WireSize() const;
};

// Holds only operations that both ZooKeeper and ClickHouse Keeper accept.
class Transaction {
 public:
  Transaction& Create(std::string path, std::string data = {}, Acl acl = {});
  Transaction& CreateEphemeral(std::string path, std::string data = {}, Acl acl = {});
  // List the parent to learn the number that the node got.
  Transaction& CreateEphemeralSequential(std::string prefix, Acl acl = {});
  Transaction& Remove(std::string path, int32_t version);
  Transaction& Set(std::string path, std::string data, int32_t version);
  Transaction& Check(std::string path, int32_t version);

  // Creates and removes the node, which fails if it exists or if its parent does not.
  Transaction& CheckAbsent(const std::string& path);

  // The transaction is not sent on any other session. A check of an ephemeral lock needs this:
  // after a reconnection the node may be someone else's.
  Transaction& OnlyInSession(int64_t session);

  Transaction& Add(Operation operation);
  // Adds all its operations, and its session if it has one.
  Transaction& Append(Transaction other);

  const std::vector<Operation>& operations() const { return operations_; }
  int64_t session() const { return session_; }

  // An upper bound on the request's size when every path is prefixed by a chroot of this length.
  size_t WireSize(size_t chroot_size) const { return bytes_ + operations_.size() * chroot_size; }

 private:
  std::vector<Operation> operations_;
  size_t bytes_ = 17;
  int64_t session_ = 0;
};

struct CommitResult {
  enum class Outcome : uint8_t {
    kApplied,
    // The server answered, and applied nothing.
    kNoNode,
    kNodeExists,
    kBadVersion,
    kNotEmpty,
    kDenied,
    kInvalid,
    // Nothing was applied, and trying again may work.
    kNotSent,
    // The reply was lost. Read again before deciding anything.
    kUnknown,
  };

  Outcome outcome = Outcome::kUnknown;
  std::string path;    // Of the operation that failed, if one did.
  std::string detail;  // For kInvalid, kNotSent and kUnknown.

  bool applied() const { return outcome == Outcome::kApplied; }

  // The tree is not as the transaction expected.
  bool conflict() const { return outcome >= Outcome::kNoNode && outcome <= Outcome::kNotEmpty; }
};

// One line, such as "/a/b has children".
std::string ToString(const CommitResult& result);

}  // namespace zkch
