// What a dead server leaves of its KeeperMap and Kafka tables.
#include "drills/shared_trees.h"

namespace zkch::test {
namespace {

std::string CreateMap(const std::string& name, const std::string& value_type) {
  return fmt::format(
      "CREATE TABLE shop.{0} (k UInt32, v {1}) ENGINE = KeeperMap('/{0}') PRIMARY KEY k", name,
      value_type);
}

TEST_F(SharedTreeDrill, AbandonedKeeperMapBlocksItsPath) {
  cluster_.QueryAll(CreateMap("both", "UInt8"));
  Sql(1, CreateMap("lonely", "UInt8"));
  for (const char* table : {"both", "lonely"}) {
    Sql(1,
        fmt::format("INSERT INTO shop.{} SETTINGS async_insert = 0 VALUES (1, 2), (3, 4)", table));
  }
  LoseSecondServer();
  EXPECT_THAT(server(0).Query(CreateMap("lonely", "String")),
              FailsWith(absl::StatusCode::kUnknown, "doesn't match"));

  follower_.Heal();
  EXPECT_THAT(follower_.output(), HasSubstr("only copy of 2 rows"));
  Sql(0, CreateMap("lonely", "String"));
  EXPECT_EQ(Sql(0, "SELECT count() FROM shop.lonely"), "0");
  EXPECT_EQ(Sql(0, "SELECT sum(v) FROM shop.both"), "6");
  Sql(0, "DROP TABLE shop.both SYNC");
  EXPECT_FALSE(Exists(tree(), "/keeper_map/both/data"));
}

TEST_F(SharedTreeDrill, AKeeperMapComesBackOrIsFinishedByTheNextCreate) {
  Sql(1, CreateMap("big", "UInt8"));
  Sql(1, "INSERT INTO shop.big SETTINGS async_insert = 0 SELECT number, 1 FROM numbers(1500)");
  const Names clean{"clean",    "/keeper_map/big", "--gone-replica", UuidOfTable(1, "big"),
                    "--accept", "data-loss"};
  server(1).Kill();
  Change(clean);
  EXPECT_FALSE(Exists(tree(), "/keeper_map/big"));
  UndoLast();
  server(1).Start();
  EXPECT_EQ(Sql(1, "SELECT sum(v) FROM shop.big"), "1500");

  server(1).Kill();
  KillZkchWhen(Applying(clean), [&] { return Exists(tree(), "/keeper_map/big/metadata/dropped"); });
  RemoveAll(tree(), "/keeper_map/big/metadata/dropped/lock");  // As when its session ends.
  Sql(0, CreateMap("big", "UInt8"));
  Sql(0, "INSERT INTO shop.big SETTINGS async_insert = 0 VALUES (7, 7)");
  Zkch(0, {"resume", journal_, "--apply"});
  EXPECT_EQ(Sql(0, "SELECT groupArray(k) FROM shop.big"), "[7]");
}

TEST_F(SharedTreeDrill, MissingInKeeperForAKeeperMap) {
  for (const char* table : {"lost", "unlisted"}) {
    Sql(0, CreateMap(table, "UInt8"));
    Sql(0, fmt::format("INSERT INTO shop.{} SETTINGS async_insert = 0 VALUES (1, 2)", table));
  }
  const TempDir files;
  Zkch(0, {"dump", "--root", "/keeper_map/lost", "--output", files / "dump"});
  RemoveAll(tree(), "/keeper_map/lost");
  const std::string entries = "/keeper_map/unlisted/metadata/tables";
  RemoveAll(tree(), entries + "/" + Must(tree().ListOne(entries)).at(0));
  for (const char* verb : {"DETACH", "ATTACH"}) Sql(0, fmt::format("{} TABLE shop.unlisted", verb));
  for (const char* table : {"lost", "unlisted"})
    EXPECT_FALSE(server(0).Query(fmt::format("SELECT sum(v) FROM shop.{}", table)).ok()) << table;
  GiveInventories();

  follower_.by_hand["Put the tree back"] = [&] {
    Zkch(0, {"restore", files / "dump", "--journal", files / "journal", "--apply"});
    for (const char* verb : {"DETACH", "ATTACH"}) Sql(0, fmt::format("{} TABLE shop.lost", verb));
  };
  follower_.by_hand["under another name"] = [&] {
    Sql(0, "CREATE TABLE shop.again AS shop.unlisted");
    Sql(0, "DROP TABLE shop.unlisted SYNC");
  };
  follower_.Heal();
  EXPECT_EQ(Sql(0, "SELECT sum(v) FROM shop.lost"), "2");
  EXPECT_EQ(Sql(0, "SELECT sum(v) FROM shop.again"), "2");
}

// No message is read, so a socket that never answers will do for the broker.
TEST_F(SharedTreeDrill, InactiveKafkaReplicaKeepsItsTree) {
  const int port = FreePort();
  const Descriptor broker = ListenOn(port);
  const auto create = [&](size_t index, const std::string& name) {
    Must(server(index).Query(
        fmt::format(
            "CREATE TABLE shop.{0} (n UInt32) ENGINE = Kafka('{1}', 'clicks', 'group', 'CSV') "
            "SETTINGS kafka_keeper_path = '/kafka/{0}', kafka_replica_name = '{{replica}}'",
            name, LoopbackAddress(port)),
        {{"allow_experimental_kafka_offsets_storage_in_keeper", "1"}}));
    const std::string replica = fmt::format("/kafka/{}/replicas/r{}", name, index + 1);
    WaitUntil([&] { return Exists(tree(), replica + "/is_active"); }, replica + " to be active");
  };
  create(0, "both");
  create(1, "both");
  create(1, "lonely");
  LoseSecondServer();
  follower_.knows = {"no server has the replica r2"};

  follower_.Heal();
  EXPECT_FALSE(Exists(tree(), "/kafka/lonely"));
  create(0, "lonely");
  Sql(0, "DROP TABLE shop.both SYNC");
  EXPECT_FALSE(Exists(tree(), "/kafka/both"));
}

}  // namespace
}  // namespace zkch::test
