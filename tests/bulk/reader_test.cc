#include <fmt/format.h>

#include "keeper/pacer.h"
#include "support/proxy.h"
#include "support/scripted_keeper.h"
#include "support/trees.h"
#include "support/zookeeper.h"
#include "zkch/keeper/connection.h"
#include "zkch/keeper/walk.h"

namespace zkch::test {
namespace {

constexpr auto kMultiRead = static_cast<Opcode>(22);

class BulkReaderTest : public ::testing::Test {
 protected:
  BulkReaderTest() {
    for (int i = 0; i < 3000; ++i) Put(tree_, fmt::format("/d{}/n{}", i % 3, i), std::to_string(i));
  }

  absl::StatusOr<std::unique_ptr<TreeWriter>> Open(const std::string& address,
                                                   Reader reader = Reader::kAutomatic,
                                                   double rate = 0) {
    return Connect(Must(ParseEnsembleAddress(address)),
                   {absl::Seconds(20), reader, rate,
                    [this](const std::string& note) { notes_.push_back(note); }});
  }

  void ExpectFallBack(const KeeperScript& script, const std::string& reason) {
    notes_.clear();
    ScriptedKeeper keeper(tree_, script);
    EXPECT_EQ(ContentsOf(*Must(Open(keeper.address()))), ContentsOf(tree_));
    EXPECT_THAT(notes_, ElementsAre(AllOf(HasSubstr("classic reader"), HasSubstr(reason))));
    EXPECT_THAT(Open(keeper.address(), Reader::kBulk),
                FailsWith(absl::StatusCode::kUnavailable, reason));
  }

  MemoryTree tree_;
  std::vector<std::string> notes_;
};

TEST_F(BulkReaderTest, IsTheDefaultOnKeeperAndChecksOnlyItsFirstAnswers) {
  ScriptedKeeper keeper(tree_);
  EXPECT_EQ(ContentsOf(*Must(Open(keeper.address()))), ContentsOf(tree_));
  EXPECT_THAT(notes_, IsEmpty());
  EXPECT_GT(keeper.plain_reads(), 0);
  EXPECT_LE(keeper.plain_reads(), 12);
}

TEST_F(BulkReaderTest, ClassicSendsNoMultiRead) {
  ScriptedKeeper keeper(tree_);
  EXPECT_EQ(ContentsOf(*Must(Open(keeper.address(), Reader::kClassic))), ContentsOf(tree_));
  EXPECT_THAT(keeper.batches(), IsEmpty());
}

TEST_F(BulkReaderTest, FindsTheNodesOverWhichKeeperRefusesABatch) {
  for (const char* path : {"/d0/n1500", "/d0/n2997"})
    tree_.SetUnreadable(path, absl::PermissionDeniedError(""));
  Names paths;
  for (int i = 0; i < 3000; ++i) paths.push_back(fmt::format("/d0/n{}", i));
  paths.insert(paths.begin() + 1600, "malformed");
  for (const bool whole_batch : {true, false}) {
    ScriptedKeeper keeper(tree_, {.refuses_whole_batch = whole_batch});
    const auto expected = tree_.Read(paths);
    const auto results = Must(Open(keeper.address(), Reader::kBulk))->Read(paths);
    ASSERT_THAT(results, SizeIs(paths.size()));
    for (size_t i = 0; i < paths.size(); ++i) {
      EXPECT_EQ(results[i].status().code(), expected[i].status().code()) << paths[i];
      EXPECT_EQ(results[i].value_or(Node()), expected[i].value_or(Node())) << paths[i];
    }
  }
}

TEST_F(BulkReaderTest, FallsBackWithOneNoteIfTheServerLacksIt) {
  ExpectFallBack({.tamper = [](std::string& frame) { frame.clear(); }}, "closed the connection");
  const auto unimplemented = [](std::string& frame) { frame.replace(16, 4, "\xff\xff\xff\xfa"); };
  ExpectFallBack({.tamper = unimplemented}, "does not have MultiRead");
}

TEST_F(BulkReaderTest, FallsBackIfItsAnswersDiffer) {
  ExpectFallBack({.tamper = [](std::string& frame) { frame[frame.size() - 10] ^= 1; }},
                 "disagree on /");
}

TEST_F(BulkReaderTest, FallsBackIfTheServerBreaksTheProtocol) {
  ExpectFallBack({.tamper = [](std::string& frame) { frame[0] = '\x7f'; }}, "over the limit");
  ExpectFallBack({.tamper = [](std::string& frame) { frame[0] = '\xff'; }}, "negative length");
  ExpectFallBack({.tamper = [](std::string& frame) { frame[7] ^= 0x40; }}, "out of order");
  ExpectFallBack({.tamper = [](std::string& frame) { frame[29] = '\x7f'; }}, "cut short");
}

TEST_F(BulkReaderTest, SaysWhenKeeperHasNoLeader) {
  ScriptedKeeper keeper(tree_, {.leaderless = true});
  EXPECT_THAT(Connect(Must(ParseEnsembleAddress(keeper.address())), {absl::Seconds(1)}),
              FailsWith(absl::StatusCode::kUnavailable, "no leader"));
}

TEST_F(BulkReaderTest, BoundsRepliesAndWalkedBatchesWhenValuesAreLarge) {
  for (int i = 0; i < 60; ++i)
    Put(tree_, fmt::format("/large/n{}", i), std::string(1'000'000, 'x'));
  ScriptedKeeper keeper(tree_);
  size_t total = 0;
  Must(Walk(*Must(Open(keeper.address(), Reader::kBulk)), "/",
            [&](const std::vector<WalkedNode>& batch) {
              size_t bytes = 0;
              for (const WalkedNode& item : batch) bytes += item.node.data.size();
              EXPECT_LE(bytes, 5 * Pacer::kReplyBytes);
              total += bytes;
              return absl::OkStatus();
            }));
  EXPECT_GT(total, 60'000'000);
  for (const ScriptedKeeper::Batch& batch : keeper.batches()) {
    EXPECT_LE(batch.reply_bytes, Pacer::kReplyBytes + 100'000);
  }
}

TEST_F(BulkReaderTest, ARateKeepsBatchesToATenthOfASecond) {
  ScriptedKeeper keeper(tree_);
  EXPECT_THAT(ContentsOf(*Must(Open(keeper.address(), Reader::kBulk, 1000)), "/d0"), SizeIs(1001));
  for (const ScriptedKeeper::Batch& batch : keeper.batches()) EXPECT_LE(batch.reads, 100);
}

TEST_F(BulkReaderTest, ResumesAWalkAfterLostConnectionsAndSkipsWhatVanished) {
  LiveTree live;
  live.Load(tree_);
  ZooKeeperProxy proxy(live.server());
  const auto tree = Must(Open(proxy.address() + live.chroot()));
  proxy.Before(kMultiRead, 7, [&] { RemoveAll(*live, "/d2/n2999"); });
  proxy.LoseReply(kMultiRead, 9);
  proxy.Before(kMultiRead, 13, [&] { proxy.CutAll(); });
  const Contents seen = ContentsOf(*tree);
  EXPECT_GT(proxy.Count(kMultiRead), 14);
  RemoveAll(tree_, "/d2/n2999");
  EXPECT_EQ(seen, ContentsOf(tree_));
  EXPECT_THAT(notes_, Each(Not(HasSubstr("classic reader"))));
}

TEST_F(BulkReaderTest, CopesWithALowLimitOnRequests) {
  ZooKeeperServer server({.jvm_flags = {"-Djute.maxbuffer=4096"}});
  LiveTree live(server.address());
  for (int i = 0; i < 600; ++i) Put(*live, fmt::format("/n{}", i));
  EXPECT_THAT(ContentsOf(*Must(Open(live.address(), Reader::kBulk))), SizeIs(601));
}

TEST_F(BulkReaderTest, SeesItsOwnWritesOnAFollower) {
  ZooKeeperEnsemble ensemble;
  const auto tree = Must(Open(ensemble.Follower().address(), Reader::kBulk));
  for (int i = 0; i < 200; ++i) {
    Put(*tree, "/value", std::to_string(i));
    ASSERT_EQ(Must(tree->ReadOne("/value")).data, std::to_string(i));
  }
}

}  // namespace
}  // namespace zkch::test
