#include <absl/strings/escaping.h>

#include "keeper/multi_read.h"
#include "keeper/pacer.h"
#include "support/testing.h"

namespace zkch::test {
namespace {

std::string FromHex(std::string hex) {
  std::erase(hex, ' ');
  return absl::HexStringToBytes(hex);
}

// The node /a with the value "hi", then a missing node in the given form.
std::string ReplyWithFailure(const std::string& failure) {
  return FromHex(
      "00000004 00 00000000 00000002 6869 0000000000000002 0000000000000003 0000000000000004 "
      "0000000000000005 00000006 00000007 00000008 0000000000000009 00000002 0000000a "
      "000000000000000b " +
      failure + " ffffffff 01 ffffffff");
}

TEST(MultiReadTest, EncodesPathsBelowTheChroot) {
  std::string out;
  EncodeMultiRead<Names>("/c", {"/", "/a"}, out);
  EXPECT_EQ(out, FromHex("00000008 00 ffffffff 00000002 2f63 00 00000008 00 ffffffff 00000004 "
                         "2f632f61 00 ffffffff 01 ffffffff"));
}

TEST(MultiReadTest, DecodesFailuresOfBothServers) {
  for (const char* failure : {"ffffffff 00 ffffff9b ffffff9b", "00000004 00 ffffff9b"}) {
    std::array<absl::StatusOr<Node>, 2> results;
    Must(DecodeMultiRead(ReplyWithFailure(failure), {"/a", "/x"}, results.data()));
    EXPECT_EQ(Must(results[0]), (Node{"hi", {2, 3, 11, 4, 5, 9, 6, 7, 8, 10}}));
    EXPECT_THAT(results[1], FailsWith(absl::StatusCode::kNotFound, "/x"));
  }
}

TEST(MultiReadTest, RejectsEveryTruncationAndAnyOtherCount) {
  const std::string reply = ReplyWithFailure("00000004 00 ffffff9b");
  std::array<absl::StatusOr<Node>, 3> results;
  for (size_t size = 0; size < reply.size(); ++size) {
    EXPECT_TRUE(
        absl::IsDataLoss(DecodeMultiRead(reply.substr(0, size), {"/a", "/x"}, results.data())));
  }
  EXPECT_TRUE(absl::IsDataLoss(DecodeMultiRead(reply, {"/a"}, results.data())));
  EXPECT_TRUE(absl::IsDataLoss(DecodeMultiRead(reply, {"/a", "/x", "/y"}, results.data())));
  EXPECT_TRUE(absl::IsDataLoss(DecodeMultiRead(reply + "x", {"/a", "/x"}, results.data())));
}

TEST(MultiReadTest, DoesNotTrustLengths) {
  absl::StatusOr<Names> names;
  absl::StatusOr<Node> node;
  for (const std::string length : {"7fffffff", "80000000", "fffffffe"}) {
    const std::string rest = " 00 00000000 " + length + " ffffffff 01 ffffffff";
    EXPECT_TRUE(absl::IsDataLoss(DecodeMultiRead(FromHex("00000008" + rest), {"/a"}, &names)));
    EXPECT_TRUE(absl::IsDataLoss(DecodeMultiRead(FromHex("00000004" + rest), {"/a"}, &node)));
  }
}

Names Numbered(const std::string& prefix, size_t count) {
  Names paths;
  for (size_t i = 0; i < count; ++i) paths.push_back(prefix + std::to_string(i));
  return paths;
}

TEST(PacerTest, StartsSmallOnNodesUnlikeAnySeen) {
  Pacer pacer(0);
  pacer.Reset();
  SizeForecast forecast;
  const Names small = Numbered("/small/n-", 2000);
  for (const std::string& path : small) forecast.Learn(path, 100);
  EXPECT_EQ(pacer.BatchSize(small, forecast, 0), Pacer::kMaxBatch);
  EXPECT_EQ(pacer.BatchSize(Numbered("/other/n-", 2000), forecast, 0), 4);
  forecast.Learn(small[0], size_t{1} << 20);
  EXPECT_EQ(pacer.BatchSize(small, forecast, 0), 3);
}

TEST(PacerTest, BoundsTheRequest) {
  Pacer pacer(0);
  SizeForecast forecast;
  const Names paths = Numbered("/" + std::string(10'000, 'p') + "/n-", 1000);
  for (const std::string& path : paths) forecast.Learn(path, 1);
  EXPECT_EQ(pacer.BatchSize(paths, forecast, 0), 13);
}

TEST(PacerTest, ShrinksWhileTheServerIsSlowButNotBecauseItIsFar) {
  SizeForecast forecast;
  const Names paths = Numbered("/a/n-", 2000);
  for (const std::string& path : paths) forecast.Learn(path, 100);
  Pacer pacer(0);
  pacer.NoteRoundTrip(absl::Milliseconds(80));
  const auto after = [&](int milliseconds) {
    for (int i = 0; i < 50; ++i) {
      pacer.NoteAnswer(pacer.BatchSize(paths, forecast, 0), absl::Milliseconds(milliseconds));
    }
    return pacer.BatchSize(paths, forecast, 0);
  };
  EXPECT_EQ(after(85), 1000);
  EXPECT_EQ(after(200), 64);
  EXPECT_EQ(after(85), 1000);
}

TEST(PacerTest, SpacesRequestsByTheRateAndSavesNoCredit) {
  Pacer pacer(100);
  SizeForecast forecast;
  const Names paths = Numbered("/a/n-", 2000);
  for (const std::string& path : paths) forecast.Learn(path, 1);
  EXPECT_EQ(pacer.BatchSize(paths, forecast, 0), 10);
  const absl::Time start = absl::UnixEpoch();
  EXPECT_EQ(pacer.Reserve(50, start), absl::ZeroDuration());
  EXPECT_EQ(pacer.Reserve(50, start), absl::Milliseconds(500));
  EXPECT_EQ(pacer.Reserve(25, start + absl::Hours(1)), absl::ZeroDuration());
  EXPECT_EQ(pacer.Reserve(25, start + absl::Hours(1)), absl::Milliseconds(250));
}

}  // namespace
}  // namespace zkch::test
