#include "check/path_index.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "support/testing.h"
#include "zkch/keeper/reader.h"
#include "zkch/model/inventory.h"

namespace zkch::test {
namespace {

// A path that the index left out would lose the claim that protects its replica.
TEST(PathIndexTest, LeavesOutNoPathThatFits) {
  const std::string uuid = "98424df1-e04e-4db0-8590-5fc65902172d";
  const Names pieces{"/", "/", "/t", "a", "1", "_", "-", "\xc3\xa9", uuid, "{", "}", "{shard}"};
  std::mt19937 random(1);  // NOLINT(cert-msc*): a failure must repeat.
  const auto text = [&](size_t longest) {
    std::string made;
    for (size_t n = 1 + random() % longest; n > 0; --n) made += pieces[random() % pieces.size()];
    return made;
  };
  Names paths(200);
  for (std::string& path : paths) path = "/" + text(5);
  const PathIndex index({paths.begin(), paths.end()});

  size_t fitting = 0;
  for (int round = 0; round < 1000; ++round) {
    const std::string pattern = text(4);
    const auto expect_all = [&](auto add, const auto& fits) {
      std::vector<size_t> found;
      (index.*add)(pattern, found);
      for (size_t i = 0; i < paths.size(); ++i) {
        if (!fits(paths[i])) continue;
        ++fitting;
        ASSERT_NE(std::ranges::find(found, i), found.end()) << pattern << " and " << paths[i];
      }
    };
    expect_all(&PathIndex::AddEndingIn,
               [&](const std::string& path) { return MatchesMacros("{}" + pattern, path); });
    expect_all(&PathIndex::AddEndsOf,
               [&](const std::string& path) { return pattern.ends_with(path); });
    expect_all(&PathIndex::AddContaining,
               [&](const std::string& path) { return path.find(pattern) != std::string::npos; });
  }
  EXPECT_GT(fitting, 1000);
}

TEST(PathIndexTest, NarrowsEveryUsualFormToOneTable) {
  const auto uuid = [](int i) { return fmt::format("{:08x}-0000-4000-8000-000000000000", i); };
  Names paths;
  for (int i = 0; i < 100; ++i) paths.push_back(fmt::format("/ch/{}/t{}_01-x{}", uuid(i), i, i));
  const PathIndex index({paths.begin(), paths.end()});
  for (const std::string& pattern : Names{paths[7], "/ch/{uuid}/t7_{shard}",
                                          "/ch/{uuid}/{table}-x7", "/ch/" + uuid(7) + "/{t}"}) {
    std::vector<size_t> found;
    index.AddEndingIn(pattern, found);
    EXPECT_THAT(found, ElementsAre(7)) << pattern;
  }
  std::vector<size_t> found;
  index.AddContaining(uuid(7), found);
  EXPECT_THAT(found, ElementsAre(7));
}

}  // namespace
}  // namespace zkch::test
