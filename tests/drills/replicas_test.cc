// Replicas that are absent, read-only, lost or behind.
#include "drills/fixtures.h"

namespace zkch::test {
namespace {

TEST_F(OldDrill, InactiveReplicaOfAStoppedServer) {
  Stop(1);
  Sql(0, "INSERT INTO t VALUES (3, '7')");
  follower_.by_hand["Start " + server(1).address()] = [&] { server(1).Start(); };
  follower_.Heal();
  ExpectHealthy("1,2,3");
}

}  // namespace
}  // namespace zkch::test
