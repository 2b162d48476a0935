#include <filesystem>
#include <regex>

#include "base/text.h"
#include "support/proxy.h"
#include "support/trees.h"
#include "support/zookeeper.h"
#include "zkch/monitor/exporter.h"
#include "zkch/report/metrics.h"

namespace zkch::test {
namespace {

void ExpectPromtoolAccepts(const std::string& text) {
  const RunResult checked = RunProgram({"promtool", "check", "metrics"}, {}, text);
  EXPECT_EQ(checked.exit_code, 0) << checked << text;
}

std::string MetricsOf(TreeReader& tree, size_t top = 20) {
  return RenderMetrics({}, Must(Scan(tree)), {}, top);
}

std::string HttpGet(int port, const std::string& target = "/metrics") {
  return Exchange(port, "GET " + target + " HTTP/1.1\r\nHost: localhost\r\n\r\n", 20);
}

void AwaitScrape(const Process& exporter, int port, const std::string& text) {
  exporter.WaitUntilReady([&] { return HttpGet(port).find(text) != std::string::npos; }, text);
}

TEST(MetricsTest, CountsReplicasQueuesLogsAndTasks) {
  MemoryTree tree;
  tree.SetNow(absl::FromUnixSeconds(1'700'000'000));
  AddTable(tree, "/t/a", {{"r1", "one", true}, {"r2", "two", false, {}, true}});
  AddTable(tree, "/t/b", {{"r1", "one", true}, {"r2", "two", false}});
  for (const char* path :
       {"/t/a/log/log-0", "/t/b/log/log-0", "/t/b/log/log-1", "/t/b/replicas/r2/queue/queue-0"})
    Put(tree, path);
  AddTask(tree, 0, "DROP TABLE d.a", {"one", "two"}, {"one", "two"});
  for (int number : {1, 2}) {
    tree.SetNow(tree.Now() + absl::Seconds(100));
    AddTask(tree, number, "DROP TABLE d.b", {"one", "two"}, {"one"});
  }
  const std::string text = MetricsOf(tree, /*top=*/1);
  for (const char* line :
       {"zkch_tables 2", "zkch_log_entries 3", R"(zkch_replicas{host="two:9000"} 2)",
        R"(zkch_replicas_inactive{host="one:9000"} 0)",
        R"(zkch_replicas_inactive{host="two:9000"} 2)", R"(zkch_replicas_lost{host="two:9000"} 1)",
        R"(zkch_queue_entries{host="two:9000"} 1)",
        R"(zkch_ddl_tasks{queue="/clickhouse/task_queue/ddl"} 3)",
        R"(zkch_ddl_tasks_unfinished{queue="/clickhouse/task_queue/ddl"} 2)",
        R"(zkch_ddl_oldest_unfinished_age_seconds{queue="/clickhouse/task_queue/ddl"} 100)"}) {
    EXPECT_THAT(Split(text, '\n'), Contains(line));
  }
  EXPECT_THAT(text, HasSubstr(R"(zkch_table_log_entries{path="/t/b")"));
  EXPECT_THAT(text, Not(HasSubstr(R"(path="/t/a")")));
  ExpectPromtoolAccepts(text);
}

TEST(MetricsTest, NamesStayInsideTheirLabels) {
  MemoryTree tree;
  AddTable(tree, "/t/a", {{"r1", "one", true}});
  Cluster cluster = Must(Scan(tree));
  cluster.tables[0].replicas[0].address->table = "x\"} 1\nzkch_forged{a=\"\\\xff";
  const std::string text = RenderMetrics({}, cluster);
  EXPECT_THAT(text, HasSubstr(R"(.x\"} 1\\nzkch_forged{a=\"\\)"));
  EXPECT_TRUE(IsUtf8(text));
  ExpectPromtoolAccepts(text);
}

TEST(MetricsTest, RulesPassTheirTestsAndUseOnlyWhatIsExported) {
  const std::string rules = ReadText(SourcePath("monitoring/alerts.yml"));
  const std::string tests = SourcePath("monitoring/alerts_test.yml");
  for (const RunResult& result :
       {RunProgram({"promtool", "check", "rules", SourcePath("monitoring/alerts.yml")}),
        RunProgram({"promtool", "test", "rules", tests})}) {
    EXPECT_EQ(result.exit_code, 0) << result;
  }
  std::string exported;
  for (const char* name :
       {"ch18-healthy", "ch18-dead-host", "ch18-blocked-ddl", "ch26-damaged", "debris"}) {
    const RunResult result = Tool("zkch", {"metrics", "--from", CapturePath(name)});
    EXPECT_EQ(result.exit_code, 0) << result;
    ExpectPromtoolAccepts(result.out);
    exported += result.out;
  }
  EXPECT_THAT(exported, HasSubstr(R"(zkch_findings{kind="inactive-replica",severity="warning"})"));
  const auto names = [](const std::string& text, const char* pattern) {
    const std::regex regex(pattern);
    std::vector<std::string> found(std::sregex_token_iterator(text.begin(), text.end(), regex, 1),
                                   {});
    EXPECT_THAT(found, Not(IsEmpty())) << pattern;
    return found;
  };
  const std::vector<std::string> metrics = names(exported, R"(TYPE (\w+))");
  for (const std::string& name : names(rules, R"((zkch_\w+))"))
    EXPECT_THAT(metrics, Contains(name));
  for (const std::string& name : names(rules, R"(alert: (\w+))"))
    EXPECT_THAT(ReadText(tests), HasSubstr(name));
  const std::string documented = ReadText(SourcePath("docs/monitoring.md"));
  for (const std::string& name : metrics) EXPECT_THAT(documented, HasSubstr("`" + name + "`"));
}

TEST(MetricsTest, AFailedScanReplacesTheFileToo) {
  namespace fs = std::filesystem;
  const TempDir directory;
  const std::string file = directory / "zkch.prom";
  EXPECT_EQ(
      Tool("zkch", {"metrics", "--from", CapturePath("ch18-healthy"), "--output", file}).exit_code,
      0);
  EXPECT_THAT(ReadText(file), HasSubstr("\nzkch_scan_success 1\n"));
  fs::create_hard_link(file, directory / "held-by-a-reader");

  const RunResult failed = Tool("zkch", {"metrics", "--server", LoopbackAddress(FreePort()),
                                         "--timeout", "1s", "--output", file});
  EXPECT_EQ(failed.exit_code, 4) << failed;
  EXPECT_THAT(ReadText(file),
              AllOf(HasSubstr("\nzkch_scan_success 0\n"), Not(HasSubstr("zkch_replicas"))));
  ExpectPromtoolAccepts(ReadText(file));
  EXPECT_THAT(ReadText(directory / "held-by-a-reader"), HasSubstr("\nzkch_scan_success 1\n"));
  EXPECT_EQ(fs::status(file).permissions(), fs::perms{0644});
  EXPECT_EQ(std::distance(fs::directory_iterator(directory.path()), {}), 2);
}

TEST(MetricsTest, AGapOrAContradictionIsNoSuccess) {
  LiveTree tree;
  AddTable(*tree, "/t/a", {{"r1", "one", true}});
  const RunResult refused =
      Tool("zkch", {"metrics", "--server", tree.address(), "--gone-host", "one"});
  EXPECT_EQ(refused.exit_code, 3) << refused;
  EXPECT_THAT(refused.out,
              AllOf(HasSubstr("\nzkch_scan_success 0\n"), Not(HasSubstr("zkch_findings"))));

  Put(*tree, "/t/a/replicas/r1/host", "not an address");
  const Metrics partial = Exporter({.server = tree.address()}).Collect();
  EXPECT_THAT(partial.status, FailsWith(absl::StatusCode::kDataLoss, "/t/a/replicas/r1/host"));
  EXPECT_THAT(partial.text,
              AllOf(HasSubstr("\nzkch_scan_success 0\n"), HasSubstr("\nzkch_scan_gaps 1\n")));
}

TEST(MetricsTest, BadUsageNamesItsCause) {
  const int taken = FreePort();
  const Descriptor listener = ListenOn(taken);
  const std::string port = std::to_string(FreePort());
  const std::map<std::string, std::vector<std::string>> cases{
      {"needs --listen", {"--interval", "1m"}},
      {"not both", {"--listen", port, "--output", "file"}},
      {"above zero", {"--listen", port, "--interval", "0s"}},
      {"from 1 to 65535", {"--listen", "65536"}},
      {"HOST:PORT", {"--listen", "localhost"}},
      {"already in use", {"--listen", std::to_string(taken)}},
      {"/absent/zkch.prom", {"--output", "/absent/zkch.prom"}}};
  for (auto [cause, args] : cases) {
    args.insert(args.begin(), {"metrics", "--from", CapturePath("ch18-healthy")});
    const RunResult result = Tool("zkch", args);
    EXPECT_EQ(result.exit_code, 2) << result;
    EXPECT_THAT(result.err, HasSubstr(cause));
  }
  EXPECT_EQ(Tool("zkch", {"metrics", "--listen", port, "--server", "127.0.0.1:x"}).exit_code, 2);
}

TEST(ListenTest, ScrapesCauseNoScanAndOtherClientsDoNotBlockThem) {
  LiveTree tree;
  AddTable(*tree, "/t/a", {{"r1", "one", true}});
  ZooKeeperProxy proxy(tree.server());
  const int port = FreePort();
  const Process exporter =
      StartTool("zkch", {"metrics", "--server", proxy.address() + tree.chroot(), "--listen",
                         ":" + std::to_string(port), "--interval", "1h"});
  AwaitScrape(exporter, port, "\nzkch_scan_success 1\n");
  EXPECT_THAT(exporter.err(), HasSubstr("http://" + LoopbackAddress(port) + "/metrics"));
  const std::string first = HttpGet(port);
  ExpectPromtoolAccepts(first.substr(first.find("\r\n\r\n") + 4));
  const int syncs = proxy.Count(Opcode::kSync);

  // More than the server keeps open.
  std::vector<Descriptor> idle(200);
  for (Descriptor& client : idle) {
    client = ConnectTo(port);
    SendAll(client, "GET /met");
  }
  for (int i = 0; i < 20; ++i) EXPECT_EQ(HttpGet(port, "/metrics?a=b"), first);
  EXPECT_EQ(proxy.Count(Opcode::kSync), syncs);
  EXPECT_EQ(ReceiveExactly(idle.front(), 1), std::nullopt);

  EXPECT_THAT(HttpGet(port, "/"), StartsWith("HTTP/1.1 404"));
  EXPECT_THAT(HttpGet(port, "/" + std::string(20'000, 'a')), StartsWith("HTTP/1.1 431"));
  EXPECT_THAT(Exchange(port, "\x16\x03\x01 junk\r\n\r\n", 20), StartsWith("HTTP/1.1 400"));
  EXPECT_THAT(Exchange(port, "POST /metrics HTTP/1.1\r\nContent-Length: 9\r\n\r\n", 20),
              StartsWith("HTTP/1.1 405"));
  EXPECT_EQ(Exchange(port, "HEAD /metrics HTTP/1.1\r\n\r\n", 20),
            first.substr(0, first.find("# HELP")));
  exporter.Kill(SIGINT);
  EXPECT_EQ(exporter.Wait().exit_code, 0);
}

TEST(ListenTest, OutlastsAKeeperThatIsDownAtFirstAndAgainLater) {
  LiveTree tree;
  AddTable(*tree, "/t/a", {{"r1", "one", true}});
  ZooKeeperProxy proxy(tree.server());
  proxy.BlackHole();
  const int port = FreePort();
  const Process exporter =
      StartTool("zkch", {"metrics", "--server", proxy.address() + tree.chroot(), "--timeout", "1s",
                         "--listen", std::to_string(port), "--interval", "100ms"});
  for (const char* table : {"/t/b", "/t/c"}) {
    proxy.BlackHole();
    AwaitScrape(exporter, port, "\nzkch_scan_success 0\n");
    AddTable(*tree, table, {{"r1", "one", true}});
    proxy.BlackHole(false);
    AwaitScrape(exporter, port, table);
  }
  exporter.Kill(SIGTERM);
  EXPECT_EQ(exporter.Wait().exit_code, 0);
  EXPECT_THAT(exporter.err(), AllOf(HasSubstr("the scan failed"), HasSubstr("succeed again")));
}

}  // namespace
}  // namespace zkch::test
