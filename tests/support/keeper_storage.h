// The nodes of the Keeper stand-in, and the rules by which ClickHouse Keeper changes them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "zkch/keeper/reader.h"
#include "zkch/keeper/transaction.h"

namespace zkch::test {

// Each breaks one thing that zkch assumes of a server. No real server is known to have any.
enum class KeeperFlaw : uint8_t {
  kNone,
  kMultiKeepsItsStart,
  kMultiBlamesItsFirst,
  kMultiMissesItsCreates,
  kCheckIgnoresVersion,
  kCheckPassesAbsentNode,
  kSetIgnoresVersion,
  kRemoveIgnoresVersion,
  kRemoveIgnoresChildren,
  kCreateIgnoresExisting,
  kSetKeepsVersion,
  kSetKeepsMzxid,
  kCzxidIsConstant,
  kCreateKeepsCversion,
  kCreateKeepsPzxid,
  kRemoveKeepsCversion,
  kChildCountIsZero,
  kCounterSkipsPlainCreates,
  kCounterFallsOnRemove,
  kEphemeralHasNoOwner,
  kEphemeralOutlivesSession,
  kDeniedWriteLooksApplied,
  kDeniedReadLooksAbsent,
  kMultiReadOmitsAChild,
  kMultiReadGivesWrongStat,
  kSyncDoesNotCatchUp,
  kLargeValueIsCut,
  kLongListingIsCut,
};
inline constexpr KeeperFlaw kLastKeeperFlaw = KeeperFlaw::kLongListingIsCut;

// The protocol's error codes and rights.
namespace wire {
inline constexpr int32_t kRuntimeInconsistency = -2, kBadArguments = -8, kOutOfMemory = -10,
                         kNoNode = -101, kNoAuth = -102, kBadVersion = -103,
                         kNoChildrenForEphemerals = -108, kNodeExists = -110, kNotEmpty = -111,
                         kSessionExpired = -112, kInvalidAcl = -114, kAuthFailed = -115;
inline constexpr int32_t kRead = 1, kWrite = 2, kCreate = 4, kDelete = 8, kAdmin = 16, kAll = 31;
}  // namespace wire

struct KeeperCaller {
  int64_t session = 0;
  std::set<std::string> digests;  // USER:HASH
};

// Not thread-safe.
class KeeperStorage {
 public:
  struct Entry {
    Node node;
    Acl acl;
    int64_t counter = 0;  // No request reveals it.
    int64_t creator = 0;  // The session.
  };

  explicit KeeperStorage(KeeperFlaw flaw);

  Entry* Find(std::string_view path);
  Names Children(std::string_view path) const;
  // By parent and name.
  std::map<std::pair<std::string, std::string>, Entry>& entries() { return entries_; }
  int64_t zxid() const { return zxid_; }
  // Stores a node as it is, and counts it among the children of its parent, which must exist.
  void Place(const std::string& path, Entry entry);

  // An absent node allows everything. One of `rights` is enough.
  bool Allows(const KeeperCaller& caller, std::string_view path, int32_t rights);
  bool Allows(const KeeperCaller& caller, const Operation& operation);

  // Every write takes a zxid, also one that fails.
  void Begin();
  // Returns the error code. Completes the path of a sequential node. Does not look at rights.
  int32_t Apply(const KeeperCaller& caller, Operation& operation);
  int32_t SetAcl(const KeeperCaller& caller, const Operation& operation);
  // Takes back all since Begin.
  void RollBack();

  void RemoveEphemerals(int64_t session);

 private:
  using Key = std::pair<std::string, std::string>;

  Entry& Change(std::string_view path);
  int32_t Create(const KeeperCaller& caller, Operation& operation);
  void Remove(const std::string& path);
  void Set(const Operation& operation);

  const KeeperFlaw flaw_;
  std::map<Key, Entry> entries_;
  std::vector<std::pair<Key, std::optional<Entry>>> undo_;
  std::set<int64_t> owners_;  // Sessions that may have ephemeral nodes.
  int64_t zxid_ = 0;
};

}  // namespace zkch::test
