// One record of ZooKeeper's transaction log, reduced to what it does to the tree.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>
#include <vector>

#include "zkch/keeper/node.h"

namespace zkch {

struct TxnChange {
  enum class Type : uint8_t { kCreate, kDelete, kSetData, kSetAcl };

  Type type = Type::kCreate;
  std::string_view path;
  std::string_view data;
  // The new version, or for a create the parent's new count of creates. -1 if that was not logged.
  int32_t version = -1;
  bool ephemeral = false;
  Acl acl;
};

struct Txn {
  int64_t zxid = 0;
  int64_t time_ms = 0;
  int64_t session = 0;
  bool closes_session = false;
  std::vector<TxnChange> changes;  // None if it failed.
};

// The result points into `payload`. InvalidArgument if that is malformed or of an unknown type.
absl::StatusOr<Txn> ParseTxn(std::string_view payload);

// Empty for ZooKeeper's form of "anyone may do anything".
Acl WithoutOpenAcl(Acl acl);

// ZooKeeper's checksum. `previous` continues an earlier one.
uint32_t Adler32(std::string_view bytes, uint32_t previous = 1);

// 0x1a00000004, as ZooKeeper prints it.
std::string ZxidText(int64_t zxid);

}  // namespace zkch
