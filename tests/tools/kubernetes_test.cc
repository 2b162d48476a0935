// Servers that tasks call by their service, and replicas by their pod.
#include <fmt/format.h>

#include "base/text.h"
#include "tools/running.h"

namespace zkch::test {
namespace {

class KubernetesNames : public ::testing::Test {
 protected:
  KubernetesNames() {
    AddTable(*live_, "/t", {{"r0", Pod(0), true}, {"r1", Pod(1), true}, {"r2", Pod(2)}});
    task_ = AddTask(*live_, 0, "DROP TABLE x ON CLUSTER main", {Service(0), Service(1), Service(2)},
                    {Service(0), Service(1)});
  }

  static std::string Service(int replica) { return fmt::format("chi-demo-main-0-{}", replica); }
  static std::string Pod(int replica, const char* space = "ns") {
    return fmt::format("{0}-0.{0}.{1}.svc.cluster.local", Service(replica), space);
  }
  static std::string Alias(int replica) {
    return fmt::format("--host-alias {}={}", Service(replica), Pod(replica));
  }

  RunResult Zkch(const Names& args) {
    return Tool("zkch", args + Names{"--server", live_.address()});
  }

  LiveTree live_;
  std::string task_;
};

TEST_F(KubernetesNames, AreShownAsProbablyOneServer) {
  const std::string hosts = Zkch({"hosts"}).out;
  EXPECT_THAT(hosts,
              ::testing::ContainsRegex(
                  Pod(2) + ":9000 +none [^\n]* 0/1 +1 +query-0+\n +probably also " + Service(2)));
  for (int i = 0; i < 3; ++i) {
    EXPECT_THAT(hosts, HasSubstr(Alias(i) + "\n"));
    EXPECT_THAT(Zkch({"doctor", "--format", "json"}).out, HasSubstr(Alias(i)));
  }
  EXPECT_THAT(Zkch(Names{"hosts"} + ShellWords(Alias(2))).out,
              AllOf(HasSubstr(Alias(1)), Not(HasSubstr(Alias(2)))));
}

TEST_F(KubernetesNames, DropHostSaysWhatItLeavesAndHowToFinish) {
  const Names now{"--min-age", "0s"};
  EXPECT_THAT(Zkch(Names{"drop-host", Pod(2)} + now),
              Exits(0, "This leaves 1 task under the name"));
  const TempDir files;
  const RunResult half =
      Zkch(Names{"drop-host", Service(2), "--apply", "--journal", files / "1"} + now);
  EXPECT_THAT(half, Exits(0, "This leaves 1 replica under the name " + Pod(2)));
  EXPECT_FALSE(Exists(*live_, task_));
  EXPECT_TRUE(Exists(*live_, "/t/replicas/r2"));

  const size_t start = half.out.find("zkch drop-host");
  const Names command = ShellWords(half.out.substr(start, half.out.find('\n', start) - start));
  EXPECT_THAT(Tool("zkch", Names(command.begin() + 1, command.end()) +
                               Names{"--apply", "--journal", files / "2"}),
              Exits(0, "drop-replica /t/replicas/r2"));
  EXPECT_THAT(Must(live_->ListOne("/t/replicas")), ElementsAre("r0", "r1"));
}

TEST_F(KubernetesNames, ANameThatFitsTwoNamespacesGetsNoAlias) {
  AddTable(*live_, "/u", {{"r2", Pod(2, "staging")}});
  for (const Names& args :
       std::vector<Names>{{"hosts"}, {"drop-host", Service(2)}, {"drop-host", Pod(2)}}) {
    EXPECT_THAT(Zkch(args).out, Not(HasSubstr(Service(2) + "="))) << args.back();
  }
  EXPECT_THAT(Zkch({"hosts"}).out, HasSubstr("the names do not settle it"));
  EXPECT_THAT(Zkch({"drop-host", Pod(2)}).out, Not(HasSubstr("/u/replicas/r2")));
  EXPECT_THAT(Zkch(Names{"drop-host", Pod(2)} + ShellWords(Alias(2))).out,
              Not(HasSubstr("drop-replica /u")));
}

}  // namespace
}  // namespace zkch::test
