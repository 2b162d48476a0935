// Compares the merge with the preprocessed file of a real server.
#include "config/config_files.h"
#include "config/merge.h"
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
    <hosts><other><node><host>h</host><port>9</port></node></other></hosts></yandex>)");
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
  EXPECT_THAT(ours, AllOf(HasSubstr("/t_order = b\n"), HasSubstr("/t_appended/y = nested\n")));

  Must(
      server.Query("CREATE TABLE t (x UInt8) ENGINE = ReplicatedMergeTree('/t/{shard}', "
                   "'{replica}') ORDER BY x"));
  for (const std::string& file : {server.config_file(), preprocessed}) {
    EXPECT_THAT(Tool("zkch", {"ls", "/t/{shard}/replicas", "--config", file}), Exits(0, "r1"));
  }
}

}  // namespace
}  // namespace zkch::test
