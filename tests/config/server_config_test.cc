#include <fmt/format.h>

#include "base/status.h"
#include "config/config_files.h"
#include "config/element.h"

namespace zkch::test {
namespace {

class ServerConfigTest : public ::testing::Test, public ConfigFiles {};

constexpr std::string_view kFullXml = R"(<?xml version="1.0"?>
<yandex>
  <!-- <zookeeper><node><host>old</host></node></zookeeper> -->
  <tcp_port>9001</tcp_port>
  <zookeeper>
    <node index="1"><host> zk-1 </host><port>
      9281
    </port><secure>1</secure></node>
    <node2><host>::1</host><secure>True</secure></node2>
    <root>/prod/</root>
    <identity>user:<![CDATA[a<b]]>&amp;c</identity>
  </zookeeper>
  <auxiliary_zookeepers><cold><node><host>zk-9</host></node></cold></auxiliary_zookeepers>
  <openSSL><client>
    <caConfig>/ca.pem</caConfig><loadDefaultCAFile>false</loadDefaultCAFile>
    <privateKeyFile>/both.pem</privateKeyFile>
    <privateKeyPassphraseHandler><options><password>pp</password></options></privateKeyPassphraseHandler>
  </client></openSSL>
  <distributed_ddl><path>/q/ddl/</path></distributed_ddl>
  <macros><shard>01</shard><home>/t/{shard}</home></macros>
  <remote_servers><main>
    <shard><replica><host>a</host><port>9000</port></replica><replica><host>b</host></replica></shard>
    <node><host>c</host><secure>1</secure></node>
  </main></remote_servers>
</yandex>
)";

constexpr std::string_view kFullYaml = R"(# The same.
tcp_port: 9001
zookeeper:
  node:
    - {"@index": 1, host: zk-1, port: 9281, secure: &on true}
    - {host: "::1", secure: *on}
  root: {"#text": /prod/}
  identity: "user:a<b&c"
auxiliary_zookeepers: {cold: {node: {host: zk-9}}}
openSSL:
  client:
    caConfig: /ca.pem
    loadDefaultCAFile: no
    privateKeyFile: /both.pem
    privateKeyPassphraseHandler: {options: {password: pp}}
distributed_ddl: {path: /q/ddl/}
macros: {shard: 01, home: "/t/{shard}"}
remote_servers:
  main:
    shard:
      replica: [{host: a, port: 9000}, {host: b}]
    node: {host: c, secure: 1}
)";

// With a byte order mark and CRLF, in UTF-8 or UTF-16.
std::string AsWindowsSaves(std::string_view ascii, bool wide) {
  std::string saved = wide ? "\xFF\xFE" : "\xEF\xBB\xBF";
  for (const char c : ascii) {
    for (const char part : c == '\n' ? std::string("\r\n") : std::string(1, c)) {
      saved += part;
      if (wide) saved += '\0';
    }
  }
  return saved;
}

TEST_F(ServerConfigTest, EveryFormatAndEncodingGivesTheSame) {
  for (const auto& [name, text] : {std::pair{"config.xml", kFullXml},
                                   {"config.YML", kFullYaml},
                                   {"config.conf", kFullXml},
                                   {"config.conf", kFullYaml}}) {
    for (const std::string& saved :
         {std::string(text), AsWindowsSaves(text, false), AsWindowsSaves(text, true)}) {
      SCOPED_TRACE(Printable(saved.substr(0, 20)));
      const ServerConfig config = Must(Load(saved, name));
      EXPECT_THAT(config.warnings, IsEmpty());
      EXPECT_EQ(AddressOf(config.Ensemble("")), "zk-1:9281,[::1]:2181/prod");
      EXPECT_TRUE(Must(config.keeper).secure);
      EXPECT_EQ(Must(Must(config.keeper).identity), "user:a<b&c");
      EXPECT_EQ(AddressOf(config.Ensemble("cold")), "zk-9:2181");
      EXPECT_THAT(config.Ensemble("colt"), IsBad("cold"));
      const OpenSslClient tls = Must(config.open_ssl);
      EXPECT_THAT((std::vector{tls.ca, tls.certificate_file, tls.key_file, tls.key_passphrase}),
                  ElementsAre("/ca.pem", "/both.pem", "/both.pem", "pp"));
      EXPECT_TRUE(tls.verify && !tls.default_cas);
      EXPECT_EQ(Must(config.ddl_path), "/q/ddl");
      EXPECT_EQ(Must(config.ExpandMacros("{home}/x")), "/t/01/x");
      EXPECT_EQ(config.clusters.at("main"),
                (std::vector<HostId>{{"a", 9000}, {"b", 9001}, {"c", 9440}}));
      EXPECT_TRUE(config.all_clusters_known);
    }
  }
}

TEST_F(ServerConfigTest, AYamlCommentEndsAtALoneCarriageReturn) {
  const ServerConfig config = Must(Load("# note\rzookeeper:\r  node: {host: k}\r", "config.yaml"));
  EXPECT_EQ(AddressOf(config.Ensemble("")), "k:2181");
}

TEST_F(ServerConfigTest, ChoosesTheSectionAsTheServerDoes) {
  const std::string keeper = "<keeper><node><host>k</host></node></keeper>";
  const auto own = [](const std::string& more) {
    return "<keeper_server><tcp_port>9181</tcp_port><raft_configuration><server><hostname>r"
           "</hostname><port>9234</port></server></raft_configuration>" +
           more + "</keeper_server>";
  };
  EXPECT_EQ(AddressOf(With(own("") + keeper).keeper), "k:2181");
  EXPECT_EQ(AddressOf(With(own("")).keeper), "r:9181");
  EXPECT_EQ(AddressOf(With(own("<tcp_port_secure>9281</tcp_port_secure>")).keeper), "r:9281");
  EXPECT_THAT(With(own("<use_cluster>false</use_cluster>")).keeper, IsBad("use_cluster"));
  EXPECT_THAT(With(KeeperAt("z") + keeper).keeper, IsBad("beside <zookeeper>"));
  EXPECT_THAT(With("").keeper, IsBad("config.xml has no <zookeeper>"));
  EXPECT_THAT(Must(Load("clickhouse: {zookeeper: 1}", "c.yaml")).keeper, IsBad("top level"));
  EXPECT_EQ(Must(With("").ddl_path), "/clickhouse/task_queue/ddl");

  const ServerConfig mixed = With(KeeperAt("z", "<node><host>s</host><secure>1</secure></node>"));
  EXPECT_EQ(AddressOf(mixed.keeper), "s:2181");
  EXPECT_THAT(mixed.warnings, ElementsAre(HasSubstr("only the secure")));
  for (const std::string lax : {"<verificationMode>none</verificationMode>",
                                "<invalidCertificateHandler><name>AcceptCertificateHandler</name>"
                                "</invalidCertificateHandler>"}) {
    EXPECT_FALSE(Must(With("<openSSL><client>" + lax + "</client></openSSL>").open_ssl).verify);
  }
}

TEST_F(ServerConfigTest, MergesOverridesInOrder) {
  Write("conf.d/z.xml", "<yandex>" + KeeperAt("second", "<root>/conf</root>") + "</yandex>");
  Write("config.d/a.yaml", "zookeeper: {root: /a, node: {'@index': 2, host: added}}");
  Write("config.d/b.XML", InRoot("<macros replace='false'><b>1</b></macros>"));
  Write("config.d/c.conf", "distributed_ddl: {'@remove': }\nopenSSL: {'@remove': 1}");
  Write("config.d/empty.yaml", "# Nothing yet.\n");
  for (const char* skipped : {".hidden.xml", "old.xml.bak", "sub.xml/deep.xml"}) {
    Write(std::string("config.d/") + skipped, "<broken");
  }
  const ServerConfig config = With(
      "<zookeeper><node><host>first</host><port>1</port></node></zookeeper>"
      "<macros><a>1</a></macros><distributed_ddl><path>/q</path></distributed_ddl>");
  EXPECT_EQ(AddressOf(config.keeper), "second:1,added:2181/a");
  EXPECT_THAT(config.macros, ElementsAre(::testing::Key("b")));
  EXPECT_EQ(Must(config.ddl_path), "/clickhouse/task_queue/ddl");
  EXPECT_THAT(config.files, SizeIs(6));

  Write("config.d/d.xml", InRoot("\n<macros remove='1' replace='1'/>"));
  EXPECT_THAT(Load(InRoot("")), IsBad("d.xml, line 2: <macros> has both"));
  Write("config.d/d.xml", "<config/>");
  EXPECT_THAT(Load(InRoot("")), IsBad("d.xml, line 1: <config> is the root"));
}

TEST_F(ServerConfigTest, SubstitutesFromTheIncludeFile) {
  const std::string debian =
      "<zookeeper incl='zk' optional='true'/><macros incl='m'><a>1</a></macros>";
  EXPECT_THAT(With(debian).keeper, IsBad("has no <zookeeper>"));
  EXPECT_THAT(With(debian).warnings, IsEmpty());
  EXPECT_THAT(With("<zookeeper incl='zk'/>").keeper, IsBad("<zookeeper> has incl=\"zk\", but"));

  Write("/etc/metrika.xml",
        "<yandex><zk><node><host incl='name'/></node></zk><name>inc</name><m><b>2</b></m>"
        "<loop><node incl='loop'/></loop><port><node><port>7</port></node></port></yandex>");
  EXPECT_EQ(AddressOf(With(debian).keeper), "inc:2181");
  EXPECT_THAT(With(debian).macros, SizeIs(2));
  EXPECT_THAT(With("<macros incl='m' replace='1'><a>1</a></macros>").macros, SizeIs(1));
  EXPECT_EQ(AddressOf(With(KeeperAt("a", "<include incl='zk'/>")).keeper), "a:2181,inc:2181");
  EXPECT_EQ(AddressOf(With(KeeperAt("a", "<include incl='port' merge='1'/>")).keeper), "a:7");
  EXPECT_THAT(With("<zookeeper incl='loop'/>").keeper, IsBad("includes itself"));

  environment["INCLUDES"] = Write("other.yaml", "zk: {node: {host: other}}");
  EXPECT_EQ(AddressOf(With("<include_from from_env='INCLUDES'/>" + debian).keeper), "other:2181");
  // A file that cannot be read may well have the element.
  const std::string lost = "<include_from>" + PathOf("lost.xml") + "</include_from>";
  EXPECT_THAT(With(lost + debian).keeper, IsBad("lost.xml"));
  EXPECT_EQ(AddressOf(With(lost + KeeperAt("a")).keeper), "a:2181");

  Write("config.d/own.xml", InRoot(KeeperAt("own")));
  EXPECT_EQ(AddressOf(With("<zookeeper incl='zk'/>").keeper), "own:2181");
  EXPECT_THAT(With(debian).warnings,
              ElementsAre(HasSubstr("own.xml, line 1: <zookeeper> is ignored")));
}

TEST_F(ServerConfigTest, SubstitutesFromTheEnvironment) {
  environment = {{"ID", "<u:a&b"}, {"NODES", "<node><host>x</host></node>"}, {"ROOT", "/r"}};
  EXPECT_EQ(Must(Must(With(KeeperAt("a", "<identity from_env='ID'/>")).keeper).identity), "<u:a&b");
  EXPECT_EQ(AddressOf(With("<zookeeper from_env='NODES'/>").keeper), "x:2181");
  const auto rooted = [&](const std::string& root) { return With(KeeperAt("a", root)); };
  EXPECT_EQ(AddressOf(rooted("<root from_env='ROOT' replace='1'>/d</root>").keeper), "a:2181/r");
  EXPECT_THAT(rooted("<root from_env='ROOT'>/d</root>").keeper, IsBad("no `replace`"));
  EXPECT_THAT(rooted("<root from_env='NO'/>").keeper, IsBad("<root> has from_env=\"NO\", but"));
  for (const auto& [root, address] :
       {std::pair{"<root from_env='NO' replace='1'>/d</root>", "a:2181/d"},
        {"<root from_env='NO' optional='1'/>", "a:2181"}}) {
    EXPECT_EQ(AddressOf(rooted(root).keeper), address);
    EXPECT_THAT(rooted(root).warnings, ElementsAre(HasSubstr("not set here")));
  }
}

TEST_F(ServerConfigTest, WhatIsUnusableStopsOnlyThoseWhoNeedIt) {
  const ServerConfig config = With(
      "<logger from_zk='/l'/>\n" +
      KeeperAt(
          "a",
          "\n<identity encrypted_by='AES'>96</identity>\n<password>s3cret-of-17-byte</password>") +
      "\n<macros><ok>1</ok><far from_zk='/m'/></macros>"
      "<auxiliary_zookeepers><aux from_zk='/a'/></auxiliary_zookeepers>"
      "<remote_servers><good><node><host>h</host></node></good>"
      "<bad><shard from_env='NO'/></bad></remote_servers>");
  EXPECT_EQ(AddressOf(config.keeper), "a:2181");
  EXPECT_THAT(Must(config.keeper).identity, IsBad("config.xml, line 3: <identity> is encrypted"));
  EXPECT_THAT(config.Ensemble("aux"), IsBad("<aux> has from_zk"));
  EXPECT_EQ(Must(config.ExpandMacros("/{ok}")), "/1");
  EXPECT_THAT(config.ExpandMacros("/{far}"), IsBad("line 5: <far> has from_zk"));
  EXPECT_THAT(config.clusters, ElementsAre(::testing::Key("good")));
  EXPECT_FALSE(config.all_clusters_known);
  EXPECT_EQ(Must(config.keeper).password, "");
  EXPECT_THAT(config.warnings, ElementsAre(HasSubstr("line 4: <password> is longer than"),
                                           HasSubstr("<far>"), HasSubstr("<shard>")));
  EXPECT_THAT(config.warnings, Each(Not(HasSubstr("s3cret"))));

  for (const auto& [xml, error] :
       {std::pair{"<node/>", "<node> has no <host>"},
        {"<node><host>a:2181</host></node>", "without a port"},
        {"<node><host>a</host><port>65536</port></node>", "<port> is not a port"},
        {"<node><host>a</host><secure>maybe</secure></node>", "neither true nor false"},
        {"<include from_zk='/more'/>", "<include> has from_zk"},
        {"<root>relative</root>", "<root> is not a path"}}) {
    EXPECT_THAT(With(KeeperAt("z", xml)).keeper, IsBad(error));
  }
  EXPECT_THAT(Must(Load("a: &a {root: /x}\nzookeeper: {<<: *a, node: {host: z}}", "c.yaml")).keeper,
              IsBad("merge key"));
}

TEST_F(ServerConfigTest, MacrosThatCannotBeExpandedAreErrors) {
  const ServerConfig config = With("<macros><shard>1</shard><self>{self}</self><none/><big>" +
                                   Join(std::vector<std::string>(50, "{big}")) + "</big></macros>");
  EXPECT_THAT(config.ExpandMacros("/{shrd}"), IsBad("shard"));
  EXPECT_THAT(config.ExpandMacros("/{uuid}"), IsBad("from table to table"));
  EXPECT_THAT(config.ExpandMacros("/{shard"), IsBad("not closed"));
  EXPECT_THAT(config.ExpandMacros("/t/{none}"), IsBad("is empty"));
  EXPECT_THAT(config.ExpandMacros("/{self}"), IsBad("nest deeper"));
  EXPECT_THAT(config.ExpandMacros("/{big}"), IsBad("limit"));
}

TEST_F(ServerConfigTest, ErrorsGiveThePlaceAndNeverTheText) {
  for (const auto& [name, text] :
       {std::pair{"c.xml", "<a>\n<identity>u:<Zq9</identity></a>"},
        {"c.xml", "<a>\n<identity>u:<Zq9></identity></a>"},
        {"c.xml", "<a/>\n<Zq9/>"},
        {"c.xml", "<a>\n<b Zq9='1' Zq9='2'/></a>"},
        {"c.xml",
         "<a><zookeeper><node><host>h</host></node>\n<identity>Zq9</identity></zookeeper></a>"},
        {"c.yaml", "a: 1\nidentity: \"u:\\Zq9\""},
        {"c.yaml", "a: 1\nidentity: *Zq9"},
        {"c.yaml", "zookeeper: {node: {host: h},\n  identity: {u: Zq9}}"}}) {
    const absl::StatusOr<ServerConfig> config = Load(text, name);
    const absl::Status status =
        config.ok() ? Must(config->keeper).identity.status() : config.status();
    ASSERT_THAT(status, IsBad(std::string(name) + ", line 2: ")) << text;
    EXPECT_THAT(Message(status).substr(PathOf(name).size()), Not(HasSubstr("Z")));
  }
  EXPECT_THAT(Load("user:password", "c.txt"), IsBad("neither XML nor a YAML map"));
  EXPECT_THAT(Load(""), IsBad("not valid XML"));
  EXPECT_THAT(Load("<!DOCTYPE a [<!ENTITY e 'x'>]><a>&e;</a>"), IsBad("entity"));
  EXPECT_THAT(LoadServerConfig(PathOf("absent.xml")), IsBad("absent.xml"));
}

TEST_F(ServerConfigTest, RefusesBeyondItsLimits) {
  const auto times = [](const std::string& text, size_t count) {
    return Join(std::vector<std::string>(count, text), "");
  };
  const auto nested = [&](size_t depth) { return times("<a>", depth) + times("</a>", depth); };
  EXPECT_TRUE(Load(nested(kMaxConfigDepth)).ok());
  EXPECT_THAT(Load(nested(kMaxConfigDepth + 1)), IsBad("limit of 64 levels"));
  EXPECT_THAT(Load(nested(100'000)), IsBad("limit of 64 levels"));
  EXPECT_THAT(Load(std::string(kMaxXmlBytes + 1, ' ')), IsBad("larger than the limit"));
  EXPECT_THAT(Load(std::string(kMaxYamlBytes + 1, ' '), "c.yaml"), IsBad("larger than the limit"));
  EXPECT_THAT(Load("a: " + times("[", 50'000), "c.yaml"), IsBad("limit of 64 levels"));
  EXPECT_THAT(Load("a: &a [*a]", "c.yaml"), IsBad("limit of 64 levels"));

  std::string aliases = "a0: &a0 " + times("x", 1000) + "\n";
  std::string includes = "<a0>" + times("x", 1000) + "</a0>";
  for (int i = 1; i < 12; ++i) {
    aliases += fmt::format("a{0}: &a{0} [{1}]\n", i, times(fmt::format("*a{}, ", i - 1), 9));
    includes += fmt::format("<a{0}>{1}</a{0}>", i, times(fmt::format("<b incl='a{}'/>", i - 1), 9));
  }
  EXPECT_THAT(Load(aliases, "c.yaml"), IsBad("beyond the limit"));
  Write("/etc/metrika.xml", InRoot(includes));
  EXPECT_THAT(Load(InRoot("<a incl='a11'/>")), IsBad("beyond the limit"));
}

TEST_F(ServerConfigTest, FindsThePreprocessedFileAndThenTheMainOne) {
  EXPECT_THAT(FindServerConfig(host()), FailsWith(absl::StatusCode::kNotFound, "config.xml"));
  const std::string yaml = Write("config.yaml", "");
  EXPECT_EQ(Must(FindServerConfig(host())), yaml);
  const std::string main = Write("config.xml", InRoot(""));
  EXPECT_EQ(Must(FindServerConfig(host())), main);
  const std::string usual =
      Write("/var/lib/clickhouse/preprocessed_configs/config.xml", InRoot(""));
  EXPECT_EQ(Must(FindServerConfig(host())), usual);
  Write("config.xml", "<broken");
  EXPECT_EQ(Must(FindServerConfig(host())), usual);

  // The file in the usual place is then an earlier installation's.
  Write("config.xml", InRoot("<path>/data/ch/</path>"));
  EXPECT_EQ(Must(FindServerConfig(host())), main);
  const std::string moved = Write("/data/ch/preprocessed_configs/config.xml",
                                  InRoot("<macros><m from_env='M'/></macros>"));
  EXPECT_EQ(Must(FindServerConfig(host())), moved);
  environment["M"] = "not the server's";
  EXPECT_THAT(Must(LoadServerConfig(moved, host())).macros.at("m"), IsBad("did not find it"));

  Write("config.d/id.xml", InRoot(KeeperAt("z", "<identity hide_in_preprocessed='1'/>")));
  EXPECT_EQ(Must(FindServerConfig(host())), main);
}

}  // namespace
}  // namespace zkch::test
