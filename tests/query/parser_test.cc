#include "query/fixture.h"
#include "zkch/sql/select.h"

namespace zkch::test::query {
namespace {

constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

std::string Outline(const SyntaxNode& node) {
  std::vector<std::string> children;
  children.reserve(node.children.size());
  for (const SyntaxNode& child : node.children) children.push_back(Outline(child));
  return std::string(node.text) + (children.empty() ? "" : "(" + Join(children) + ")") +
         (node.alias.empty() ? "" : "=" + std::string(node.alias));
}

TEST(ParseExpression, BindsOperatorsAsClickHouseDoes) {
  for (const auto& [sql, expected] : std::vector<Case>{
           {"a OR b AND NOT c = 1 OR d", "or(a, and(b, not(equals(c, 1))), d)"},
           {"a - b - c * -d", "minus(minus(a, b), multiply(c, negate(d)))"},
           {"a NOT BETWEEN 1 AND 2 AND b", "and(not(between(a, 1, 2)), b)"},
           {"a = b IS NOT NULL", "isNotNull(equals(a, b))"},
           {"a ? b : c ? d : e", "if(a, b, if(c, d, e))"},
           {"ts + INTERVAL '3 days'", "plus(ts, toIntervalDay(3))"},
           {"interval + 1", "plus(interval, 1)"},
           {"t.`a b`[1].2::Nullable(Date)",
            "CAST(tupleElement(arrayElement(a b(t), 1), 2), Nullable(Date))"},
           {"f((x, y) -> x || 'it''s' AS z, [])", "f((x, y, concat(x, it's))=z, array)"},
           {"CASE a WHEN 1 THEN 2 END", "caseWithExpression(a, 1, 2, NULL)"},
           {"quantile(0.5)(x) OVER w", "quantile(x, PARAMETERS(0.5), OVER(w))"},
           {"position('a' IN b)", "position(b, a)"}}) {
    const absl::StatusOr<SyntaxTree> tree = ParseExpression(sql);
    EXPECT_EQ(tree.ok() ? Outline(tree->root()) : tree.status().ToString(), expected) << sql;
  }
}

TEST(ParseSelect, KeepsSourcePositions) {
  const std::string sql = "SELECT f(a, 'b') AS x FROM db.t u WHERE a > 1 -- end";
  const SyntaxTree tree = Must(ParseSelect(sql));
  const auto source = [&](const SyntaxNode& node) {
    return sql.substr(node.begin, node.end - node.begin);
  };
  const auto clauses = tree.root().children;
  EXPECT_EQ(Outline(tree.root()),
            "SELECT(SELECT(f(a, b)=x), FROM((t(db))=u), WHERE(greater(a, 1)))");
  EXPECT_EQ(source(clauses[0].children[0]), "f(a, 'b')");
  EXPECT_EQ(source(clauses[1]), "FROM db.t u");
  EXPECT_EQ(source(clauses[2].children[0]), "a > 1");
}

TEST(ParseSelect, FindsTheTableBehindEverySyntax) {
  for (const char* sql :
       {"FROM users SELECT name", "SELECT a, b, FROM users",
        "SELECT TOP 3 WITH TIES * EXCEPT (a) REPLACE (1 AS b) APPLY (sum) FROM users",
        "SELECT DISTINCT ON (a) COLUMNS('x') APPLY max, u.* FROM users u FINAL SAMPLE 1/10 OFFSET "
        "1/2",
        "SELECT count(DISTINCT a) FILTER (WHERE b), any(a) IGNORE NULLS FROM users",
        "SELECT substring(a FROM 1 FOR 2), trim(LEADING 'x' FROM a), @@version FROM users",
        "SELECT sum(a) OVER (w ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) FROM users WINDOW w AS "
        "(ORDER BY b)",
        "SELECT 1 FROM users LEFT ARRAY JOIN a AS b, c GROUP BY GROUPING SETS ((a), ()) WITH "
        "TOTALS",
        "SELECT 1 FROM users ORDER BY a DESC NULLS LAST COLLATE 'tr' WITH FILL FROM 1 TO 2 STEP 1 "
        "INTERPOLATE (b AS b + 1)",
        "SELECT 1 FROM users LIMIT 1, 2 BY a LIMIT 3 OFFSET 4 INTO OUTFILE 'f' TRUNCATE FORMAT CSV",
        "SELECT 1 FROM users ORDER BY a OFFSET 1 ROW FETCH FIRST 2 ROWS ONLY;;",
        "SELECT from, to, json.a.:Int64, {p:Array(String)} FROM users WHERE from > 1",
        "SELECT 1 WHERE 1 = ANY (SELECT 1 FROM users) AND EXISTS (SELECT 1)",
        "SELECT arrayMap(x -> x IN (SELECT 1 FROM users), [1])",
        "SELECT 1 ORDER BY (SELECT 1 FROM users)",
        "((SELECT 1) UNION DISTINCT (SELECT 2 FROM users)) SETTINGS m = {'a': 'b'}",
        "WITH c(a) AS MATERIALIZED (SELECT 1 FROM users) SELECT * FROM c AS d(b)",
        "INSERT INTO FUNCTION s3('u') PARTITION BY a SETTINGS b = 1 SELECT 1 FROM users",
        "WITH 1 AS a INSERT INTO logs SELECT a FROM users"}) {
    ExpectRanges({{sql, "users .."}});
  }
}

TEST(ParseSelect, NamesThePlaceAndNoSecret) {
  for (const auto& [sql, message] : std::vector<Case>{
           {"", "line 1, column 1: expected SELECT, found the end"},
           {"SELECT FROM t", "line 1, column 8: expected an expression, found 'FROM'"},
           {"\ufeffSELECT 'é' 'pw'",
            "line 1, column 12: expected the end of the query, found a string"},
           {"SELECT 1\r\nFROM mysql('h' hunter2)", "line 2, column 16: expected ')', found a name"},
           {"SELECT s3('u', 'pw", "line 1, column 16: unclosed quote"},
           {"SELECT 1 /* a", "line 1, column 10: unclosed comment"},
           {"SELECT 1; SELECT 2",
            "line 1, column 11: expected the end of the query, found 'SELECT'"}}) {
    EXPECT_EQ(ParseSelect(sql).status(), absl::InvalidArgumentError(message));
  }
}

TEST(QueryLimits, RefuseDeepAndHugeQueries) {
  for (const char* level :
       {"(", "f(", "[", "NOT ", "- ", "x -> ", "(SELECT ", "1 FROM (SELECT ", "CASE "}) {
    EXPECT_THAT(ParseSelect("SELECT " + Repeated(level, 5000) + "1"),
                FailsWith(kInvalid, "nested more than 256"))
        << level;
  }
  for (const char* link : {" + 1", "[1]", "::Date"}) {
    EXPECT_THAT(ParseSelect("SELECT a" + Repeated(link, 5000)), FailsWith(kInvalid, "1000 levels"));
  }
  EXPECT_THAT(ParseSelect(std::string(kMaxQueryBytes + 1, ' ')), FailsWith(kInvalid, "16 MiB"));
  EXPECT_THAT(ParseSelect(std::string(kMaxQueryTokens + 1, ',')), FailsWith(kInvalid, "tokens"));
}

TEST(QueryLimits, FollowLongChainsAndLists) {
  const std::string where = "SELECT 1 FROM orders WHERE order_date = today() AND ";
  ExpectRanges(
      {{"amount" + Repeated(" + 1", 990), "orders 03-15..03-15"},
       {"(0" + Repeated(" OR amount = 1", 20000) + ")", "orders 03-15..03-15"},
       {"order_date IN (0" + Repeated(", '2024-03-15'", 20000) + ")", "orders 03-15..03-15"}},
      where);
}

TEST(QueryLimits, WidenWhatWouldExplode) {
  std::string ctes = "WITH c0 AS (SELECT * FROM orders WHERE order_date = today())";
  std::string aliases = "WITH order_date = today() AS a0";
  std::string chain = "WITH c0 AS (SELECT 1)";
  for (int i = 0; i < 2000; ++i) {
    chain += fmt::format(", c{} AS (SELECT * FROM c{})", i + 1, i);
    if (i >= 60) continue;
    ctes += fmt::format(", c{0} AS (SELECT * FROM c{1} UNION ALL SELECT * FROM c{1})", i + 1, i);
    aliases += fmt::format(", a{1} AND a{1} AS a{0}", i + 1, i);
  }
  EXPECT_EQ(Brief(Ranges(ctes + " SELECT 1 FROM c60")), "orders ..");
  EXPECT_EQ(Brief(Ranges(aliases + " SELECT 1 FROM orders WHERE a60")), "orders 03-15..03-15");
  EXPECT_THAT(FindRanges(chain + " SELECT 1 FROM c2000", Shop(), {}),
              FailsWith(kInvalid, "too deeply"));
}

TEST(MakeGlobal, ChangesOnlyJoinsAndSubqueries) {
  for (const char* pattern :
       {"SELECT 1 FROM a {0}CROSS JOIN b, c {0}JOIN d ON x {0}IN (SELECT 1)",
        "SELECT 1 FROM (SELECT 1){0}JOIN b USING k LEFT ARRAY JOIN x",
        "SELECT a IN (1, 2), a IN t, in(a, (SELECT 1)), a IN ((SELECT 1), 2){0:.0}",
        "SELECT 1 FROM a LOCAL JOIN b USING k{0:.0}",
        "INSERT INTO t SELECT x -> x {0}IN (WITH 1 AS y SELECT y)"}) {
    EXPECT_EQ(Must(MakeGlobal(fmt::format(fmt::runtime(pattern), ""))),
              fmt::format(fmt::runtime(pattern), "GLOBAL "));
  }
}

}  // namespace
}  // namespace zkch::test::query
