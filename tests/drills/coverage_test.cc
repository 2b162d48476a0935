// Every kind has a drill, or a reason why it cannot have one.
#include <filesystem>
#include <regex>
#include <set>

#include "check/kinds.h"
#include "drills/follower.h"

namespace zkch::test {
namespace {

const std::map<std::string_view, std::string_view> kKindsWithoutDrill = {
    {"members-disagree",
     "tests/doctor raises it with a member that has lost nodes, and with two ensembles in one "
     "list. "
     "Its step only says where to look."},
    {"ensemble-unhealthy",
     "It needs no ClickHouse. tests/doctor stops members of a real ensemble, and takes the step."},
    {"ddl-names-gone-host",
     "It needs a worker older than about 23.12 and a name that stops resolving, and the tests send "
     "no DNS query. Its step is run on 18.16's queue in ddl_test.cc."},
    {"abandoned-backup",
     "These 26.7 servers run no ON CLUSTER, so a backup fails and removes its own nodes. Nothing "
     "waits for them: tests/repair removes them."},
    {"refresh-failed", "A refreshable view of a Replicated database needs ClickHouse Keeper."},
    {"refresh-paused", "The same."},
    {"shared-identity",
     "18.16 does not register its DDL worker, and these 26.7 servers never start one."},
    {"database-recovering",
     "These 26.7 servers can begin a recovery but never end one. databases_test.cc checks the "
     "finding and its query on one that fails."},
};

TEST(EveryKind, HasADrillOrAReason) {
  std::set<std::string> drilled;
  const ::testing::UnitTest& all = *::testing::UnitTest::GetInstance();
  for (int i = 0; i < all.total_test_suite_count(); ++i) {
    const ::testing::TestSuite& suite = *all.GetTestSuite(i);
    for (int j = 0; j < suite.total_test_count(); ++j)
      drilled.insert(KindDrilledBy(suite.GetTestInfo(j)->name()));
  }
  for (const std::string_view kind : FindingKinds())
    EXPECT_NE(drilled.contains(std::string(kind)), kKindsWithoutDrill.contains(kind)) << kind;
}

TEST(EveryKind, IsInTheManual) {
  const std::string manual = ReadText(SourcePath("docs/findings.md"));
  for (const std::string_view kind : FindingKinds())
    EXPECT_THAT(manual, HasSubstr("| `" + std::string(kind) + "` |"));
}

// So that a new check cannot stay out of the list that the tests above go through.
TEST(EveryKind, ThatACheckAddsIsListed) {
  const std::regex added(R"re(findings\.Add\(\s*"([a-z0-9-]+)")re");
  size_t found = 0;
  for (const auto& file : std::filesystem::directory_iterator(SourcePath("src/check"))) {
    if (!file.path().filename().string().starts_with("doctor")) continue;
    const std::string source = ReadText(file.path());
    for (std::sregex_iterator match(source.begin(), source.end(), added), end; match != end;
         ++match, ++found)
      EXPECT_THAT(FindingKinds(), Contains(match->str(1))) << file.path();
  }
  EXPECT_GT(found, FindingKinds().size() / 2);
}

}  // namespace
}  // namespace zkch::test
