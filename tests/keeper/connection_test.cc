#include "zkch/keeper/connection.h"

#include "support/proxy.h"
#include "support/trees.h"
#include "support/zookeeper.h"

namespace zkch::test {
namespace {

absl::StatusOr<std::unique_ptr<TreeWriter>> ConnectWithin(const std::string& address, int seconds) {
  return Connect(Must(ParseEnsembleAddress(address)), {absl::Seconds(seconds)});
}

class ConnectionTest : public ::testing::Test {
 protected:
  std::unique_ptr<TreeWriter> Proxied(int seconds = 30) {
    return Must(ConnectWithin(proxy_.address() + direct_.chroot(), seconds));
  }

  LiveTree direct_;
  ZooKeeperProxy proxy_{direct_.server()};
};

TEST_F(ConnectionTest, FinishesABatchAcrossReconnections) {
  Names paths;
  Transaction create;
  for (int i = 0; i < 1000; ++i) {
    paths.push_back("/n" + std::to_string(i));
    create.Create(paths.back(), paths.back());
  }
  ASSERT_TRUE(direct_->CommitOne(create).applied());
  const auto tree = Must(Connect(Must(ParseEnsembleAddress(proxy_.address() + direct_.chroot())),
                                 {absl::Seconds(30), Reader::kClassic}));
  const int64_t session = Must(tree->Sync()).id;
  proxy_.LoseReply(Opcode::kGetData, 300);
  proxy_.LoseRequest(Opcode::kGetData, 800);
  const auto nodes = tree->Read(paths);
  for (size_t i = 0; i < paths.size(); ++i) ASSERT_EQ(Must(nodes[i]).data, paths[i]);
  EXPECT_NE(Must(tree->Sync()).id, session);
  proxy_.LoseReply(Opcode::kGetChildren);
  EXPECT_THAT(Must(tree->ListOne("/")), SizeIs(paths.size()));
}

TEST_F(ConnectionTest, ALostWriteIsUnknownAndNeverResent) {
  const auto tree = Proxied();
  proxy_.LoseRequest(Opcode::kMulti);
  EXPECT_EQ(tree->CommitOne(Transaction().Create("/a")).outcome, CommitResult::Outcome::kUnknown);
  EXPECT_FALSE(Exists(*tree, "/a"));
  proxy_.LoseReply(Opcode::kMulti);
  EXPECT_EQ(tree->CommitOne(Transaction().Create("/b")).outcome, CommitResult::Outcome::kUnknown);
  EXPECT_TRUE(Exists(*tree, "/b"));
  EXPECT_EQ(proxy_.Count(Opcode::kMulti), 2);
}

TEST_F(ConnectionTest, WritesBehindALostOneAreNotSent) {
  const auto tree = Proxied();
  proxy_.LoseRequest(Opcode::kMulti);
  const auto results = tree->Commit(std::vector(20, Transaction().Create("/a")));
  EXPECT_EQ(results.front().outcome, CommitResult::Outcome::kUnknown);
  EXPECT_EQ(results.back().outcome, CommitResult::Outcome::kNotSent);
  EXPECT_FALSE(Exists(*tree, "/a"));
}

TEST_F(ConnectionTest, ASilentServerTimesOutAndMayReturn) {
  const auto tree = Proxied(2);
  proxy_.BlackHole();
  EXPECT_EQ(tree->CommitOne(Transaction().Create("/a")).outcome, CommitResult::Outcome::kUnknown);
  EXPECT_THAT(tree->Read({"/", "/absent"}),
              Each(FailsWith(absl::StatusCode::kUnavailable, proxy_.address())));
  EXPECT_THAT(ConnectWithin(proxy_.address(), 1),
              FailsWith(absl::StatusCode::kUnavailable, proxy_.address()));
  proxy_.BlackHole(false);
  WaitUntil([&] { return tree->Sync().ok(); }, "a new session");
  EXPECT_FALSE(Exists(*tree, "/a"));
}

TEST_F(ConnectionTest, PassesOverAMemberThatRefuses) {
  const std::string closed = LoopbackAddress(FreePort());
  EXPECT_THAT(ConnectWithin(closed, 30),
              AllOf(FailsWith(absl::StatusCode::kUnavailable, closed),
                    FailsWith(absl::StatusCode::kUnavailable, "refused")));
  EXPECT_TRUE(Exists(*Must(ConnectWithin(closed + "," + direct_.address(), 30)), "/"));
}

TEST_F(ConnectionTest, RejectsWhatCannotWork) {
  EXPECT_THAT(ConnectWithin(direct_.address() + "/missing", 30),
              FailsWith(absl::StatusCode::kUnavailable, "/missing does not exist"));
  EXPECT_THAT(Connect({}), FailsWith(absl::StatusCode::kInvalidArgument, "no server"));
  EXPECT_THAT(ConnectWithin(direct_.address(), 0),
              FailsWith(absl::StatusCode::kInvalidArgument, "timeout"));
}

TEST_F(ConnectionTest, ReportsAWriteThatAnAclForbids) {
  const Acl read_only{{1, "world", "anyone"}};
  ASSERT_TRUE(direct_->CommitOne(Transaction().Create("/a", "", read_only)).applied());
  const CommitResult result = direct_->CommitOne(Transaction().Create("/b").Create("/a/child"));
  EXPECT_EQ(result.outcome, CommitResult::Outcome::kDenied);
  EXPECT_EQ(result.path, "/a/child");
  EXPECT_FALSE(Exists(*direct_, "/b"));
}

}  // namespace
}  // namespace zkch::test
