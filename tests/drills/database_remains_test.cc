// What a DROP DATABASE leaves when its server dies half way.
#include "drills/fixtures.h"
#include "support/replicated_database.h"

namespace zkch::test {
namespace {

TEST_F(ModernDrill, HalfDroppedDatabaseBlocksItsPath) {
  std::string path;
  {
    ReplicatedDatabase old(cluster_, "app");
    old.CreateTable("events", "(id UInt32)", "ORDER BY id");
    path = old.path();
  }
  // The last replica removes `replicas` first, and then the rest. Put that rest back.
  const Contents nodes = ContentsOf(tree(), path);
  cluster_.QueryAll("DROP DATABASE app SYNC");
  for (const auto& [node, value] : nodes) {
    if (!node.starts_with(path + "/replicas")) Put(tree(), node, value);
  }
  EXPECT_FALSE(
      server(0).Query("CREATE DATABASE app ENGINE = Replicated('" + path + "', '01', 'r1')").ok());

  follower_.flags = [] { return Names{"--min-age", "0s"}; };
  follower_.Heal();
  ReplicatedDatabase app(cluster_, "app");
  app.CreateTable("events", "(id UInt32)", "ORDER BY id");
  ExpectHealthy();
}

}  // namespace
}  // namespace zkch::test
