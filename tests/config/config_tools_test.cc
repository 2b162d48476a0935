#include "client/configured.h"
#include "config/config_files.h"
#include "support/clickhouse_config.h"
#include "tools/running.h"
#include "zkch/zkch.h"

namespace zkch::test {
namespace {

class ConfigToolsTest : public ::testing::Test, public ConfigFiles {
 protected:
  // The children of a section that names the live tree.
  std::string Members(const std::string& more = "") const {
    const std::string xml = ZooKeeperXml(live_.server(), live_.chroot(), 3000);
    return xml.substr(xml.find('>') + 1, xml.rfind('<') - xml.find('>') - 1) + more;
  }
  std::string Config(const std::string& sections = "", const std::string& more = "") const {
    return Write("my config.xml",
                 InRoot("<zookeeper>" + Members(more) + "</zookeeper>" + sections));
  }

  LiveTree live_;
};

TEST_F(ConfigToolsTest, TakesTheSourceFromAFlagOrTheEnvironment) {
  AddTable(*live_, "/t", {{"r1", "ch-1"}});
  const std::string file = Config();
  const RunResult given = Tool("zkch-orphans", {"--config", file});
  EXPECT_THAT(given, AllOf(Exits(1, "abandoned-table /t"), Exits(1, "--config '" + file + "'")));
  EXPECT_EQ(given.err, "");

  const RunResult found = Tool("zkch-orphans", {}, {{"ZKCH_CONFIG", file}});
  EXPECT_THAT(found, Exits(1, "abandoned-table /t"));
  EXPECT_THAT(found.err, HasSubstr("using " + file));
  EXPECT_EQ(Tool("zkch-orphans", {}, {{"ZKCH_SERVER", live_.address()}}).err, "");
  EXPECT_THAT(Tool("zkch-orphans", {}), AllOf(Exits(2, "--server"), Exits(2, "no-config.xml")));
  EXPECT_THAT(Tool("zkch-orphans", {"--config", file, "--server", live_.address()}),
              Exits(2, "not both"));
  EXPECT_THAT(Tool("zkch-orphans", {"--keeper", "a", "--server", live_.address()}),
              Exits(2, "--keeper"));
}

TEST_F(ConfigToolsTest, ReachesAnAuxiliaryEnsembleWhateverTheMainOneLacks) {
  AddTable(*live_, "/t", {{"r1", "ch-1"}});
  const std::string file =
      Write("config.xml", InRoot("<zookeeper from_zk='/z'/><auxiliary_zookeepers><cold>" +
                                 Members() + "</cold></auxiliary_zookeepers>"));
  EXPECT_THAT(Tool("zkch-orphans", {"--config", file, "--keeper", "cold"}),
              Exits(1, "--keeper cold"));
  EXPECT_THAT(Tool("zkch-orphans", {"--config", file, "--keeper", "colt"}), Exits(2, "cold"));
  EXPECT_THAT(Tool("zkch-orphans", {"--config", file}), Exits(2, "<zookeeper> has from_zk"));
}

TEST_F(ConfigToolsTest, UsesItsIdentityUnlessOneIsGiven) {
  const Client owner =
      Must(Client::Open({.server = live_.address(), .connection = {.identity = "u:s3cret"}}));
  auto& tree = dynamic_cast<TreeWriter&>(owner.tree());
  ASSERT_TRUE(tree.CommitOne(Transaction().Create("/x", "inside", {{31, "auth", ""}})).applied());
  const auto show = [&](const std::string& identity, const Env& env = {}) {
    RunResult run = Tool("zkch", {"show", "/x", "--config", Config("", identity)}, env);
    EXPECT_THAT(run.out + run.err, Not(HasSubstr("s3cret")));
    return run;
  };
  EXPECT_THAT(show("<identity>u:s3cret</identity>"), Exits(0, "inside"));
  EXPECT_THAT(show("<identity>u:s3cret</identity>", {{"ZKCH_IDENTITY", "u:no"}}), Exits(4, "/x"));
  const std::string encrypted = "<identity encrypted_by='AES'>s3cret</identity>";
  EXPECT_THAT(show(encrypted), Exits(2, "<identity> is encrypted"));
  EXPECT_THAT(show(encrypted, {{"ZKCH_IDENTITY", "u:s3cret"}}), Exits(0, "inside"));
}

TEST_F(ConfigToolsTest, TlsFlagsOverrideItsOpenSslSection) {
  const auto options = [&](bool secure, const std::string& client, const TlsOptions& given = {}) {
    return DestinationOf(
        {.connection = {.tls = given}},
        With(fmt::format("<zookeeper><node><host>z</host><secure>{}</secure></node></zookeeper>"
                         "<openSSL><client>{}</client></openSSL>",
                         secure, client)));
  };
  const std::string client =
      "<caConfig>ca</caConfig><certificateFile>crt</certificateFile><privateKeyFile>key"
      "</privateKeyFile><verificationMode>none</verificationMode>";
  EXPECT_FALSE(Must(options(false, "<caConfig from_zk='/c'/>")).tls.enabled);
  EXPECT_THAT(options(true, "<caConfig from_zk='/c'/>"), IsBad("<caConfig>"));
  TlsOptions tls = Must(options(true, client)).tls;
  EXPECT_THAT((Names{tls.ca, tls.certificate, tls.key}), ElementsAre("ca", "crt", "key"));
  EXPECT_TRUE(tls.enabled && tls.system_roots && !tls.verify);
  tls = Must(options(true, client, {.ca = "mine"})).tls;
  EXPECT_THAT((Names{tls.ca, tls.certificate, tls.key}), ElementsAre("mine", "crt", "key"));
  EXPECT_TRUE(tls.verify && !tls.system_roots);
  tls = Must(options(false, client, {.enabled = true, .certificate = "mine"})).tls;
  EXPECT_THAT((Names{tls.ca, tls.certificate, tls.key}), ElementsAre("ca", "mine", ""));
  EXPECT_EQ(Must(options(true, "<caConfig from_zk='/c'/>", {.ca = "mine"})).tls.ca, "mine");
}

TEST_F(ConfigToolsTest, ExpandsMacrosInPaths) {
  AddTable(*live_, "/t/01", {{"r1", "ch-1"}, {"r2", "ch-2", true}});
  AddTable(*live_, "/t/02", {{"r1", "ch-3"}});
  const Names config{"--config", Config(MacrosXml({{"shard", "01"}, {"home", "/t/{shard}/"}}))};
  EXPECT_THAT(FindingsIn(Tool("zkch-orphans", Names{"/t/{shard}", "--format", "json"} + config)),
              ElementsAre("inactive-replica /t/01/replicas/r1 suspect"));
  EXPECT_THAT(Tool("zkch", Names{"ls", "{home}"} + config), Exits(0, "replicas"));
  const Names drop = Names{"drop-replica", "/t/{shard}/replicas/r1"} + config;
  EXPECT_THAT(Tool("zkch", drop), Exits(0, "/t/01/replicas/r1"));
  EXPECT_THAT(Tool("zkch", Names{"ls", "/t/{shrd}"} + config), Exits(2, "no macro {shrd}"));
  EXPECT_THAT(Tool("zkch", {"ls", "/t/{shard}", "--server", live_.address()}), Exits(2, "{shard}"));
  const RunResult metrics = Tool("zkch", Names{"metrics", "--root", "{home}"} + config);
  EXPECT_THAT(metrics, AllOf(Exits(0, "/t/01"), Not(Exits(0, "/t/02"))));
  const SavedTree saved(*live_);
  EXPECT_THAT(Tool("zkch", Names{"ls", "{home}"} + config + saved.flags()), Exits(0, "replicas"));

  // A command that a report suggests for a node with braces must not reach another node.
  Put(*live_, "/t/{uuid}/literal");
  EXPECT_THAT(Tool("zkch", Names{"ls", "/t/{uuid}"} + config), Exits(0, "literal"));
  AddTable(*live_, "/t/{shard}", {{"r1", "ch-4"}});
  EXPECT_THAT(Tool("zkch", drop), Exits(2, "both exist"));
}

TEST_F(ConfigToolsTest, ItsDdlPathIsTheDefaultQueue) {
  const std::string mine = AddTask(*live_, 1, "DROP TABLE a", {"ch-1"}, {"ch-1"}, "/q/01/ddl");
  const std::string other = AddTask(*live_, 2, "DROP TABLE b", {"ch-1"}, {"ch-1"}, "/q/02/ddl");
  const std::string file = Config("<distributed_ddl><path>/q/01/ddl/</path></distributed_ddl>" +
                                  MacrosXml({{"peer", "02"}}));
  const Names flags{"--min-age", "0s", "--config", file};
  EXPECT_THAT(Tool("zkch-rmtask", {"--finished", "--server", live_.address()}),
              Exits(2, "--queue"));
  EXPECT_THAT(Tool("zkch-rmtask", Names{"--finished", "--queue", "/q/{peer}/ddl"} + flags),
              Exits(0, "query-0000000002"));
  EXPECT_THAT(Tool("zkch-rmtask", Names{"/q/{peer}/ddl/query-0000000002"} + flags),
              Exits(0, "query-0000000002"));
  EXPECT_EQ(Tool("zkch-rmtask", Names{"--finished", "--apply"} + flags).exit_code, 0);
  EXPECT_FALSE(Exists(*live_, mine));
  EXPECT_TRUE(Exists(*live_, other));
}

TEST_F(ConfigToolsTest, SaysWhenAHostIsInNoCluster) {
  AddTable(*live_, "/t", {{"r1", "ch-1.lan", true}, {"r2", "ch-2.lan"}});
  AddTask(*live_, 1, "DROP TABLE a", {"ch-1.lan", "ch-2.lan"}, {"ch-1.lan"});
  const auto remarks = [&](const Names& hosts, const std::string& more = "") {
    std::string xml;
    for (const std::string& host : hosts) xml += "<node><host>" + host + "</host></node>";
    const Client client = Must(Client::Open(
        {.config = Config("<remote_servers><c>" + xml + "</c>" + more + "</remote_servers>")}));
    const Report report = Must(client.FindOrphans({.min_age = absl::ZeroDuration()}));
    EXPECT_THAT(report.findings, SizeIs(2));
    int count = 0;
    for (const Finding& finding : report.findings) {
      EXPECT_EQ(finding.verdict, Verdict::kSuspect);
      count += Join(finding.evidence).find("ch-2.lan:9000 is in no cluster") != std::string::npos;
    }
    return count;
  };
  EXPECT_EQ(remarks({"ch-1.lan"}), 2);
  EXPECT_EQ(remarks({"ch-1.lan", "CH-2"}), 0);
  EXPECT_EQ(remarks({"ch-1.lan"}, "<d from_zk='/d'/>"), 0);
  // Clusters that name no server of the tree are about something else.
  EXPECT_EQ(remarks({"localhost"}), 0);
}

}  // namespace
}  // namespace zkch::test
