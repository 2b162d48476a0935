#include "repair/selftest_checks.h"

#include <absl/time/clock.h>

#include <array>

#include "base/text.h"
#include "keeper/bulk_session.h"
#include "keeper/dial.h"
#include "repair/runner.h"
#include "zkch/model/sequence.h"

namespace zkch {
namespace {
namespace assumptions {

using enum CommitResult::Outcome;

constexpr int32_t kReadRight = 1;
constexpr int32_t kWriteRight = 2;
// A Keeper may want it on the node itself, and not only on the parent.
constexpr int32_t kDeleteRight = 8;

void TryOrder(Experiment& test) {
  const std::string a = test.At("a");
  test.Apply(
      Transaction().Create(a, "1").Create(a + "/b").Set(a, "2", 0).Check(a, 1).Remove(a + "/b", 0));
  test.Require(test.Read(a).data == "2" && test.List(a).empty(),
               "the tree is not as the last operations left it");
}

void TryRollback(Experiment& test) {
  const Names paths{test.base(), test.At("set"), test.At("removed")};
  test.Apply(Transaction().Create(paths[1], "old").Create(paths[2]));
  std::vector<Node> before;
  before.reserve(paths.size());
  for (const std::string& path : paths) before.push_back(test.Read(path));
  Transaction failing;
  failing.Create(test.At("first")).Set(paths[1], "new", 0).Remove(paths[2], 0);
  failing.Remove(test.At("absent"), kAnyVersion).Create(test.At("last"));
  const CommitResult result = test.Expect(kNoNode, "a remove of an absent node", failing);
  for (size_t i = 0; i < paths.size(); ++i) {
    test.Require(test.Exists(paths[i]) && test.Read(paths[i]) == before[i],
                 "a failed transaction changed " + paths[i]);
  }
  test.Require(test.List(test.base()).size() == 2, "a failed transaction created a node");
  test.Require(result.path == test.At("absent"), "the error was given to " + result.path);
}

void TryVersions(Experiment& test) {
  const std::string a = test.At("a");
  test.Apply(Transaction().Create(a));
  test.Expect(kBadVersion, "a check of the wrong version", Transaction().Check(a, 7));
  test.Expect(kBadVersion, "a set of the wrong version", Transaction().Set(a, "", 7));
  test.Expect(kBadVersion, "a remove of the wrong version", Transaction().Remove(a, 7));
  test.Apply(Transaction().Check(a, 0).Check(a, kAnyVersion).Remove(a, 0));
  test.Expect(kNoNode, "a check of an absent node", Transaction().Check(a, kAnyVersion));
}

void TryAbsence(Experiment& test) {
  const std::string a = test.At("a");
  test.Apply(Transaction().CheckAbsent(a));
  test.Require(!test.Exists(a), "the check left its node behind");
  test.Expect(kNoNode, "a check under an absent parent", Transaction().CheckAbsent(a + "/b"));
  test.Apply(Transaction().Create(a));
  test.Expect(kNodeExists, "a check that an existing node is absent", Transaction().CheckAbsent(a));
  test.Require(test.Exists(a), "the failed check removed the node");
}

void TryNotEmpty(Experiment& test) {
  const std::string a = test.At("a");
  test.Apply(Transaction().Create(a).Create(a + "/b"));
  test.Expect(kNotEmpty, "a remove of a node with a child", Transaction().Remove(a, kAnyVersion));
  test.Require(test.Exists(a + "/b"), "the failed remove took the child");
}

void TryNodeStat(Experiment& test) {
  const std::string a = test.At("a");
  test.Apply(Transaction().Create(a));
  const NodeStat made = test.Read(a).stat;
  test.Apply(Transaction().Set(a, "", kAnyVersion));
  const NodeStat set = test.Read(a).stat;
  test.Require(made.version == 0 && set.version == 1,
               fmt::format("a set took the version from {} to {}", made.version, set.version));
  test.Require(set.mzxid > made.mzxid, "a set did not raise mzxid");
  test.Require(set.czxid == made.czxid, "a set changed czxid");
  test.Apply(Transaction().Remove(a, kAnyVersion).Create(a));
  test.Require(test.Read(a).stat.czxid > made.czxid, "a node created anew has no higher czxid");
}

void TryParentStat(Experiment& test) {
  const std::string a = test.At("a");
  const auto after = [&](const Transaction& change) {
    test.Apply(change);
    return test.Read(test.base()).stat;
  };
  const NodeStat empty = test.Read(test.base()).stat;
  const NodeStat made = after(Transaction().Create(a));
  test.Require(made.pzxid >= test.Read(a).stat.czxid, "pzxid is below the czxid of a child");
  const NodeStat set = after(Transaction().Set(a, "", kAnyVersion));
  const NodeStat removed = after(Transaction().Remove(a, kAnyVersion));
  test.Require(made.num_children == 1 && removed.num_children == 0,
               fmt::format("one child was counted as {}, and none as {}", made.num_children,
                           removed.num_children));
  test.Require(made.cversion == empty.cversion + 1, "a create did not add 1 to cversion");
  test.Require(removed.cversion == set.cversion + 1, "a remove did not add 1 to cversion");
  test.Require(set.cversion >= made.cversion && removed.pzxid >= made.pzxid,
               "cversion or pzxid went back");
  test.Require(removed.version == empty.version, "a child changed its parent's version");
  test.Note(fmt::format("a child's set {} cversion; its removal {} pzxid",
                        set.cversion > made.cversion ? "raises" : "leaves",
                        removed.pzxid > set.pzxid ? "raises" : "leaves"));
}

void TryCounter(Experiment& test) {
  const std::string a = test.At("a");
  test.Apply(Transaction().Create(a));
  test.Apply(Transaction().Remove(a, kAnyVersion));
  test.Apply(Transaction().CheckAbsent(a).CheckAbsent(a));
  const int64_t derived = test.Read(test.base()).stat.next_sequence();
  test.Apply(Transaction().CreateEphemeralSequential(test.At("n-")));
  const Names drawn = test.List(test.base());
  test.Require(drawn == Names{SequenceName("n-", 3)},
               "after 3 creates, a sequential child was named " + Join(drawn));
  test.Require(derived == 3,
               fmt::format("after 3 creates, the Stat gave a counter of {}", derived));
}

void TryEphemerals(Experiment& test) {
  const std::string a = test.At("a");
  std::unique_ptr<TreeWriter> owner = test.OpenSession();
  if (!owner) return;
  const absl::StatusOr<SessionInfo> session = owner->Sync();
  if (!session.ok()) return test.Stop(session.status());
  TreeWriter& watcher = test.tree();
  test.Use(*owner);
  test.Apply(Transaction().CreateEphemeral(a).OnlyInSession(session->id));
  test.Require(test.Read(a).stat.ephemeral_owner == session->id,
               "an ephemeral node does not name its session");
  test.Use(watcher);
  owner.reset();
  test.Stop(watcher.Sync().status());
  const absl::Time deadline = absl::Now() + LongestExpiry(session->timeout);
  for (bool late = false; test.Exists(a); late = absl::Now() > deadline) {
    test.Require(!late, "an ephemeral node outlived its session's timeout");
    test.Stop(test.control().Check());
    absl::SleepFor(absl::Milliseconds(50));
  }
}

constexpr const char* kAclsDoNotBind =
    "ACLs do not bind this session, or the server dropped the ACL";

// Neither write would harm an older Keeper even if it did reach the server.
void TryDeniedWrite(Experiment& test) {
  const std::string locked = test.At("locked");
  const std::string open = test.At("open");
  const Acl no_writes{{kReadRight | kDeleteRight, "world", "anyone"}};
  test.Apply(Transaction().Create(locked, "old", no_writes).Create(open));
  const CommitResult set = test.Send(
      Transaction().Check(open, 0).Set(locked, "new", kAnyVersion).Remove(open, kAnyVersion));
  const bool changed = test.Read(locked).data != "old";
  test.Require(changed || !set.applied(), "a denied transaction was reported as applied");
  if (set.applied()) test.Skip(kAclsDoNotBind);
  test.Require(set.outcome == kDenied, "a denied transaction failed with \"" + ToString(set) + '"');
  test.Require(!changed && test.Exists(open), "a denied transaction changed the tree");
  test.Expect(kDenied, "a denied create", Transaction().Create(locked + "/child"));
}

// The node is ephemeral, so that a killed run leaves nothing that a scan cannot read.
void TryDeniedRead(Experiment& test) {
  const std::string a = test.At("a");
  test.Apply(
      Transaction().CreateEphemeral(a, "", {{kWriteRight | kDeleteRight, "world", "anyone"}}));
  if (!test.going()) return;
  const std::array answers{test.tree().ReadOne(a).status(), test.tree().ListOne(a).status()};
  for (const absl::Status& answer : answers) {
    test.Require(!absl::IsNotFound(answer), "an unreadable node was reported as absent");
    if (answer.ok()) test.Skip(kAclsDoNotBind);
    if (!absl::IsPermissionDenied(answer)) test.Stop(answer);
  }
  test.Apply(Transaction().Remove(a, kAnyVersion));
}

template <typename T>
absl::Status CompareMultiRead(Session& plain, BulkSession& bulk, Paths paths) {
  std::vector<absl::StatusOr<T>> batched(paths.size());
  ZKCH_RETURN_IF_ERROR(bulk.Send<T>(paths));
  ZKCH_RETURN_IF_ERROR(bulk.Receive(paths, batched.data()));
  std::vector<absl::StatusOr<T>> single(paths.size());
  if (plain.Fetch(paths, single.data()) < paths.size())
    return absl::UnavailableError("the connection was lost");
  for (size_t i = 0; i < paths.size(); ++i) {
    if (batched[i] != single[i])
      return absl::DataLossError("MultiRead and a plain read disagree on " + paths[i]);
  }
  return absl::OkStatus();
}

// On bare sessions, because a connection would fall back to plain reads.
void TryMultiRead(Experiment& test) {
  const Names paths{test.At("a"), test.At("absent"), test.At("a/b"), test.base()};
  test.Apply(Transaction().Create(paths[0], std::string("\0\xff", 2)).Create(paths[2]));
  test.Apply(Transaction().Set(paths[2], "set", kAnyVersion));
  if (!test.going()) return;
  const auto plain = Dial(test.destination(), /*patient=*/false);
  if (!plain.ok()) return test.Stop(plain.status());
  const auto bulk = BulkSession::Open((*plain)->route(), test.destination());
  if (!bulk.ok()) return test.Stop(bulk.status());
  test.Stop((*bulk)->Sync());
  if (!test.going()) return;
  absl::Status same = CompareMultiRead<Node>(**plain, **bulk, paths);
  // A Keeper without it closes the connection.
  if (absl::IsUnimplemented(same) || (absl::IsUnavailable(same) && (*plain)->Sync()))
    return test.Skip("the server does not have MultiRead, so zkch uses its slower classic reader");
  if (same.ok()) same = CompareMultiRead<Names>(**plain, **bulk, paths);
  test.Require(!absl::IsDataLoss(same), Message(same));
  test.Stop(same);
}

void TrySync(Experiment& test) {
  const EnsembleAddress& all = test.destination().address;
  size_t reached = 0;
  for (const Endpoint& member : all.members) {
    test.Stop(test.control().Check());
    if (!test.going()) return;
    const auto reader = Connect({{member}, all.chroot}, test.destination());
    if (!reader.ok()) continue;
    const std::string path = test.At(std::to_string(++reached));
    test.Apply(Transaction().Create(path));
    test.Stop((*reader)->Sync().status());
    const absl::Status seen = (*reader)->ReadOne(path).status();
    test.Require(!absl::IsNotFound(seen), "after a sync, a session did not see another's write");
    test.Stop(seen);
  }
  if (reached == 0) test.Stop(absl::UnavailableError("no member accepts another session"));
  if (all.members.size() > 1)
    test.Note(fmt::format("tried on {} of {} members", reached, all.members.size()));
}

// As many nodes as a repair would create at once, and one value that takes up the rest.
Transaction LargestTransaction(const Experiment& test, size_t bytes) {
  const size_t chroot_size = test.destination().address.chroot.size();
  Transaction all;
  while (all.operations().size() + 1 < Runner::kMaxOperations &&
         all.WireSize(chroot_size) < bytes / 2)
    all.Create(test.At(std::to_string(all.operations().size())));
  const size_t used = Transaction(all).Create(test.At("value")).WireSize(chroot_size);
  std::string value(bytes - std::min(used, bytes), '\0');
  for (size_t i = 0; i < value.size(); ++i) value[i] = static_cast<char>(i % 251);
  return all.Create(test.At("value"), std::move(value));
}

// On a session of its own, because a server drops the connection that sends too much.
void TryLimits(Experiment& test) {
  const std::unique_ptr<TreeWriter> session = test.OpenSession();
  if (!session) return;
  test.Use(*session);
  const size_t usual = RunOptions().max_transaction_bytes;
  for (size_t bytes = usual; bytes >= Runner::kMinTransactionBytes; bytes /= 4) {
    const Transaction large = LargestTransaction(test, bytes);
    const CommitResult result = session->CommitOne(large);
    test.Stop(session->Sync().status());
    const Names names = test.List(test.base());
    if (!test.going()) return;
    if (result.outcome == kUnknown && names.empty()) continue;
    if (result.outcome == kNotSent) test.Stop(absl::UnavailableError(result.detail));
    test.Require(names.size() == large.operations().size(),
                 fmt::format("{} nodes were sent ({}), and {} are listed",
                             large.operations().size(), ToString(result), names.size()));
    const Operation& last = large.operations().back();
    test.Require(test.Read(last.path).data == last.data,
                 fmt::format("a value of {} bytes came back changed", last.data.size()));
    test.Note(fmt::format(
        "{} operations in {} KiB{}", names.size(), bytes >> 10,
        bytes < usual ? "; larger requests were dropped, so repairs will be slower" : ""));
    Transaction removal;
    for (const Operation& made : large.operations()) removal.Remove(made.path, kAnyVersion);
    return test.Apply(removal);
  }
  test.Require(false,
               fmt::format("even a request of {} bytes was dropped", Runner::kMinTransactionBytes));
}

constexpr std::array<Assumption, 14> kAll{{
    {"multi-order", "Each operation of a transaction sees those before it", TryOrder},
    {"multi-rollback", "A failed transaction changes nothing, and names what failed", TryRollback},
    {"versions", "A check, set or remove fails on another version", TryVersions},
    {"absence", "Creating and removing a node at once proves it absent", TryAbsence},
    {"not-empty", "A node with children cannot be removed", TryNotEmpty},
    {"node-stat", "A Stat shows that a node was set, or created anew", TryNodeStat},
    {"parent-stat", "A Stat shows that a child came or went", TryParentStat},
    {"counter", "A sequence counter counts every create, and never falls", TryCounter},
    {"ephemerals", "An ephemeral node names its session, and goes with it", TryEphemerals},
    {"denied-write", "A write that an ACL denies is reported as denied", TryDeniedWrite},
    {"denied-read", "A node that may not be read does not look absent", TryDeniedRead},
    {"multi-read", "MultiRead gives what plain reads give", TryMultiRead},
    {"sync", "After a sync, a session sees what another wrote", TrySync},
    {"limits", "A repair's largest transaction arrives whole, or not at all", TryLimits},
}};

}  // namespace assumptions
}  // namespace

absl::Span<const Assumption> Assumptions() { return assumptions::kAll; }

}  // namespace zkch
