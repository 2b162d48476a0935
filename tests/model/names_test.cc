#include "model/parsing.h"
#include "zkch/model/escape.h"
#include "zkch/model/host_id.h"
#include "zkch/model/part_name.h"
#include "zkch/model/sequence.h"

namespace zkch::test {
namespace {

PartName V1Part(std::string_view name) {
  PartName part = Must(ParsePartName(name, PartNameFormat::kV1));
  EXPECT_EQ(ToString(part), name);
  return part;
}

TEST(PartName, TheFormatDecidesWhatANameMeans) {
  const PartName v1 = V1Part("20240101_20240102_20240103_5_7");
  EXPECT_EQ(v1.partition_id, "20240101");
  EXPECT_EQ(v1.min_block, 20240102);
  EXPECT_EQ(v1.level, 5U);
  EXPECT_EQ(v1.DataVersion(), 7);

  const PartName v0 = Must(ParsePartName("20240101_20240102_3_5_7", PartNameFormat::kV0));
  EXPECT_EQ(v0, V1Part("202401_3_5_7"));
  EXPECT_EQ(v0.DataVersion(), 3);
  EXPECT_EQ(ToString(v0), "20240101_20240102_3_5_7");
  EXPECT_EQ(V1Part("1--2_-3_0_1").min_block, -3);
}

TEST(PartName, NamesTheCauseOfARefusal) {
  const auto v1 = [](const char* name) { return ParsePartName(name, PartNameFormat::kV1); };
  EXPECT_THAT(v1(""), IsBadInput("expected PARTITION_MIN"));
  EXPECT_THAT(v1("p_1_2_3_4_5"), IsBadInput("expected PARTITION_MIN"));
  EXPECT_THAT(v1("_1_2_0"), IsBadInput("partition id"));
  EXPECT_THAT(v1("a/b_1_2_0"), IsBadInput("partition id"));
  EXPECT_THAT(v1("p_2_1_0"), IsBadInput("after the last"));
  EXPECT_THAT(v1("p_01_2_0"), IsBadInput("a block"));
  EXPECT_THAT(v1("p_1_2_0x"), IsBadInput("level"));
  EXPECT_THAT(v1("p_1_2_4294967296"), IsBadInput("level"));
  EXPECT_THAT(v1("p_1_2_0_0"), IsBadInput("mutation"));
  EXPECT_THAT(ParsePartName("20180301_20180401_0_6_1", PartNameFormat::kV0), IsBadInput("months"));
  EXPECT_THAT(ParsePartName("201803_0_6_1_2", PartNameFormat::kV0), IsBadInput("dates"));
}

TEST(PartName, Containment) {
  const PartName part = V1Part("p_1_9_3");
  EXPECT_TRUE(part.Contains(part));
  EXPECT_TRUE(part.Contains(V1Part("p_1_6_2")));
  EXPECT_TRUE(V1Part("p_1_9_3_11").Contains(part));
  for (const char* name : {"p_1_6_3", "p_1_6_2_11", "p_0_6_2", "p_9_10_1", "p_1_9_4"}) {
    EXPECT_FALSE(part.Contains(V1Part(name))) << name;
    EXPECT_TRUE(part.Intersects(V1Part(name))) << name;
  }
  for (const char* name : {"q_1_6_2", "p_10_10_0", "p_0_0_0", "patch-ab-p_2_2_0"}) {
    EXPECT_FALSE(part.Contains(V1Part(name))) << name;
    EXPECT_FALSE(part.Intersects(V1Part(name))) << name;
  }
}

TEST(PartName, BothDropLevelsAreOneLevel) {
  const PartName legacy = V1Part("p_0_41_4294967295");
  EXPECT_TRUE(legacy.IsDropRange());
  EXPECT_EQ(legacy, V1Part("p_0_41_999999999"));
  EXPECT_TRUE(V1Part("p_0_50_999999999").Contains(legacy));
  EXPECT_FALSE(V1Part("p_0_41_2_999999999").IsDropRange());
}

TEST(PartName, SortsNumbersByValueAndPatchesLast) {
  const char* names[] = {"10_1_1_0", "9_2_2_0",   "9_2_3_1", "9_2_3_1_4",
                         "9_2_3_2",  "9_10_10_0", "z_1_1_0", "patch-ab-9_1_1_0"};
  for (size_t i = 1; i < std::size(names); ++i) EXPECT_LT(V1Part(names[i - 1]), V1Part(names[i]));
}

TEST(Sequence, ReadsWrappedAndLongCounters) {
  EXPECT_EQ(SequenceName("log-", 7), "log-0000000007");
  EXPECT_EQ(SequenceName("log-", -1), "log--000000001");
  for (const int64_t number : std::vector<int64_t>{0, 7, -1, INT32_MIN, 12345678901, INT64_MAX}) {
    EXPECT_EQ(SequenceNumber(SequenceName("query-", number)), number);
    EXPECT_EQ(SequenceNumber(SequenceName("", number)), number);
  }
  for (const char* name :
       {"", "-", "log-", "leader_election-0", "log-0000000001x", "log-99999999999999999999"}) {
    EXPECT_EQ(SequenceNumber(name), std::nullopt) << name;
  }
}

TEST(Escape, FileNames) {
  EXPECT_EQ(EscapeFileName("ch-1.a_b\xff"), "ch%2D1%2Ea_b%FF");
  EXPECT_EQ(UnescapeFileName("ch%2D1%2e%zz%2"), "ch-1.%zz%2");
}

TEST(Escape, ValuesAreReadInMoreFormsThanTheyAreWritten) {
  EXPECT_EQ(EscapeValue(std::string("\0\b\t\n\f\r'\\\"`\a\xff", 12)),
            "\\0\\b\\t\\n\\f\\r\\'\\\\\"`\a\xff");
  EXPECT_EQ(EscapeValue("'`", '`'), "'\\`");
  EXPECT_EQ(UnescapeValue(R"(\a\v\e\x41\N\"\`\/\=\q\%\xZ)"),
            "\a\v\x1b"
            R"(A"`/=\q\%\xZ)");
}

TEST(HostId, SplitsAtTheLastColon) {
  EXPECT_EQ(RoundTrip(ParseHostId, "ch%2D1%2Elan:9000"), (HostId{"ch-1.lan", 9000}));
  EXPECT_EQ(ToString(Must(ParseHostId("::1:9000"))), "%3A%3A1:9000");
  EXPECT_THAT(ParseHostId("ch1"), IsBadInput("HOST:PORT"));
  EXPECT_THAT(ParseHostId(":9000"), IsBadInput("HOST:PORT"));
  EXPECT_THAT(ParseHostId("ch1:65536"), IsBadInput("port"));
}

}  // namespace
}  // namespace zkch::test
