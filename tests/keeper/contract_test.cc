// What every kind of tree must do alike. A new kind is one more line in kReaderKinds.
#include <array>

#include "support/keeper_stand_in.h"
#include "support/trees.h"
#include "support/zookeeper.h"
#include "zkch/keeper/connection.h"
#include "zkch/keeper/dump.h"
#include "zkch/keeper/walk.h"

namespace zkch::test {
namespace {

using enum CommitResult::Outcome;
using absl::StatusCode;

// Where a test's nodes are kept.
enum class Store : uint8_t { kMemory, kLive, kChroot, kKeeper, kOldKeeperChroot };

std::string AddressOf(Store store) {
  if (store == Store::kKeeper) return SharedKeeper().address();
  if (store == Store::kOldKeeperChroot)
    return LiveTree(SharedKeeper(KeeperRelease::k2023).address()).address();
  return store == Store::kChroot ? LiveTree().address() : SharedServerAddress();
}

// A writer, and an empty node of the test's own.
class Stage {
 public:
  explicit Stage(Store store) : base_(FreshPrefix()) {
    if (store == Store::kMemory) {
      writer_ = memory_ = std::make_shared<MemoryTree>();
    } else {
      address_ = Must(ParseEnsembleAddress(AddressOf(store)));
      writer_ = Open();
    }
    Put(*writer_, base_);
  }

  const std::shared_ptr<TreeWriter>& writer() const { return writer_; }
  const std::string& base() const { return base_; }
  const std::string& chroot() const { return address_.chroot; }
  // Live stores only.
  std::unique_ptr<TreeWriter> Open(Reader reader = Reader::kAutomatic) const {
    return Must(Connect(address_, {absl::Seconds(60), reader}));
  }

  void PutUnreadable(const std::string& path) {
    const Acl all_but_read{{30, "world", "anyone"}};
    ASSERT_TRUE(writer_->CommitOne(Transaction().Create(path, "hidden", all_but_read)).applied());
    if (memory_) memory_->SetUnreadable(path, absl::PermissionDeniedError("no permission " + path));
  }

  // Ends the session of writer(), which is then another.
  void EndSession() {
    if (memory_) return memory_->ExpireSession(Must(memory_->Sync()).id);
    writer_.reset();
    writer_ = Open();
  }

 private:
  std::string base_;
  EnsembleAddress address_;
  std::shared_ptr<MemoryTree> memory_;
  std::shared_ptr<TreeWriter> writer_;
};

using OpenedReader = std::shared_ptr<TreeReader>;

struct TreeKind {
  const char* name;
  Store store;
  // Called once the test has made its nodes.
  OpenedReader (*open)(const Stage& stage);
};

void PrintTo(const TreeKind& kind, std::ostream* out) { *out << kind.name; }

OpenedReader TheWriter(const Stage& stage) { return stage.writer(); }

OpenedReader ThroughDump(const Stage& stage) {
  const TempDir files;
  Must(SaveDump(*stage.writer(), files / "dump", {stage.base()}));
  return Must(LoadDump(files / "dump"));
}

template <Reader kReader>
OpenedReader WithReader(const Stage& stage) {
  return stage.Open(kReader);
}

constexpr TreeKind kInMemory{"Memory", Store::kMemory, TheWriter};
constexpr TreeKind kOnServer{"Live", Store::kLive, TheWriter};
constexpr TreeKind kInChroot{"Chroot", Store::kChroot, TheWriter};
constexpr TreeKind kOnKeeper{"Keeper", Store::kKeeper, TheWriter};
constexpr TreeKind kOnOldKeeper{"OldKeeper", Store::kOldKeeperChroot, TheWriter};

constexpr std::array kReaderKinds{
    kInMemory,
    kOnServer,
    kInChroot,
    TreeKind{"Dump", Store::kChroot, ThroughDump},
    TreeKind{"Bulk", Store::kChroot, WithReader<Reader::kBulk>},
    TreeKind{"Classic", Store::kChroot, WithReader<Reader::kClassic>},
    kOnKeeper,
    TreeKind{"KeeperDump", Store::kKeeper, ThroughDump},
    TreeKind{"OldKeeperBulk", Store::kOldKeeperChroot, WithReader<Reader::kBulk>},
    TreeKind{"OldKeeperClassic", Store::kOldKeeperChroot, WithReader<Reader::kClassic>},
};

class TreeContract : public ::testing::TestWithParam<TreeKind> {
 protected:
  std::string At(const std::string& name) const { return stage_.base() + "/" + name; }
  TreeWriter& tree() const { return *stage_.writer(); }
  OpenedReader Open() const { return GetParam().open(stage_); }

  // The outcome and the path that it blames.
  std::pair<CommitResult::Outcome, std::string> Try(const Transaction& transaction) const {
    const CommitResult result = tree().CommitOne(transaction);
    return {result.outcome, result.path};
  }
  void Commit(const Transaction& transaction) const { ASSERT_EQ(Try(transaction).first, kApplied); }

  Stage stage_{GetParam().store};
};

using ReaderContract = TreeContract;
using WriterContract = TreeContract;

INSTANTIATE_TEST_SUITE_P(All, ReaderContract, ::testing::ValuesIn(kReaderKinds),
                         ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(All, WriterContract,
                         ::testing::Values(kInMemory, kOnServer, kInChroot, kOnKeeper,
                                           kOnOldKeeper),
                         ::testing::PrintToStringParamName());

TEST_P(ReaderContract, AnswersAnEmptyBatch) {
  EXPECT_THAT(Open()->Read({}), IsEmpty());
  EXPECT_THAT(Open()->List({}), IsEmpty());
}

TEST_P(ReaderContract, AnswersALargeBatchInOrder) {
  Transaction create;
  Names paths;
  for (int i = 1500; i > 0; --i) {
    paths.push_back(At(std::to_string(i)));
    if (i % 7 != 0) create.Create(paths.back(), paths.back());
  }
  Commit(create);
  paths.push_back(paths.front());
  const OpenedReader reader = Open();
  const auto nodes = reader->Read(paths);
  const auto lists = reader->List(paths);
  ASSERT_THAT(nodes, SizeIs(paths.size()));
  ASSERT_THAT(lists, SizeIs(paths.size()));
  for (size_t i = 0; i < paths.size(); ++i) {
    if (i < 1500 && (1500 - i) % 7 == 0) {
      ASSERT_THAT(nodes[i], FailsWith(StatusCode::kNotFound, paths[i]));
      ASSERT_THAT(lists[i], FailsWith(StatusCode::kNotFound, paths[i]));
    } else {
      ASSERT_EQ(Must(nodes[i]).data, paths[i]);
      ASSERT_THAT(Must(lists[i]), IsEmpty());
    }
  }
}

TEST_P(ReaderContract, ListsChildrenSortedByBytes) {
  for (const char* name : {"b", "é", "a b", "B", "10", "9", "01|r%2D1"}) Put(tree(), At(name));
  EXPECT_THAT(Must(Open()->ListOne(stage_.base())),
              ElementsAre("01|r%2D1", "10", "9", "B", "a b", "b", "é"));
}

TEST_P(ReaderContract, SeesTheRootWithoutItsChroot) {
  const OpenedReader reader = Open();
  EXPECT_THAT(Must(reader->ListOne("/")), Contains(stage_.base().substr(1)));
  EXPECT_GT(Must(reader->ReadOne("/")).stat.num_children, 0);
  EXPECT_EQ(reader->chroot(), stage_.chroot());
}

TEST_P(ReaderContract, AnInvalidPathFailsAlone) {
  Put(tree(), At("a"), "value");
  const OpenedReader reader = Open();
  for (const std::string& bad : {std::string(), std::string("a"), At("a/"), At("/a"), At("./a"),
                                 At("a/.."), At(std::string("a\0b", 3))}) {
    const auto nodes = reader->Read({At("a"), bad, At("a")});
    EXPECT_THAT(nodes[1], FailsWith(StatusCode::kInvalidArgument, "path"));
    EXPECT_EQ(Must(nodes[0]), Must(nodes[2]));
    EXPECT_THAT(reader->ListOne(bad), FailsWith(StatusCode::kInvalidArgument, "path"));
  }
}

TEST_P(ReaderContract, KeepsEveryByteOfAValue) {
  std::string bytes;
  for (int i = 0; i < 256; ++i) bytes += static_cast<char>(i);
  const Names values{"", bytes, bytes.substr(0, 128), "ü\u2028\"\\", std::string(900'000, 'x')};
  Names paths;
  for (const std::string& value : values) {
    Put(tree(), paths.emplace_back(At(std::to_string(paths.size()))), value);
  }
  const auto nodes = Open()->Read(paths);
  for (size_t i = 0; i < values.size(); ++i) EXPECT_TRUE(Must(nodes[i]).data == values[i]) << i;
}

TEST_P(ReaderContract, ReportsStats) {
  for (const char* name : {"n", "n/a", "n/b", "n", "n"}) Put(tree(), At(name));
  RemoveAll(tree(), At("n/a"));
  PutEphemeral(tree(), At("n/e"));
  const OpenedReader reader = Open();
  const NodeStat stat = Must(reader->ReadOne(At("n"))).stat;
  const NodeStat child = Must(reader->ReadOne(At("n/e"))).stat;
  EXPECT_EQ(stat.version, 2);
  EXPECT_EQ(stat.num_children, 2);
  EXPECT_EQ(stat.cversion, 4);
  EXPECT_EQ(stat.next_sequence(), 3);
  EXPECT_LT(stat.czxid, stat.mzxid);
  EXPECT_EQ(stat.pzxid, child.czxid);
  EXPECT_GT(stat.ctime_ms, 0);
  EXPECT_LE(stat.ctime_ms, stat.mtime_ms);
  EXPECT_FALSE(stat.ephemeral());
  EXPECT_EQ(child.ephemeral_owner, Must(tree().Sync()).id);
}

TEST_P(ReaderContract, UnreadableIsNotAbsent) {
  stage_.PutUnreadable(At("locked"));
  Put(tree(), At("open"), "value");
  const OpenedReader reader = Open();
  const auto denied = FailsWith(StatusCode::kPermissionDenied, At("locked"));
  const auto nodes = reader->Read({At("locked"), At("open")});
  EXPECT_THAT(nodes[0], denied);
  EXPECT_EQ(Must(nodes[1]).data, "value");
  EXPECT_THAT(reader->ListOne(At("locked")), denied);
  EXPECT_THAT(reader->Find(At("locked")), denied);
  EXPECT_FALSE(Exists(*reader, At("absent")));
  EXPECT_THAT(Must(reader->ListOne(stage_.base())), ElementsAre("locked", "open"));
  EXPECT_THAT(Walk(*reader, stage_.base(), [](auto&) { return absl::OkStatus(); }), denied);
}

TEST_P(WriterContract, AppliesOperationsInOrder) {
  Commit(Transaction()
             .Create(At("a"), "1")
             .Create(At("a/b"))
             .Set(At("a"), "2", 0)
             .Check(At("a"), 1)
             .Remove(At("a/b"), 0));
  EXPECT_EQ(ContentsOf(tree(), At("a")), (Contents{{At("a"), "2"}}));
  Commit({});
}

TEST_P(WriterContract, AFailureNamesItsOperationAndChangesNothing) {
  for (const char* name : {"set", "removed", "full/child"}) Put(tree(), At(name), "old");
  PutEphemeral(tree(), At("ephemeral"));
  const Names watched{stage_.base(), At("set"), At("removed"), At("full")};
  const auto before = tree().Read(watched);
  const std::vector<std::pair<Transaction, CommitResult::Outcome>> cases{
      {Transaction().Create(At("full")), kNodeExists},
      {Transaction().Create(At("absent/child")), kNoNode},
      {Transaction().Create(At("ephemeral/child")), kInvalid},
      {Transaction().Create(At("bad//path")), kInvalid},
      {Transaction().Remove(At("absent"), kAnyVersion), kNoNode},
      {Transaction().Remove(At("full"), kAnyVersion), kNotEmpty},
      {Transaction().Remove(At("full/child"), 1), kBadVersion},
      {Transaction().Set(At("absent"), "", kAnyVersion), kNoNode},
      {Transaction().Set(At("full"), "", 1), kBadVersion},
      {Transaction().Check(At("absent"), kAnyVersion), kNoNode},
      {Transaction().Check(At("full"), 1), kBadVersion}};
  for (const auto& [failing, outcome] : cases) {
    const Operation& operation = failing.operations().front();
    Transaction all;
    all.Create(At("new")).Set(At("set"), "new", 0).Remove(At("removed"), 0);
    EXPECT_EQ(Try(all.Add(operation).Create(At("last"))), std::pair(outcome, operation.path));
    EXPECT_EQ(tree().Read(watched), before) << operation.path;
  }
}

TEST_P(WriterContract, ChecksAbsence) {
  Put(tree(), At("there"));
  Commit(Transaction().CheckAbsent(At("absent")));
  EXPECT_FALSE(Exists(tree(), At("absent")));
  EXPECT_EQ(Try(Transaction().CheckAbsent(At("there"))), std::pair(kNodeExists, At("there")));
  EXPECT_EQ(Try(Transaction().CheckAbsent(At("no/parent"))).first, kNoNode);
}

TEST_P(WriterContract, AFailureDoesNotHoldBackLaterTransactions) {
  std::vector<Transaction> batch{Transaction().Create(At("n"))};
  for (int version = 0; version < 20; ++version) {
    batch.insert(batch.end(), 2, Transaction().Set(At("n"), "", version));
  }
  const std::vector<CommitResult> results = tree().Commit(batch);
  ASSERT_THAT(results, SizeIs(batch.size()));
  for (size_t i = 1; i < results.size(); ++i) {
    EXPECT_EQ(results[i].outcome, i % 2 == 1 ? kApplied : kBadVersion) << i;
  }
}

TEST_P(WriterContract, EphemeralNodesAndBoundTransactionsEndWithTheirSession) {
  const int64_t session = Must(tree().Sync()).id;
  Commit(Transaction().CreateEphemeral(At("lock")).Create(At("kept")).OnlyInSession(session));
  stage_.EndSession();
  EXPECT_NE(Must(tree().Sync()).id, session);
  WaitUntil([&] { return !Exists(tree(), At("lock")); }, "the end of the session");
  EXPECT_EQ(Try(Transaction().Remove(At("kept"), 0).OnlyInSession(session)).first, kNotSent);
  EXPECT_TRUE(Exists(tree(), At("kept")));
}

TEST_P(WriterContract, StoresAcls) {
  const Acl acl{{17, "world", "anyone"}};
  Commit(Transaction().Create(At("open")).Create(At("guarded"), "", acl));
  const auto acls = tree().ReadAcl({At("open"), At("guarded"), At("absent")});
  EXPECT_THAT(Must(acls[0]), IsEmpty());
  EXPECT_EQ(Must(acls[1]), acl);
  EXPECT_THAT(acls[2], FailsWith(StatusCode::kNotFound, At("absent")));
}

}  // namespace
}  // namespace zkch::test
