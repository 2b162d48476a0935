// Compares the merge with the preprocessed file of a real server.
#include <fmt/format.h>

#include "config/config_files.h"
#include "config/merge.h"
#include "support/chdb.h"
#include "support/clickhouse.h"
#include "support/trees.h"
#include "tools/running.h"

namespace zkch::test {
namespace {

// A line for each element. Of the attributes only `index` counts; the others steer the merge.
std::string Outline(const ConfigElement& element, const std::string& above = "") {
  std::string path = above + "/" + element.name;
  if (element.Has("index")) path += "#" + element.attributes.at("index");
  std::string lines = path + " = " + std::string(Trim(element.text)) + "\n";
  for (const ConfigElement& child : element.children) lines += Outline(child, path);
  return lines;
}

TEST(RealMergeTest, AgreesWithWhatTheServerWrites) {
  const LiveTree live;
  const ConfigFiles files;
  const std::string includes = files.Write("includes.xml", R"(<yandex>
    <more><x>included</x><y incl="word"/></more><word>nested</word>
    <hosts><other><node><host>h</host><port>9</port></node></other></hosts>
    <a><b>first</b><b index="x/y"><c>second</c></b><b><c>third</c></b></a></yandex>)");
  ClickHouseCluster cluster({.zookeeper = live.server(),
                             .root = live.chroot(),
                             .servers = 1,
                             .config = "<include_from>" + includes + R"(</include_from>
    <t_pairs><n><a>1</a><b>1</b></n><n><a>2</a></n><n index="1">i</n></t_pairs>
    <t_text>old</t_text><t_emptied>old</t_emptied><t_order>main</t_order>
    <t_replaced><a>1</a></t_replaced><t_removed><a>1</a></t_removed>
    <t_appended incl="more"><own>1</own></t_appended>
    <t_swapped incl="more" replace="1"><own>1</own></t_swapped>
    <t_optional incl="absent" optional="true"><own>1</own></t_optional>
    <t_missing incl="absent"><own>1</own></t_missing>
    <t_env from_env="LANG" optional="true"/><t_unset from_env="NO_SUCH_VARIABLE" optional="true"/>
    <t_path incl="a/b"/><t_rooted incl="/hosts//other/node"/><t_nth incl="a/b[2]/c"/>
    <t_picked incl="a/b[@index='x/y']/c"/>
    <t_later incl="a/b/c"/><t_beyond incl="a/b[3]" optional="true"/>
    <t_cdata><![CDATA[a<b]]> &amp; c</t_cdata>)"});
  ClickHouseServer& server = cluster.server(0);
  const std::filesystem::path directory = std::filesystem::path(server.config_file()).parent_path();
  server.Kill();
  for (const auto& [name, xml] : std::map<std::string, std::string>{
           {"conf.d/z.xml", "<t_order>conf.d</t_order><t_new>z</t_new><t_first/>"},
           {"config.d/a.xml", R"(<t_pairs><n><a>3</a><c>3</c></n><n><b>4</b></n><n>5</n>
              <n index="2">j</n><n index="1">k</n></t_pairs><t_order>a</t_order>
              <t_text>new</t_text><t_emptied/><t_replaced replace="false"><b>2</b></t_replaced>
              <t_removed remove="0"/><t_never remove="1"/><macros><shard>07</shard></macros>)"},
           {"config.d/b.conf", R"(<t_order>b</t_order><t_late incl="hosts"/>)"},
           {"config.d/.c.xml", "<t_order>hidden</t_order>"},
           {"config.d/d.xml.bak", "<t_order>backup</t_order>"}}) {
    std::filesystem::create_directories((directory / name).parent_path());
    WriteText(directory / name, "<yandex>" + xml + "</yandex>");
  }
  server.Start();

  const std::string preprocessed = server.data_dir() + "/preprocessed_configs/config.xml";
  const std::string ours = Outline(Must(LoadMergedConfig(server.config_file(), {})).root);
  EXPECT_EQ(ours, Outline(Must(LoadMergedConfig(preprocessed, {})).root));
  EXPECT_THAT(ours, AllOf(HasSubstr("/t_order = b\n"), HasSubstr("/t_appended/y = nested\n"),
                          HasSubstr("/t_path = first\n"), HasSubstr("/t_nth = third\n"),
                          HasSubstr("/t_later = second\n")));

  Must(
      server.Query("CREATE TABLE t (x UInt8) ENGINE = ReplicatedMergeTree('/t/{shard}', "
                   "'{replica}') ORDER BY x"));
  for (const std::string& file : {server.config_file(), preprocessed}) {
    EXPECT_THAT(Tool("zkch", {"ls", "/t/{shard}/replicas", "--config", file}), Exits(0, "r1"));
  }
}

TEST(RealMergeTest, ClickHouse26AgreesOnPathsAndOnAnOverrideThatMatchesNothing) {
  const LiveTree live;
  Put(*live, "/gone");
  Chdb chdb;
  chdb.Kill();
  const ConfigFiles files;
  const std::string includes = files.Write(
      "includes.xml",
      InRoot(fmt::format(
          R"(<a><root>{}</root><b>1</b><b id="x"><c>2</c></b><b><c>3</c><d>4</d></b></a>)",
          live.chroot())));
  WriteText(chdb.config_file(), InRoot("<include_from>" + includes + "</include_from>"));
  const auto overrides = std::filesystem::path(chdb.config_file()).replace_extension("d");
  const Endpoint server = Must(ParseEnsembleAddress(live.server())).members.at(0);
  std::filesystem::create_directory(overrides);
  WriteText(overrides / "a.xml", InRoot(fmt::format(R"(
      <zookeeper><node><host>{}</host><port remove="1">1</port><port>{}</port></node>
        <root remove="1">{}/gone</root><root incl="a/root"/></zookeeper>
      <macros><own incl="a/b" replace="1">own-</own><later incl="a/b/c"/><deep incl="//b/d"/>
        <nth incl="a/b[2]/c"/><picked incl="a/b[@id='x']/c"/><past incl="a/b[1]/d" optional="1"/>
        <unpicked incl="a/b[@id='x']/d" optional="1"/><removed remove="1">r</removed></macros>)",
                                                    server.host, server.port, live.chroot())));
  chdb.Start();
  const ServerConfig config = Must(LoadServerConfig(chdb.config_file()));
  std::string ours;
  for (const auto& [name, value] : config.macros) ours += name + "\t" + Must(value) + "\n";
  EXPECT_EQ(ours, Must(chdb.Query("SELECT macro, substitution FROM system.macros ORDER BY macro")));
  EXPECT_THAT(ours, HasSubstr("deep\t4\n"));
  Must(chdb.Query("CREATE DATABASE d"));
  Must(
      chdb.Query("CREATE TABLE d.t (x UInt8) ENGINE = ReplicatedMergeTree('/t', 'r1') ORDER BY x"));
  EXPECT_THAT(Tool("zkch", {"ls", "/t/replicas", "--config", chdb.config_file()}), Exits(0, "r1"));
}

TEST(RealMergeTest, AMalformedIncludePathIsNamed) {
  const ConfigFiles files;
  const std::string includes = files.Write("includes.xml", InRoot("<a/>"));
  for (const char* path : {"a[", "a[x]", "a[@b]", "a[@b='c]"}) {
    EXPECT_THAT(files
                    .With(fmt::format(R"(<include_from>{}</include_from><zookeeper incl="{}"/>)",
                                      includes, path))
                    .keeper,
                IsBad("neither [N] nor"))
        << path;
  }
}

}  // namespace
}  // namespace zkch::test
