#include "support/zookeeper.h"

#include <filesystem>

namespace zkch::test {
namespace {

TEST(ZooKeeperServerTest, TakesSettingsAndRestartsOnItsPort) {
  ZooKeeperServer server({.config = {"maxSessionTimeout=12345"}});
  EXPECT_THAT(server.FourLetter("conf"), HasSubstr("maxSessionTimeout=12345"));
  EXPECT_TRUE(std::filesystem::exists(server.data_dir() + "/version-2"));
  server.Stop();
  EXPECT_EQ(server.FourLetter("ruok"), "");
  server.Start();
  EXPECT_EQ(server.Mode(), "standalone");
}

TEST(ZooKeeperEnsembleTest, ElectsAnotherLeader) {
  ZooKeeperEnsemble ensemble;
  ZooKeeperServer& first = ensemble.Leader();
  EXPECT_THAT(ensemble.address(), HasSubstr(first.address()));
  first.Kill();
  EXPECT_NE(ensemble.Leader().port(), first.port());
  first.Start();
  EXPECT_EQ(first.Mode(), "follower");
}

}  // namespace
}  // namespace zkch::test
