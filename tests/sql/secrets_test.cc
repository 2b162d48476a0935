#include "zkch/sql/secrets.h"

#include <random>

#include "base/json.h"
#include "base/text.h"
#include "support/testing.h"

namespace zkch::test {
namespace {

// Each ~ stands for a secret; everything else must stay readable.
constexpr std::string_view kSecretTemplates = R"(CREATE USER u IDENTIFIED BY '~' HOST LOCAL
CREATE USER u IDENTIFIED WITH sha256_hash BY '~' SALT '~', bcrypt_password BY '~' DEFAULT ROLE r
alter user u add identified /* how */ with plaintext_password by '~'
CREATE TABLE t (a Int8) ENGINE = MySQL('h:3306', 'db', 't', 'u', '~', 1) COMMENT 'kept'
CREATE TABLE t (a Int8) ENGINE = `PostgreSQL` ('h', 'db', 't', 'u', '~', 'schema')
CREATE DATABASE d ENGINE = MySQL('h', 'db', 'u', '~')
CREATE DATABASE d ENGINE = MaterializedPostgreSQL('h', 'db', 'u', '~') SETTINGS a = 'b'
CREATE TABLE t ENGINE = ExternalDistributed('MySQL', 'h', 'db', 't', 'u', '~')
CREATE TABLE t ENGINE = MongoDB('h', 'db', 'c', 'u', '~', 'ssl=true')
CREATE TABLE t ENGINE = MongoDB('mongodb://u:~@h:27017/db', 'c')
CREATE TABLE t ENGINE = Redis('h', 0, '~', 16) PRIMARY KEY k
CREATE TABLE t AS redis('h', 'k', 'k String', 0, '~')
CREATE TABLE t ENGINE = S3Queue('https://b/*', 'id', '~', 'JSONEachRow')
CREATE TABLE t AS s3Cluster('main', 'https://b/*', 'ORCA', '~', '~', 'CSVWithNames')
CREATE TABLE t AS s3('https://b/', 'CSV', headers('X-Custom' = '~'), extra_credentials(role_arn = '~'))
CREATE TABLE t ENGINE = S3(lake, secret_access_key = '~', session_token='~', format = 'CSV')
CREATE TABLE t ENGINE = IcebergAzure('https://a', 'container', 'path', 'account', '~', 'Parquet')
CREATE TABLE t ENGINE = AzureBlobStorage('AccountName=a;AccountKey=~;Suffix=b', 'c', 'p', 'CSV')
CREATE DATABASE d ENGINE = DataLakeCatalog('http://h', 'u', '~') SETTINGS catalog_credential = '~'
CREATE TABLE t ENGINE = YTsaurus('http://h', '//path', '~')
CREATE TABLE t ENGINE = ArrowFlight('h:9005', 'set', 'u', '~')
CREATE TABLE t ENGINE = JDBC('jdbc:mysql://h/?user=u&password=~&ssl=1', 'db', 't')
CREATE TABLE t ENGINE = ODBC('~', 'db', 't')
CREATE TABLE t ENGINE = URL('https://u:~@h/x?a=1&X-Amz-Signature=~&b=2', CSV)
CREATE VIEW v AS SELECT * FROM remote('h', db.t, 'u', '~', rand())
CREATE VIEW v AS SELECT * FROM remote('h', mysql('h', 'db', 't', 'u', '~'), 'u', '~')
CREATE VIEW v AS SELECT decrypt('aes-256-ofb', '~', '~'), HMAC('sha256', '~', '~') FROM t
CREATE DICTIONARY d (a Int8) PRIMARY KEY a SOURCE(MYSQL(USER 'u' PASSWORD '~' DB 'd')) LAYOUT(FLAT())
CREATE DICTIONARY d (a Int8) SOURCE(HTTP(url 'http://h' headers(header(name 'K' value '~'))))
CREATE DICTIONARY d (a Int8) SOURCE(ODBC(connection_string 'DSN=d;Pwd=~;Port=1' table 't'))
ALTER NAMED COLLECTION c SET anything = '~' OVERRIDABLE, other = '~' DELETE old
CREATE TABLE t ENGINE = NATS SETTINGS nats_token = '~', nats_format = 'CSV', `nats_password` = '~'
CREATE TABLE t ENGINE = MergeTree SETTINGS disk = disk(type = encrypted, key_hex = '~', x = '~')
BACKUP TABLE t TO S3('https://b/1', 'id', '~') SETTINGS password = '~', async = 1)";

std::string FillSecrets(std::string_view pattern, std::string_view secret) {
  std::string text;
  for (const char c : pattern) text += c == '~' ? secret : std::string_view(&c, 1);
  return text;
}

std::string EscapeOnce(std::string_view text) {
  const std::string quoted = SqlString(text);
  return quoted.substr(1, quoted.size() - 2);
}

TEST(SecretsTest, HidesTheSecretsOfTheCorpusAndChangesNoOtherStatement) {
  const std::string corpus = ReadText(DataPath("sql/ddl.jsonl"));
  size_t hidden = 0;
  for (const std::string_view line : Split(Trim(corpus), '\n')) {
    const json::object statement = Must(ParseJsonObject(line));
    JsonFields fields(statement);
    const std::string sql = fields.String("sql");
    const std::vector<std::string> secrets = fields.Strings("secrets");
    for (const std::string& form : {sql, EscapeOnce(sql)}) {
      EXPECT_EQ(MaskSecrets(form) == form, secrets.empty()) << form;
      for (const std::string& secret : secrets) {
        EXPECT_THAT(MaskSecrets(form), Not(HasSubstr(secret)));
      }
    }
    hidden += secrets.size();
  }
  EXPECT_GT(hidden, 0U);
}

TEST(SecretsTest, HidesExactlyTheSecretWhetherPlainEscapedOrInAMessage) {
  for (const std::string_view pattern : Split(kSecretTemplates, '\n')) {
    for (const std::string_view secret : {"hunter2", R"(a\'b, c)d\\)"}) {
      std::string sql = FillSecrets(pattern, secret);
      std::string masked = FillSecrets(pattern, "[HIDDEN]");
      EXPECT_EQ(MaskSecrets(masked), masked);
      for (int level = 0; level < 3; ++level) {
        EXPECT_EQ(MaskSecrets(sql), masked);
        const std::string intro = "Code: 60. Table doesn't exist. In query: ";
        EXPECT_EQ(MaskSecrets(intro + sql), intro + masked);
        sql = EscapeOnce(sql);
        masked = EscapeOnce(masked);
      }
    }
  }
}

TEST(SecretsTest, LeavesHarmlessTextAlone) {
  for (const char* sql : {
           "CREATE TABLE s3 (a Int8, b Int8, c Int8, d Int8) ENGINE = Log",
           "CREATE TABLE t AS s3('https://b:9000/x', 'CSV', 'a Int8', 'gzip')",
           "CREATE TABLE t AS s3('https://b/x', NOSIGN, 'Parquet')",
           "CREATE TABLE t AS remote('h', 'db', 't', 'u', rand())",
           "CREATE TABLE t (a Int8 COMMENT 'the password', b Int8 COMMENT 'key') ENGINE = Log",
           "ALTER TABLE t MODIFY SETTING allow_nullable_key = 1, allow_experimental_reverse_key=1",
           "Code: 999. Can't reach http://ch-1.lan:9009/?endpoint=a, e.what() = Timeout",
       }) {
    EXPECT_EQ(MaskSecrets(sql), sql);
  }
}

TEST(SecretsTest, HidesSecretsInOtherSpellings) {
  for (const char* sql : {
           "CREATE USER u IDENTIFIED BY $p$QQ' QQ$p$",
           "CREATE USER u IDENTIFIED BY 'QQ''QQ'",
           R"(query: CREATE USER u\nIDENTIFIED\tBY \'QQ\')",
           "SELECT 'CREATE USER u IDENTIFIED BY '') QQ'''",
           "-- ENGINE = MySQL('h', 'db', 'u', 'QQ')",
           "ENGINE = MySQL('h', 'db', 't', 'u', concat('QQ', 'QQ'))",
           "ENGINE = MySQL('h', 'db', 't', 'u', \"QQ\")",
           "ENGINE = MySQL('h, 'db', 't', 'u', 'QQ')",
           "ENGINE = MySQL(c, password=concat('QQ', 'QQ') || 'QQ')",
           "ENGINE = PostgreSQL('h', 'db', 'u', 'QQ', 'schema')",
           "SOURCE(CLICKHOUSE(USER u PASSWORD QQ))",
           "SELECT 'Uid=u;PWD={QQ;}}QQ}'",
           "ENGINE = URL('https://u:QQ/QQ@QQ@h/')",
           "ENGINE = URL('https://QQ@h/')",
           "Cannot connect to postgresql://u:QQ@h:5432/db: timeout",
       }) {
    EXPECT_THAT(MaskSecrets(sql), Not(HasSubstr("QQ"))) << sql;
  }
}

TEST(SecretsTest, NoCutShowsAnyPartOfASecret) {
  // No template holds a Z, so one in the output is a leak.
  constexpr std::string_view kAlphabet = "ZZZ'\\,() ";
  std::mt19937 random(2);
  for (const std::string_view pattern : Split(kSecretTemplates, '\n')) {
    std::string secret(8, ' ');
    for (char& c : secret) c = kAlphabet[random() % kAlphabet.size()];
    const std::string sql = FillSecrets(pattern, EscapeOnce("Z" + secret + "Z"));
    for (const std::string& form : {sql, EscapeOnce(sql), "Can't run " + sql}) {
      for (size_t size = form.find('Z'); size <= form.size(); ++size) {
        const std::string masked = MaskSecrets(form.substr(0, size));
        ASSERT_EQ(masked.find('Z'), std::string::npos) << masked;
      }
    }
  }
}

TEST(SecretsTest, HidesTheRestOfATextTooTangledToRead) {
  std::string sql;
  for (int i = 0; i < 2000; ++i) sql += "identified with ";
  EXPECT_THAT(MaskSecrets(sql + "x"), ::testing::EndsWith("identified[HIDDEN]"));
}

TEST(SecretsTest, HidesAQuerysSecretsInItsErrorMessage) {
  const std::string query = R"(CREATE USER u IDENTIFIED BY 'it\'s secret', BY '6')";
  EXPECT_EQ(
      MaskSecretsOf(query, R"(Code: 62. Bad it's secret, it\\\'s secret, 6 near 'it\'s s...)"),
      "Code: 62. Bad [HIDDEN], [HIDDEN], [HIDDEN] near '[HIDDEN]...");
  EXPECT_EQ(MaskSecretsOf("DROP TABLE t", "t: password = 'x'"), "t: password = '[HIDDEN]'");
}

}  // namespace
}  // namespace zkch::test
