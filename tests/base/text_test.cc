#include "base/text.h"

#include "base/json.h"
#include "support/testing.h"

namespace zkch::test {
namespace {

TEST(Text, PrintableEscapesWhatATerminalWouldObey) {
  EXPECT_EQ(Printable("a\x1b[2J\r\n\x7f"), "a\\x1b[2J\\x0d\\n\\x7f");
  EXPECT_EQ(Printable("\xc2\x9b"), "\\xc2\\x9b");
  EXPECT_EQ(Printable("\xff\xc0\xaf"), "\\xff\\xc0\\xaf");
  EXPECT_EQ(Printable("заказы 订单"), "заказы 订单");
}

TEST(Text, QuotesForShellAndSql) {
  EXPECT_EQ(ShellQuote("/a/b-1:9000"), "/a/b-1:9000");
  EXPECT_EQ(ShellQuote("01|it's $(x)"), "'01|it'\\''s $(x)'");
  EXPECT_EQ(ShellQuote("a\n'b"), "$'a\\n\\'b'");
  EXPECT_EQ(ShellQuote(""), "''");
  EXPECT_EQ(SqlString("r'1\\"), "'r\\'1\\\\'");
  EXPECT_EQ(SqlIdentifier("orders"), "orders");
  EXPECT_EQ(SqlIdentifier("1`a"), "`1\\`a`");
}

TEST(Text, ParseIntTakesTheWholeTextOnly) {
  EXPECT_EQ(ParseInt("-12"), -12);
  for (const char* bad : {"", "1 ", "+1", "1x", "9223372036854775808"}) {
    EXPECT_EQ(ParseInt(bad), std::nullopt) << bad;
  }
}

TEST(Json, StringsSurviveAndHoldNoControlCharacters) {
  const std::string text = "a\"\\\n\x1b\x7f\xc2\x9bé";
  const std::string line = JsonLine(json::object{{"k", text}});
  EXPECT_EQ(line, "{\"k\": \"a\\\"\\\\\\n\\u001b\\u007f\\u009bé\"}\n");
  EXPECT_EQ(Must(ParseJsonObject(line)).at("k").as_string(), text);
  EXPECT_EQ(JsonLine(json::string("\xff")), "\"\\ufffd\"\n");
}

}  // namespace
}  // namespace zkch::test
