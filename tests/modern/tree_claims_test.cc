// Each form of inventory, taken from a real server, claims its KeeperMap and not its peer's.
#include "modern/drill.h"

namespace zkch::test {
namespace {

TEST(KeeperMapClaims, ComeFromExportsDirectoriesAndAnswers) {
  ModernCluster cluster({.servers = 2});
  cluster.QueryAll("CREATE DATABASE shop");
  cluster.QueryAll(
      "CREATE TABLE shop.m (k String, v UInt8) ENGINE = KeeperMap('/m') PRIMARY KEY k");
  const std::vector<std::string> uuids =
      cluster.QueryAll("SELECT uuid FROM system.tables WHERE database = 'shop'");
  const std::string own(Trim(uuids[0]));
  const std::string peers(Trim(uuids[1]));
  const ModernServer& server = cluster.server(0);
  const TempDir files;

  for (const bool detached : {false, true}) {
    if (detached) Must(server.Query("DETACH TABLE shop.m PERMANENTLY"));
    WriteText(files / "export", Must(server.Query(Tool("zkch", {"inventory-sql"}).out,
                                                  {{"default_format", "JSONEachRow"}})));
    for (const std::string& evidence : {"--inventory=" + server.host() + "=" + files / "export",
                                        "--inventory=" + server.host() + "=" + server.data_dir(),
                                        "--clickhouse=" + server.http_url()}) {
      const auto state_gone = [&](const std::string& table) {
        return Tool("zkch", {"doctor", evidence, "--gone-replica", table, "--server",
                             cluster.tree().address()});
      };
      const RunResult refused = state_gone(own);
      EXPECT_EQ(refused.exit_code, 3) << evidence;
      EXPECT_THAT(refused.out + refused.err,
                  HasSubstr(detached ? "shop.m, which is detached" : "shop.m, which is attached"));
      EXPECT_THAT(
          state_gone(peers).out,
          HasSubstr("[orphan] abandoned-keeper-map /keeper_map/m/metadata/tables/" + peers));
    }
  }
}

}  // namespace
}  // namespace zkch::test
