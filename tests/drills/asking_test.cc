// --clickhouse on the real HTTP ports.
#include <filesystem>

#include "drills/fixtures.h"
#include "support/http_stand_in.h"
#include "support/replicated_database.h"
#include "zkch/zkch.h"

namespace zkch::test {
namespace {

// `zkch` has the grants of docs/evidence.md.
constexpr const char* kAskingUsers = R"(<clickhouse><users>
  <zkch><password>s3cret</password><networks><ip>127.0.0.0/8</ip></networks>
    <profile>reader</profile><grants>
    <query>GRANT SELECT ON system.*</query>
    <query>GRANT SHOW ON *.*</query>
    <query>GRANT SHOW USERS, SHOW ROLES, SHOW ROW POLICIES ON *.*</query></grants></zkch>
  <partial><password>s3cret</password><networks><ip>127.0.0.0/8</ip></networks>
    <profile>reader</profile><grants>
    <query>GRANT SELECT ON system.*</query>
    <query>GRANT SHOW ON *.*</query>
    <query>REVOKE SHOW ON shop.kept</query></grants></partial>
</users><profiles><reader><readonly>1</readonly></reader></profiles></clickhouse>)";

constexpr const char* kAskingQueryLog = R"(<clickhouse><query_log><database>system</database>
  <table>query_log</table><flush_interval_milliseconds>200</flush_interval_milliseconds>
</query_log></clickhouse>)";

class AskingDrill : public ModernDrill {
 protected:
  static constexpr const char* kLeftover = "/tables/gone/replicas/r2";
  static constexpr const char* kDetached = "/tables/kept/replicas/r2";

  // The second server comes back with users and a query log, and without this definition.
  void RestartWithout(const std::string& definition) {
    server(1).Kill();
    const auto home = std::filesystem::path(server(1).config_file()).parent_path();
    for (const char* folder : {"users.d", "config.d"})
      std::filesystem::create_directory(home / folder);
    WriteText(home / "users.d/more.xml", kAskingUsers);
    WriteText(home / "config.d/more.xml", kAskingQueryLog);
    if (!definition.empty())
      std::filesystem::rename(server(1).data_dir() + "/metadata/" + definition, work_ / "lost.sql");
    server(1).Start();
    cluster_.WaitUntilWritable("shop.t");
  }

  void LoseOneAndDetachAnother() {
    cluster_.QueryAll(CreateQuery("gone"));
    cluster_.QueryAll(CreateQuery("kept"));
    RestartWithout("shop/gone.sql");
    Sql(1, "DETACH TABLE shop.kept SYNC");
  }

  RunResult Orphans(const std::string& url, const Env& env = {}) {
    return Tool(
        "zkch-orphans",
        {"--all", "--format", "json", "--server", cluster_.tree().address(), "--clickhouse", url},
        env);
  }

  static std::string VerdictIn(const RunResult& run, const std::string& path) {
    const json::value report = json::parse(run.out);
    for (const json::value& finding : report.at("findings").as_array()) {
      if (Field(finding, "path") == path) return Field(finding, "verdict");
    }
    return "none in " + run.out;
  }

  const std::string every_ = fmt::format("http://{{host}}:{}", cluster_.http_port());
  TempDir work_;
};

TEST_F(AskingDrill, InactiveReplicaIsSettledByAsking) {
  LoseOneAndDetachAnother();
  const RunResult asked = Orphans(every_);
  EXPECT_EQ(VerdictIn(asked, kLeftover), "orphan");
  EXPECT_EQ(VerdictIn(asked, kDetached), "owned");

  Zkch(0, {"inventory", "--clickhouse", every_, "--output", work_ / "answers"});
  Zkch(0, {"dump", "--output", work_ / "dump"});
  const RunResult saved = Tool("zkch-orphans", {"--all", "--format", "json", "--from",
                                                work_ / "dump", "--inventory", work_ / "answers"});
  EXPECT_EQ(VerdictIn(saved, kLeftover), "orphan");
  EXPECT_EQ(VerdictIn(saved, kDetached), "owned");

  Sql(1, "ATTACH TABLE shop.kept");
  follower_.flags = [this] { return std::vector<std::string>{"--clickhouse", every_}; };
  follower_.Heal();
  EXPECT_FALSE(Exists(tree(), kLeftover));
  ExpectHealthy();
}

TEST_F(AskingDrill, OnlyAUserWhoSeesEveryTableClears) {
  LoseOneAndDetachAnother();
  const auto as = [&](const char* user, const char* password) {
    return Orphans(server(1).http_url(),
                   {{"CLICKHOUSE_USER", user}, {"CLICKHOUSE_PASSWORD", password}});
  };
  const RunResult granted = as("zkch", "s3cret");
  EXPECT_EQ(granted.exit_code, 1) << granted;
  EXPECT_EQ(VerdictIn(granted, kLeftover), "orphan");

  const RunResult partial = as("partial", "s3cret");
  EXPECT_EQ(partial.exit_code, 4);
  EXPECT_THAT(partial.out, AllOf(HasSubstr("GRANT SHOW ON *.*"), Not(HasSubstr("\"orphan\""))));

  const RunResult wrong = as("zkch", "s3cret-not");
  EXPECT_EQ(wrong.exit_code, 4);
  EXPECT_THAT(wrong.out,
              AllOf(HasSubstr("rejects the user or the password"), Not(HasSubstr("s3cret"))));
  EXPECT_EQ(VerdictIn(wrong, kLeftover), "suspect");

  const Client client = Must(Client::Open(
      {.server = cluster_.tree().address(),
       .clickhouse = {.urls = {server(1).http_url()}, .user = "zkch", .password = "s3cret"}}));
  EXPECT_THAT(Must(client.SaveAnswers(work_ / "all")).gaps, IsEmpty());
  EXPECT_THAT(PlanToJson(Must(client.MakePlan({.repair = Repair::kClean}))),
              AllOf(HasSubstr(kLeftover), Not(HasSubstr("s3cret"))));
}

TEST_F(AskingDrill, ALoadBalancerSettlesNothing) {
  LoseOneAndDetachAnother();
  const std::vector<std::string> hosts{server(0).host(), server(1).host()};
  const HttpStandIns always_first(hosts, [&](const HttpRequest& request) {
    return ReplyOfRealServer(request, hosts[0], cluster_.http_port());
  });
  size_t turn = 0;
  const HttpStandIns in_turn(hosts, [&](const HttpRequest& request) {
    return ReplyOfRealServer(request, hosts[++turn % 2], cluster_.http_port());
  });
  const RunResult other = Orphans(always_first.Url());
  EXPECT_THAT(other.out, HasSubstr("another server answers there, " + hosts[0]));
  const RunResult mixed = Orphans(in_turn.Url(hosts[1]));
  EXPECT_THAT(mixed.out, HasSubstr("several servers answer at this URL"));
  for (const RunResult& run : {other, mixed}) {
    EXPECT_EQ(run.exit_code, 4);
    EXPECT_EQ(VerdictIn(run, kLeftover), "suspect");
  }
}

TEST_F(AskingDrill, ApplyAndResumeAskAgain) {
  LoseOneAndDetachAnother();
  const std::string plan = work_ / "plan";
  EXPECT_THAT(Zkch(0, {"clean", "--clickhouse", every_, "--plan", plan}),
              HasSubstr("--clickhouse " + ShellQuote(every_)));
  EXPECT_THAT(Zkch(3, {"apply", plan}), HasSubstr("add the same --clickhouse"));

  KillZkchWhen(Applying({"clean", "--clickhouse", every_}), [] { return true; });
  EXPECT_THAT(Zkch(3, {"resume", journal_, "--apply"}), HasSubstr("add the same --clickhouse"));
  server(1).Kill();
  EXPECT_THAT(Zkch(3, {"apply", plan, "--clickhouse", every_}), HasSubstr("gives none now"));
  EXPECT_TRUE(Exists(tree(), std::string(kLeftover) + "/host"));

  server(1).Start();
  cluster_.WaitUntilWritable("shop.t");
  Zkch(0, {"resume", journal_, "--apply", "--clickhouse", every_});
  EXPECT_FALSE(Exists(tree(), kLeftover));
}

TEST_F(AskingDrill, ADatabaseIsAnOrphanOnlyIfNoneCanBeDetached) {
  const ReplicatedDatabase lost(cluster_, "lost");
  const ReplicatedDatabase kept(cluster_, "kept");
  RestartWithout("lost.sql");
  WaitUntil([&] { return VerdictIn(Orphans(every_), lost.ReplicaPath(server(1))) == "orphan"; },
            "the query log to be flushed");

  Sql(1, "DETACH DATABASE kept");
  const std::string detached = kept.ReplicaPath(server(1));
  WaitUntil([&] { return !Exists(tree(), detached + "/active"); }, "it to be inactive");
  EXPECT_EQ(VerdictIn(Orphans(every_), detached), "suspect");
  WaitUntil(
      [&] {
        return Sql(1, "SELECT count() FROM system.query_log WHERE query LIKE 'DETACH%'") != "0";
      },
      "the DETACH to be logged");
  EXPECT_EQ(VerdictIn(Orphans(every_), detached), "suspect");
}

TEST_F(AskingDrill, PartsCanBeAskedForAgainAndPreflightLearnsClusters) {
  cluster_.QueryAll(CreateQuery("empty"));
  const AskOptions options{.urls = {every_}};
  std::vector<ServerAnswers> all = Must(AskServers(options, Must(Scan(tree()))));
  ASSERT_THAT(all, SizeIs(2));
  EXPECT_FALSE(all[0].parts);
  Must(AskAgain(options, {&all.front()}, {{Topic::kParts}, {{"shop", "t"}}}));
  ASSERT_THAT(all[0].parts.value(), SizeIs(1));
  EXPECT_THAT(all[0].parts->at(0).parts, ElementsAre("0_0_0_0", "1_0_0_0"));
  Must(AskAgain(options, {&all.front()}, {{Topic::kParts}}));
  EXPECT_THAT(all[0].parts.value(), SizeIs(2));

  AddTask(tree(), 1, "DROP TABLE x ON CLUSTER other", {}, {});
  server(1).Kill();
  EXPECT_THAT(Zkch(1, {"preflight", "DROP TABLE shop.x ON CLUSTER main", "--clickhouse", every_}),
              HasSubstr(server(1).host()));
}

TEST_F(AskingDrill, LifecycleStreamsTheLogAndTheDefinitions) {
  RestartWithout("");
  Sql(1, "CREATE VIEW shop.v AS SELECT id FROM shop.t");
  Sql(1, "SELECT sum(id) FROM shop.v");
  Sql(1, "SYSTEM FLUSH LOGS");
  const auto advise = [&](const std::string& url) {
    return Tool("zkch", {"lifecycle", "--clickhouse", url, "--format", "json", "--server",
                         cluster_.tree().address()});
  };
  const RunResult run = advise(server(1).http_url());
  ASSERT_EQ(run.exit_code, 0) << run;
  EXPECT_EQ(json::parse(run.out).at("tables").at(0).at("queries"), 1) << run;

  // The first server keeps no log, so its reads would be missed.
  EXPECT_THAT(advise(every_).err, HasSubstr("cannot read system.query_log of " + server(0).host()));
  const HttpStandIns cutting({server(1).host()}, [&](const HttpRequest& request) {
    const std::string reply = ReplyOfRealServer(request, request.host, cluster_.http_port());
    return reply.substr(0, reply.find(R"({"type":"end")"));
  });
  const RunResult cut = advise(cutting.Url(server(1).host()));
  EXPECT_EQ(cut.exit_code, 4);
  EXPECT_THAT(cut.err, HasSubstr("cut short"));
}

TEST_F(OldDrill, AnOldServerIsAskedButClearsNothing) {
  Must(server(1).Query("SELECT count() FROM default.t", {{"log_queries", "1"}}));
  Sql(1, "SYSTEM FLUSH LOGS");
  Sql(1, "DETACH TABLE t");
  const std::string url = "http://" + LoopbackAddress(server(1).http_port());
  const Client client =
      Must(Client::Open({.server = live_.address(), .clickhouse = {.urls = {url}}}));
  const Diagnosis diagnosis = Must(client.Diagnose());
  EXPECT_THAT(diagnosis.report.gaps, IsEmpty());
  EXPECT_EQ(ToString(diagnosis.options.evidence.answers.at(0).server), server(1).address());
  EXPECT_THAT(diagnosis.report.unseen, Contains(HasSubstr("18.16.1 is too old for")));
  EXPECT_THAT(Must(client.MakePlan({.repair = Repair::kClean})).actions, IsEmpty());
  EXPECT_THAT(
      Must(client.MakePlan({.repair = Repair::kDropReplica, .targets = {ReplicaPath(1)}})).refusals,
      Contains(::testing::Field(&Refusal::accept, "owner-alive")));
  EXPECT_THAT(Must(client.SaveAnswers(server(1).data_dir() + "/answers")).gaps, IsEmpty());

  server(1).AwaitEndInQueryLog("FROM default.t");
  const RunResult advice = Tool(
      "zkch", {"lifecycle", "--clickhouse", url, "--format", "json", "--server", live_.address()});
  ASSERT_EQ(advice.exit_code, 0) << advice;
  EXPECT_EQ(json::parse(advice.out).at("tables").at(0).at("queries"), 1) << advice;
}

}  // namespace
}  // namespace zkch::test
