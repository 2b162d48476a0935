// Servers that misbehave. Each tree names only loopback addresses on which a stand-in listens.
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <mutex>

#include "base/json.h"
#include "support/http_stand_in.h"
#include "support/process.h"
#include "support/trees.h"
#include "zkch/zkch.h"

namespace zkch::test {
namespace {

bool AsksAboutTable(const HttpRequest& request, const char* table) {
  return request.text.find(table) != std::string::npos;
}

// 127.0.1.1 has an active replica, and 127.0.1.2 an inactive one in the database `db`.
class StandInTest : public ::testing::Test {
 protected:
  StandInTest() { AddTable(tree_, "/t", {{"r1", hosts_[0], true}, {"r2", hosts_[1], false}}); }

  RunResult Zkch(std::vector<std::string> args, const Env& env = {}) {
    Must(SaveDump(tree_, files_ / "dump"));
    args.insert(args.end(), {"--from", files_ / "dump"});
    return Tool("zkch", args, env);
  }

  // The doctor's output, which must be incomplete.
  std::string GapsWith(HttpStandIns::Handler handler, const char* timeout = "5m") {
    const HttpStandIns servers(hosts_, std::move(handler));
    const RunResult run =
        Zkch({"doctor", "--clickhouse", servers.Url(), "--clickhouse-timeout", timeout});
    EXPECT_EQ(run.exit_code, 4) << run;
    EXPECT_THAT(run.out, AllOf(HasSubstr("[suspect]"), Not(HasSubstr("[orphan]"))));
    return run.out;
  }

  // All is well but for the answer about detached tables.
  std::string GapsWithDetached(const std::string& reply) {
    return GapsWith([&](const HttpRequest& request) {
      return AsksAboutTable(request, "FROM%20system.detached_tables") ? reply
                                                                      : ReplyOfEmptyServer(request);
    });
  }

  const std::vector<std::string> hosts_ = LoopbackHosts(2);
  MemoryTree tree_;
  TempDir files_;
};

TEST_F(StandInTest, ASlowServerIsAGapThatNamesTheLimit) {
  EXPECT_THAT(GapsWith([](const HttpRequest&) { return std::nullopt; }, "200ms"),
              HasSubstr("no answers from 127.0.1.1:9000: no answer within 200ms"));
}

TEST_F(StandInTest, ACutReplyIsNotAShortList) {
  for (const char* reply :
       {"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{\"stamp\":",
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n{\r\n",
        "HTTP/1.0 200 OK\r\n\r\n{\"stamp\":\"127.0.1.2\",\"rows\":[", "HTTP/1.0 200 OK\r\n\r\n"}) {
    EXPECT_THAT(GapsWithDetached(reply),
                HasSubstr("reading system.detached_tables failed: the answer was cut short"));
  }
}

TEST_F(StandInTest, AnErrorAfterA200IsTold) {
  for (const char* error :
       {"Code: 241. DB::Exception: Memory limit",
        "\r\n__exception__\r\ntag\r\nCode: 241. DB::Exception: Memory limit\n",
        "Code: 241, e.displayText() = DB::Exception: Memory limit, e.what() = X",
        "{\"exception\": \"Code: 241. DB::Exception: Memory limit\"}"}) {
    EXPECT_THAT(
        GapsWithDetached(
            std::string("HTTP/1.0 200 OK\r\n\r\n{\"stamp\":\"127.0.1.2\",\"rows\":[]}\n") + error),
        HasSubstr("failed: Code: 241: Memory limit"));
  }
}

TEST_F(StandInTest, NeitherARedirectNorAProxyIsUsed) {
  std::atomic<int> strays = 0;
  const HttpStandIns elsewhere({"127.0.0.1"}, [&](const HttpRequest& request) {
    ++strays;
    return ReplyOfEmptyServer(request);
  });
  const std::string url = elsewhere.Url("127.0.0.1");
  const HttpStandIns servers(hosts_, [&](const HttpRequest&) {
    return "HTTP/1.0 307 Elsewhere\r\nLocation: " + url + "\r\n\r\n";
  });
  const RunResult run = Zkch({"doctor", "--clickhouse", servers.Url()},
                             {{"http_proxy", url}, {"no_proxy", {}}, {"NO_PROXY", {}}});
  EXPECT_THAT(run.out, HasSubstr("redirect (HTTP 307), which is never followed"));
  EXPECT_EQ(strays, 0);
}

TEST_F(StandInTest, AnAnswerPastTheSizeLimitIsDropped) {
  const HttpStandIns servers(hosts_, ReplyOfEmptyServer);
  const auto answers =
      Must(AskServers({.urls = {servers.Url(hosts_[0])}, .max_answer_bytes = 20}, Cluster()));
  ASSERT_THAT(answers, SizeIs(1));
  EXPECT_EQ(answers[0].problem, "the answer is over the limit of 20 bytes");
}

TEST_F(StandInTest, ThePasswordGoesOnlyIntoAHeader) {
  std::mutex mutex;
  std::string received;
  const HttpStandIns servers(hosts_, [&](const HttpRequest& request) {
    const std::lock_guard lock(mutex);
    received += request.text;
    return "HTTP/1.0 401 No\r\n\r\nbad login s3cret (dTpzM2NyZXQ=)";
  });
  WriteText(files_ / "identity", "\xEF\xBB\xBFu:s3cret\r\n");
  const RunResult run = Zkch(
      {"doctor", "--clickhouse", servers.Url(), "--clickhouse-identity-file", files_ / "identity"});
  EXPECT_THAT(run.out, HasSubstr("HTTP 401: bad login [HIDDEN] ([HIDDEN])"));
  const std::lock_guard lock(mutex);
  EXPECT_THAT(received, AllOf(StartsWith("GET /?query=SELECT"), HasSubstr("Basic dTpzM2NyZXQ="),
                              Not(HasSubstr("s3cret"))));
}

TEST_F(StandInTest, ABadUrlIsRefusedAndNotRepeated) {
  for (const char* url : {"http://u:s3cret@127.0.1.1", "http://127.0.1.1/?password=s3cret",
                          "u:s3cret", "file:///s3cret", "http://127.0.1.1:99999/s3cret"}) {
    const RunResult run = Zkch({"doctor", "--clickhouse", url});
    EXPECT_EQ(run.exit_code, 2) << url;
    EXPECT_THAT(run.out + run.err, AllOf(HasSubstr("a ClickHouse URL"), Not(HasSubstr("s3cret"))));
  }
}

TEST_F(StandInTest, ANameThatIsNotPlainGoesIntoNoUrl) {
  AddReplica(tree_, "/t", {"r3", "127.0.1.1/x#", true});
  AddReplica(tree_, "/t", {"r4", "u@127.0.1.1", true});
  const HttpStandIns servers(hosts_, ReplyOfEmptyServer);
  EXPECT_THAT(Zkch({"doctor", "--clickhouse", servers.Url()}).out,
              AllOf(HasSubstr("127.0.1.1/x#:9000: its name is not a plain"),
                    HasSubstr("u@127.0.1.1:9000: its name is not a plain")));
}

TEST_F(StandInTest, HttpsNeedsTheAuthorityAndTheRightName) {
  const RunResult made =
      RunProgram({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                  "-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.1.1",
                  "-keyout", files_ / "key", "-out", files_ / "ca"});
  ASSERT_EQ(made.exit_code, 0) << made;
  WriteText(files_ / "pem", ReadText(files_ / "ca") + ReadText(files_ / "key"));
  const HttpStandIns servers(hosts_, ReplyOfEmptyServer, files_ / "pem");
  const auto ask = [&](const std::string& host, const std::string& ca) {
    return Must(AskServers({.urls = {servers.Url(host)}, .ca = ca}, Cluster())).at(0);
  };
  EXPECT_TRUE(ask(hosts_[0], files_ / "ca").answered());
  EXPECT_THAT(ask(hosts_[0], "").problem, HasSubstr("option \"clickhouse_ca\""));
  EXPECT_THAT(ask(hosts_[1], files_ / "ca").problem, HasSubstr("certificate subject name"));
}

TEST_F(StandInTest, AHostThatIsStatedGoneMustNotAnswer) {
  const HttpStandIns both(hosts_, ReplyOfEmptyServer);
  const RunResult refused = Zkch({"drop-host", hosts_[1], "--clickhouse", both.Url()});
  EXPECT_EQ(refused.exit_code, 3) << refused;
  EXPECT_THAT(refused.out, HasSubstr("is stated gone, but 127.0.1.2:9000 answers at"));
  EXPECT_EQ(Zkch({"drop-host", hosts_[1], "--clickhouse", both.Url(), "--accept", "owner-alive=/"})
                .exit_code,
            0);

  const HttpStandIns one({hosts_[0]}, ReplyOfEmptyServer);
  EXPECT_EQ(Zkch({"drop-host", hosts_[1], "--clickhouse", one.Url()}).exit_code, 0);
  const RunResult doctor = Zkch({"doctor", "--clickhouse", one.Url()});
  EXPECT_EQ(doctor.exit_code, 1) << doctor;
  EXPECT_THAT(doctor.out, HasSubstr("127.0.1.2:9000 shows no sign of life in Keeper, and gave no"));
  EXPECT_THAT(Zkch({"hosts", "--clickhouse", one.Url()}).out,
              AllOf(HasSubstr("Answers at " + one.Url(hosts_[0])), HasSubstr("No answers at")));
}

TEST_F(StandInTest, SavedAnswersAreMaskedAndCheckedWhenLoaded) {
  const HttpStandIns servers(hosts_, [](const HttpRequest& request) {
    if (!AsksAboutTable(request, "system.processes")) return ReplyOfEmptyServer(request);
    return fmt::format(
        "HTTP/1.0 200 OK\r\n\r\n{{\"stamp\":\"{}\",\"rows\":[[\"1\",\"u\",\"5\",\"0\","
        "\"CREATE USER x IDENTIFIED BY 's3cret'\"]]}}",
        request.host);
  });
  const std::vector<std::string> save{"inventory", "--clickhouse", servers.Url(), "--output",
                                      files_ / "a"};
  ASSERT_EQ(Zkch(save).exit_code, 0);
  EXPECT_THAT(Zkch(save).err, HasSubstr("is not empty"));
  const std::string file = files_ / "a/127.0.1.2:9000.json";
  const std::string text = ReadText(file);
  EXPECT_THAT(text, AllOf(HasSubstr("IDENTIFIED BY '[HIDDEN]'"), Not(HasSubstr("s3cret"))));

  WriteText(file, "\xEF\xBB\xBF" + absl::StrReplaceAll(text, {{"\n", "\r\n"}}));
  EXPECT_EQ(Must(LoadAnswers(file)).at(0).processes.value().at(0).elapsed_ms, 5);
  Evidence evidence;
  EXPECT_THAT(AddInventory("other=" + file, evidence),
              FailsWith(absl::StatusCode::kInvalidArgument, "not of other"));
  WriteText(file, text.substr(0, text.size() / 2));
  EXPECT_THAT(LoadAnswers(files_ / "a"), FailsWith(absl::StatusCode::kInvalidArgument, file));
}

// If they were asked in turn, the second would not be asked while the first hangs.
TEST_F(StandInTest, TenOfThreeHundredHangAtTheSameTime) {
  const std::vector<std::string> hosts = LoopbackHosts(300);
  for (size_t i = 2; i < hosts.size(); ++i)
    AddTable(tree_, fmt::format("/t{}", i), {{"r", hosts[i], true}});
  Must(SaveDump(tree_, files_ / "dump"));
  std::atomic<int> hanging = 0;
  std::atomic<int> finished = 0;
  HttpStandIns servers(hosts, [&](const HttpRequest& request) -> std::optional<std::string> {
    if ((std::ranges::find(hosts, request.host) - hosts.begin()) % 30 == 0) {
      ++hanging;
      return std::nullopt;
    }
    if (AsksAboutTable(request, "FROM%20system.dropped_tables")) ++finished;
    return ReplyOfEmptyServer(request);
  });
  const Process doctor = StartTool("zkch", {"doctor", "--from", files_ / "dump", "--format", "json",
                                            "--clickhouse", servers.Url(), "--timeout", "10m"});
  WaitUntil([&] { return hanging == 10 && finished == 290; }, "all to be asked");
  servers.HangUp();
  EXPECT_THAT(json::parse(doctor.Wait().out).at("gaps").as_array(), SizeIs(10));
  EXPECT_EQ(hanging, 10);
}

}  // namespace
}  // namespace zkch::test
