// Which names are one server, and when it last wrote.
#include "zkch/cluster/servers.h"

#include "check/scene.h"
#include "cluster/host_names.h"

namespace zkch::test {
namespace {

TEST(HostNames, ResembleOnlyAsDomainsAndPodsDo) {
  const std::vector<std::pair<const char*, const char*>> alike{
      {"ch-2", "CH-2.lan"},
      {"chi-a-b-0-2", "chi-a-b-0-2-0"},
      {"chi-a-b-0-2", "chi-a-b-0-2-0.chi-a-b-0-2.ns.svc.cluster.local"},
      {"chi-a-b-0-2.ns.svc.cluster.local", "chi-a-b-0-2-0.chi-a-b-0-2.ns.svc.cluster.local"},
      {"a-clickhouse-0-1-0", "a-clickhouse-0-1-0.a-clickhouse-headless.ns.svc.cluster.local"},
      {"ch-1.ns.svc.cluster.local.", "ch-1.headless.ns.svc.cluster.local"},
      {"10.1.2.3", "10-1-2-3.ns.pod.cluster.local"},
      {"ch-1.headless", "ch-1.headless.ns.svc"}};
  for (const auto& [a, b] : alike)
    EXPECT_TRUE(HostsResemble(a, b) && HostsResemble(b, a)) << a << " " << b;
  const std::vector<std::pair<const char*, const char*>> unlike{
      {"ch-2", "ch-21"},
      {"10.0.0.1", "10.0.0.12"},
      {"ch-1", "ch-10.ch.ns.svc"},
      {"10.1.2.3", "10-1-2-30.ns.pod.cluster.local"},
      {"ch-1.one.svc", "ch-1.headless.two.svc"},
      {"ch-1.headless.one.svc", "ch-1.headless.two.svc"},
      {"chi-a-b-0-1-0", "chi-a-b-0-2-0"},
      {"ch-2.east", "ch-2.west"},
      {"ch-0.ch.ns", "ch-1.ch.ns"},
      {"chi-a-b-0-1", "chi-a-b-0-2-0.chi-a-b-0-2.ns"},
      {"chi-a-b-0-2.one", "chi-a-b-0-2-0.chi-a-b-0-2.two"}};
  for (const auto& [a, b] : unlike)
    EXPECT_FALSE(HostsResemble(a, b) || HostsResemble(b, a)) << a << " " << b;
}

TEST(LastSeen, IsTheNewestWriteThatOnlyTheServerMakes) {
  MemoryTree tree;
  absl::Time now = absl::FromUnixSeconds(1'700'000'000);
  tree.SetNow(now);
  AddTable(tree, "/t", {{"r1", "ch-1", true}, {"r2", "ch-2"}});
  const auto last_seen = [&] {
    const Cluster cluster = Must(Scan(tree));
    return Servers(cluster).Of(*cluster.FindReplica("/t/replicas/r2"))->last_seen_ms;
  };
  for (const char* name : {"log_pointer", "mutation_pointer", "max_processed_insert_time",
                           "min_unprocessed_insert_time"}) {
    tree.SetNow(now += absl::Hours(1000));
    Put(tree, std::string("/t/replicas/r2/") + name, "1");
    EXPECT_EQ(last_seen(), absl::ToUnixMillis(now)) << name;
  }
  tree.SetNow(now + absl::Hours(1));
  Put(tree, "/t/replicas/r2/is_lost", "1");
  EXPECT_EQ(last_seen(), absl::ToUnixMillis(now));
}

}  // namespace
}  // namespace zkch::test
