#include <fmt/format.h>

#include "keeper/net/relay.h"
#include "support/trees.h"
#include "support/zookeeper.h"
#include "zkch/keeper/connection.h"

namespace zkch::test {
namespace {

// A CA that has signed a server certificate for `localhost` and a client's, and a second CA that
// has signed another client's.
class Certificates {
 public:
  Certificates() {
    const RunResult run = RunProgram({"sh", "-ec", R"(
      cd "$1"
      key="-newkey rsa:2048 -nodes -days 2"
      for ca in ca other-ca; do openssl req -x509 $key -subj /CN=$ca -keyout $ca.key -out $ca.pem; done
      sign() {
        openssl req -x509 $key -subj /CN=$1 -CA $2.pem -CAkey $2.key -keyout $1.key -out $1.crt \
          -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost
        cat $1.key $1.crt > $1.pem
      }
      sign server ca; sign client ca; sign stranger other-ca)",
                                      "sh", files_.path()});
    if (run.exit_code != 0) throw std::runtime_error(run.err);
  }

  std::string operator[](std::string_view name) const { return files_ / name; }

 private:
  TempDir files_;
};

class TlsTest : public ::testing::Test {
 protected:
  struct Stage {
    Certificates files;
    int port = FreePort();
    ZooKeeperServer server{
        {.config = {fmt::format("secureClientPort={}", port), "secureClientPortAddress=127.0.0.1",
                    "serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory",
                    "ssl.keyStore.location=" + files["server.pem"],
                    "ssl.trustStore.location=" + files["ca.pem"]},
         .jars = {"/usr/share/java/netty-codec.jar"}}};
  };

  static Stage& stage() {
    static Stage shared;
    return shared;
  }
  static std::string Secure(const std::string& host = "localhost") {
    return fmt::format("{}:{}", host, stage().port);
  }
  static TlsOptions Trusted() {
    return {
        .enabled = true, .ca = stage().files["ca.pem"], .certificate = stage().files["client.pem"]};
  }
};

TEST_F(TlsTest, BothReadersAndWritesWork) {
  for (const char* reader : {"bulk", "classic"}) {
    LiveTree plain(stage().server.address());
    AddTable(*plain, "/t", {{"r1", "ch1", true, {"1_0_0_0"}}, {"r2", "ch2", false, {"1_0_0_0"}}});
    Put(*plain, "/large", std::string(900'000, 'x'));
    const RunResult run = Tool(
        "zkch", {"drop-replica", "/t/replicas/r2", "--apply", "--server", Secure() + plain.chroot(),
                 "--reader", reader, "--tls-ca", stage().files["ca.pem"], "--tls-cert",
                 stage().files["client.crt"], "--tls-key", stage().files["client.key"]});
    EXPECT_EQ(run.exit_code, 0) << run;
    EXPECT_THAT(run.out, HasSubstr("--tls-cert"));
    EXPECT_FALSE(Exists(*plain, "/t/replicas/r2"));
  }
}

TEST_F(TlsTest, AConfigurationAloneIsEnough) {
  const LiveTree plain(stage().server.address());
  Put(*plain, "/behind-tls");
  const Certificates& files = stage().files;
  const auto list = [&](const std::string& ca) {
    WriteText(files["config.xml"],
              fmt::format("<clickhouse><zookeeper><node><host>localhost</host><port>{}</"
                          "port><secure>1</secure></node>"
                          "<root>{}</root></zookeeper><openSSL><client><caConfig>{}</caConfig>"
                          "<certificateFile>{}</certificateFile><privateKeyFile>{}</privateKeyFile>"
                          "</client></openSSL></clickhouse>",
                          stage().port, plain.chroot(), files[ca], files["client.crt"],
                          files["client.key"]));
    return Tool("zkch", {"ls", "/", "--config", files["config.xml"]});
  };
  EXPECT_THAT(list("ca.pem").out, HasSubstr("behind-tls"));
  EXPECT_THAT(list("other-ca.pem").err, HasSubstr("its TLS certificate is not accepted"));
}

TEST_F(TlsTest, EachBadCertificateIsNamed) {
  const auto failure = [&](const std::string& server, const Names& flags) {
    Names args{"ls", "/", "--server", server, "--timeout", "5s"};
    args.insert(args.end(), flags.begin(), flags.end());
    const RunResult run = Tool("zkch", args);
    EXPECT_EQ(run.exit_code, 4) << run;
    return run.err;
  };
  const Certificates& files = stage().files;
  const Names good{"--tls-ca", files["ca.pem"], "--tls-cert", files["client.pem"]};
  EXPECT_THAT(failure(Secure("127.0.0.1"), good), HasSubstr("IP address mismatch"));
  EXPECT_THAT(failure(Secure(), {"--tls-ca", files["other-ca.pem"]}),
              HasSubstr("its TLS certificate is not accepted"));
  EXPECT_THAT(failure(Secure(), {"--tls-ca", files["ca.pem"]}), HasSubstr("certificate"));
  EXPECT_THAT(failure(Secure(), {"--tls-ca", files["ca.pem"], "--tls-cert", files["stranger.pem"]}),
              HasSubstr("certificate"));
  EXPECT_THAT(
      failure(Secure(), {"--tls-cert", files["client.crt"], "--tls-key", files["stranger.key"]}),
      HasSubstr("stranger.key"));
  EXPECT_THAT(failure(Secure(), {"--tls-ca", files["missing.pem"]}), HasSubstr("missing.pem"));
  EXPECT_THAT(failure(stage().server.address(), good), HasSubstr("TLS"));
  EXPECT_THAT(failure(Secure(), {}), HasSubstr("TLS"));
}

TEST_F(TlsTest, TheNameIsCheckedAndNotOnlyTheChain) {
  const Endpoint numeric{"127.0.0.1", static_cast<uint16_t>(stage().port)};
  EXPECT_THAT(Channel::Open({numeric, "another.example"}, Trusted(), absl::Seconds(30)),
              FailsWith(absl::StatusCode::kUnauthenticated, "hostname mismatch"));
}

TEST_F(TlsTest, TheRelayServesNoOtherProcess) {
  const Route route{{"127.0.0.1", static_cast<uint16_t>(stage().port)}, "localhost"};
  const auto relay = Must(Relay::Open(route, Trusted(), absl::Seconds(30)));
  const std::string address = ToString(relay->endpoint());
  EXPECT_EQ(Tool("zkch", {"ls", "/", "--server", address, "--timeout", "1s"}).exit_code, 4);
  const auto own =
      Must(Connect(Must(ParseEnsembleAddress(address)), {absl::Seconds(30), Reader::kClassic}));
  EXPECT_THAT(Must(own->ListOne("/")), Contains("zookeeper"));
}

TEST_F(TlsTest, ReconnectsAfterARestart) {
  const auto tree = Must(Connect(Must(ParseEnsembleAddress(Secure())),
                                 {.timeout = absl::Seconds(60), .tls = Trusted()}));
  Put(*tree, "/kept", "value");
  stage().server.Stop();
  stage().server.Start();
  EXPECT_EQ(Must(tree->ReadOne("/kept")).data, "value");
}

class IdentityTest : public ::testing::Test {
 protected:
  static constexpr const char* kIdentity = "clickhouse:fake-digest-pw";

  // Only the identity may see whether r1 is active.
  IdentityTest() {
    AddTable(*live_, "/t", {{"r1", "ch1", false}, {"r2", "ch2", false}});
    owner_ = Must(Connect(Must(ParseEnsembleAddress(live_.address())),
                          {.timeout = absl::Seconds(60), .identity = kIdentity}));
    EXPECT_TRUE(owner_
                    ->CommitOne(Transaction().CreateEphemeral("/t/replicas/r1/is_active", "",
                                                              {{31, "auth", ""}}))
                    .applied());
  }

  RunResult Run(const std::string& program, Names args, const Env& env = {}) {
    args.insert(args.end(), {"--server", live_.address()});
    RunResult run = Tool(program, args, env);
    EXPECT_THAT(run.out + run.err, Not(HasSubstr("fake-")));
    return run;
  }

  LiveTree live_;
  std::unique_ptr<TreeWriter> owner_;
};

TEST_F(IdentityTest, ComesFromTheEnvironmentOrAFileForBothReaders) {
  const TempDir files;
  WriteText(files / "identity", std::string(kIdentity) + "\r\n");
  for (const char* reader : {"bulk", "classic"}) {
    EXPECT_THAT(Run("zkch-orphans", {"--reader", reader}, {{"ZKCH_IDENTITY", kIdentity}}).out,
                HasSubstr("inactive-replica"));
    EXPECT_EQ(
        Run("zkch-orphans", {"--reader", reader, "--identity-file", files / "identity"}).exit_code,
        1);
  }
  EXPECT_EQ(Run("zkch", {"drop-host", "ch2", "--apply"}, {{"ZKCH_IDENTITY", kIdentity}}).exit_code,
            0);
}

TEST_F(IdentityTest, WhatIsUnreadableIsNeitherAbsentNorCleanedAround) {
  const Contents before = ContentsOf(*owner_);
  for (const char* reader : {"bulk", "classic"}) {
    const RunResult wrong =
        Run("zkch-orphans", {"--reader", reader}, {{"ZKCH_IDENTITY", "clickhouse:fake-wrong"}});
    EXPECT_EQ(wrong.exit_code, 4);
    EXPECT_THAT(wrong.out, AllOf(HasSubstr("r1/is_active"), HasSubstr("password is wrong"),
                                 Not(HasSubstr("abandoned"))));
    const RunResult none = Run("zkch", {"clean", "--gone-host", "ch1", "--gone-host", "ch2",
                                        "--apply", "--reader", reader});
    EXPECT_EQ(none.exit_code, 4);
    EXPECT_THAT(none.out, HasSubstr("no identity was given"));
  }
  EXPECT_EQ(ContentsOf(*owner_), before);
}

TEST_F(IdentityTest, AMisplacedOrMalformedOneIsNotEchoed) {
  EXPECT_EQ(Run("zkch-orphans", {}, {{"ZKCH_IDENTITY", "fake-no-colon"}}).exit_code, 2);
  EXPECT_EQ(Run("zkch-orphans", {"--identity-file", kIdentity}).exit_code, 2);
  EXPECT_EQ(Run("zkch-orphans", {"--identity", kIdentity}).exit_code, 2);
  EXPECT_EQ(Run("zkch", {"ls", "/", std::string("--identity=") + kIdentity}).exit_code, 2);
}

}  // namespace
}  // namespace zkch::test
