// What people type: addresses, paths, durations and evidence.
#include "support/testing.h"
#include "zkch/keeper/address.h"
#include "zkch/keeper/path.h"
#include "zkch/model/duration.h"
#include "zkch/model/evidence.h"

namespace zkch::test {
namespace {

template <typename Parser>
void ExpectRejected(Parser parse, const std::vector<std::string>& texts) {
  for (const std::string& text : texts) {
    EXPECT_TRUE(absl::IsInvalidArgument(parse(text).status())) << text;
  }
}

TEST(TypedInputTest, Addresses) {
  const EnsembleAddress address = Must(ParseEnsembleAddress(" a, b:9181,[::1]:7,a:2181/x/y/"));
  EXPECT_THAT(address.members,
              ElementsAre(Endpoint{"a", 2181}, Endpoint{"b", 9181}, Endpoint{"::1", 7}));
  EXPECT_EQ(address.chroot, "/x/y");
  EXPECT_EQ(ToString(address.members[2]), "[::1]:7");
  EXPECT_EQ(Must(ParseEnsembleAddress("a/")).chroot, "");
  ExpectRejected(ParseEnsembleAddress, {"", "/x", "a,", "a:", "a:0", "a:65536", "a:x", "[::1",
                                        "a b", "zk://a", "a/x//y", "user:secret@a"});
  EXPECT_THAT(ParseEnsembleAddress("user:secret@a").status().ToString(), Not(HasSubstr("secret")));
}

TEST(TypedInputTest, Paths) {
  EXPECT_EQ(Must(NormalizePath("/a/b//")), "/a/b");
  EXPECT_EQ(Must(NormalizePath("//")), "/");
  ExpectRejected(NormalizePath, {"", "a", "/a//b", "/a/./b", "/..", std::string("/a\0", 3)});
  EXPECT_EQ(ChildPath("/", "a"), "/a");
  EXPECT_EQ(ParentPath("/a"), "/");
  EXPECT_EQ(BaseName("/a/b"), "b");
  EXPECT_TRUE(IsAtOrUnder("/a/b", "/a"));
  EXPECT_TRUE(IsAtOrUnder("/a", "/"));
  EXPECT_FALSE(IsAtOrUnder("/ab", "/a"));
}

TEST(TypedInputTest, Durations) {
  EXPECT_EQ(Must(ParseDuration("0")), absl::ZeroDuration());
  EXPECT_EQ(Must(ParseDuration("250ms")), absl::Milliseconds(250));
  EXPECT_EQ(Must(ParseDuration("7d1h30m")), absl::Minutes(7 * 1440 + 90));
  ExpectRejected(ParseDuration, {"", "5", "s", "-1s", "1.5h", "1 h", "1w", "1h5", "99999999999d"});
  EXPECT_EQ(FormatAge(absl::Seconds(200)), "3m20s");
  EXPECT_EQ(FormatAge(absl::Minutes(52 * 60 + 59)), "2d4h");
  EXPECT_EQ(FormatAge(absl::Seconds(-5)), "0s");
}

TEST(TypedInputTest, Evidence) {
  EXPECT_EQ(Must(ParseServerName("ch-1.lan")), (ServerName{"ch-1.lan"}));
  EXPECT_EQ(Must(ParseServerName("ch%2D1%2Elan:9000")), (ServerName{"ch-1.lan", 9000}));
  EXPECT_EQ(Must(ParseServerName("fe80::1")), (ServerName{"fe80::1"}));
  EXPECT_EQ(ToString(Must(ParseHostAlias("a:1=[::1]:2"))), "a:1=[::1]:2");
  ExpectRejected(ParseServerName, {"", ":9000", "a:0", "a,b", "a b"});
  ExpectRejected(ParseHostAlias, {"a", "a=", "=b", "a=b=c"});
}

}  // namespace
}  // namespace zkch::test
