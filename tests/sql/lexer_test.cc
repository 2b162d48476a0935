#include "zkch/sql/lexer.h"

#include <random>

#include "support/testing.h"

namespace zkch::test {
namespace {

std::vector<std::string> TokenTexts(std::string_view sql) {
  std::vector<std::string> texts;
  for (const Token& token : Tokenize(sql)) texts.emplace_back(token.text);
  return texts;
}

void ExpectOneToken(std::string_view sql, TokenKind kind, std::string_view value) {
  const std::vector<Token> tokens = Tokenize(sql);
  ASSERT_THAT(tokens, SizeIs(1)) << sql;
  EXPECT_EQ(tokens[0].kind, kind) << sql;
  EXPECT_EQ(Unquote(tokens[0]), value) << sql;
}

TEST(LexerTest, SplitsAStatement) {
  EXPECT_THAT(TokenTexts("SELECT a.b,x->x<=>-1||'s'::T FROM\u00a0db.2020_t"),
              ElementsAre("SELECT", "a", ".", "b", ",", "x", "->", "x", "<=>", "-", "1", "||",
                          "'s'", "::", "T", "FROM", "db", ".", "2020_t"));
  const Token token = Tokenize("  drop")[0];
  EXPECT_EQ(token.offset, 2U);
  EXPECT_TRUE(token.Is("DROP"));
  EXPECT_FALSE(Tokenize("`drop`")[0].Is("drop"));
}

TEST(LexerTest, ReadsEveryKindOfQuote) {
  ExpectOneToken(R"('a''b\'c\\\n\x41\%\N')", TokenKind::kString, "a'b'c\\\nA\\%");
  ExpectOneToken(R"($t$ it's $$ \n $t$)", TokenKind::kString, R"( it's $$ \n )");
  ExpectOneToken("$$$$", TokenKind::kString, "");
  ExpectOneToken("x'4142'", TokenKind::kString, "AB");
  ExpectOneToken("b'1000001'", TokenKind::kString, "A");
  ExpectOneToken("\u2018a'b\u2019", TokenKind::kString, "a'b");
  ExpectOneToken(R"(`a``b\`'`)", TokenKind::kQuotedIdentifier, "a`b`'");
  ExpectOneToken(R"("a""b")", TokenKind::kQuotedIdentifier, "a\"b");
}

TEST(LexerTest, ReadsNumbersAndTupleIndexes) {
  for (const char* number :
       {"0", "1.", ".5", "1.5e-3", "1E9", "0xFF", "0x1.8p3", "0b10", "1_000"}) {
    ExpectOneToken(number, TokenKind::kNumber, number);
  }
  EXPECT_THAT(TokenTexts("t.1.2"), ElementsAre("t", ".", "1", ".", "2"));
}

TEST(LexerTest, SkipsComments) {
  EXPECT_THAT(TokenTexts("a /* b /* 'c */ d */ e -- f\ng # h\ni #!j\nk // l"),
              ElementsAre("a", "e", "g", "i", "k"));
}

TEST(LexerTest, GivesWhatIsUnclosedOrStrayAsAnError) {
  for (const char* sql : {"'a b", "'a\\'", "'a\\", "`a", "$t$ a $u$", "/* /* */ a", "\\", "\xff"}) {
    ExpectOneToken(sql, TokenKind::kError, sql);
  }
}

TEST(LexerTest, TokensOfRandomBytesCoverThemExactly) {
  constexpr std::string_view kAlphabet = "''\"`\\$$/*-# \n.01exb_a(<=\xe2\x80\x98";
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string sql(random() % 16, ' ');
    for (char& c : sql) c = kAlphabet[random() % kAlphabet.size()];
    std::string joined;
    Lexer lexer(sql);
    for (Token token; (token = lexer.Next()).kind != TokenKind::kEnd;) {
      ASSERT_EQ(token.offset, joined.size()) << sql;
      ASSERT_THAT(token.text, Not(IsEmpty())) << sql;
      ASSERT_LE(Unquote(token).size(), token.text.size()) << sql;
      joined += token.text;
    }
    ASSERT_EQ(joined, sql);
  }
}

}  // namespace
}  // namespace zkch::test
