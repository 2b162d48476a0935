// Trees that have grown too large.
#include "drills/fixtures.h"
#include "support/zookeeper.h"
#include "zkch/model/log_entry.h"

namespace zkch::test {
namespace {

TEST_F(ModernDrill, StaleBlockNumbersOfDroppedPartitions) {
  for (const char* partition : {"7", "8", "9", "10"})
    Sql(0, fmt::format("ALTER TABLE shop.t DROP PARTITION ID '{}' SETTINGS alter_sync = 2",
                       partition));
  follower_.knows = {"will never be written again"};
  follower_.Heal();
  ExpectHealthy();
}

class LoneServerDrill : public ModernDrill {
 protected:
  LoneServerDrill() : ModernDrill(1) {}
};

TEST_F(LoneServerDrill, TooManyPartitionsMoveToACoarserKey) {
  Sql(0,
      "CREATE TABLE shop.fine (id UInt32) ENGINE = ReplicatedMergeTree('/tables/fine', "
      "'{replica}') PARTITION BY id ORDER BY id");
  Sql(0,
      "INSERT INTO shop.fine SELECT number FROM numbers(1001) "
      "SETTINGS max_partitions_per_insert_block = 0, async_insert = 0");
  follower_.by_hand["coarser partition key"] = [&] {
    Sql(0,
        "CREATE TABLE shop.coarse AS shop.fine ENGINE = ReplicatedMergeTree('/tables/coarse', "
        "'{replica}') PARTITION BY intDiv(id, 1000) ORDER BY id");
    Sql(0, "INSERT INTO shop.coarse SELECT * FROM shop.fine");
    Sql(0, "EXCHANGE TABLES shop.fine AND shop.coarse");
    Sql(0, "DROP TABLE shop.coarse SYNC");
  };
  follower_.flags = [] { return std::vector<std::string>{}; };
  follower_.Heal();
  EXPECT_EQ(Sql(0, "SELECT count() FROM shop.fine"), "1001");
  ExpectHealthy();
}

// With a ZooKeeper of its own, whose jute.maxbuffer is small until the follower raises it.
class SmallBufferDrill : public ::testing::Test {
 protected:
  SmallBufferDrill() {
    cluster_.QueryAll("CREATE DATABASE shop");
    cluster_.QueryAll(
        "CREATE TABLE shop.t (id UInt32, s String) ENGINE = "
        "ReplicatedMergeTree('/tables/t', '{replica}') ORDER BY id");
    cluster_.InsertEverywhere("shop.t", "VALUES (1, 'x')");
    follower_.flags = [this] {
      return std::vector<std::string>{"--stuck-after", "0s", "--max-buffer", buffer_};
    };
    follower_.by_hand["aise jute.maxbuffer"] = [this] {
      if (buffer_ != kSmall) return;
      buffer_ = "1048575";
      zookeeper_.Stop();
      zookeeper_.AddJvmFlag("-Djute.maxbuffer=" + buffer_);
      zookeeper_.Start();
    };
  }

  void ExpectHealthy() {
    cluster_.WaitUntilWritable("shop.t");
    Must(cluster_.server(0).Query("ALTER TABLE shop.t ADD COLUMN n UInt8 SETTINGS alter_sync = 2"));
    cluster_.InsertEverywhere("shop.t", "(id) VALUES (2)");
    EXPECT_THAT(cluster_.QueryAll("SELECT sum(id + n) FROM shop.t"), Each("3\n"));
  }

  static constexpr const char* kSmall = "200000";
  std::string buffer_ = kSmall;
  ZooKeeperServer zookeeper_{{.jvm_flags = {std::string("-Djute.maxbuffer=") + kSmall}}};
  ModernCluster cluster_{{.zookeeper = zookeeper_.address(), .servers = 2}};
  Follower follower_{cluster_.tree().address(), SqlOn(cluster_)};
};

// ClickHouse 26.7 makes its requests smaller after a failure, so only one entry can stop it.
TEST_F(SmallBufferDrill, LogTooHeavyForAnyRequest) {
  const std::string prefix = "/tables/t/log/log-";
  LogEntry entry{.create_time = "2026-01-01 00:00:00",
                 .source_replica = "r1",
                 .type = LogEntryType::kDrop,
                 .new_part = "7_0_0_999999999"};
  const auto logging = [&] {
    return Transaction().Add({.type = Operation::Type::kCreate,
                              .path = prefix,
                              .data = ToString(entry),
                              .sequential = true});
  };
  // It just fits into the log. The request that copies it also moves the pointer.
  entry.block_id.assign(199'980 - logging().WireSize(cluster_.tree().chroot().size()), 'b');
  ASSERT_TRUE(cluster_.tree()->CommitOne(logging()).applied());
  follower_.Heal();
  ExpectHealthy();
}

TEST_F(SmallBufferDrill, OversizedNodeThatMayNotShrink) {
  Put(*cluster_.tree(), "/tables/t/blocks", std::string(170'000, ' '));
  follower_.Heal();
  ExpectHealthy();
}

}  // namespace
}  // namespace zkch::test
