// Asks running ClickHouse servers what they believe, over HTTP. Only SELECTs are sent, by GET,
// which ClickHouse runs read-only. docs/evidence.md has the grants.
//
//   AskOptions options{.urls = {"http://{host}:8123"}, .user = "zkch", .password = password};
//   absl::StatusOr<std::vector<ServerAnswers>> answers = AskServers(options, cluster);
//   AddAnswers(*std::move(answers), check.evidence);
//
// A Client does this itself if its Source has `clickhouse` set.
#pragma once

#include <absl/time/time.h>
#include <absl/types/span.h>

#include <utility>

#include "zkch/cluster/cluster.h"
#include "zkch/keeper/control.h"
#include "zkch/model/evidence.h"

namespace zkch {

struct AskOptions {
  // http[s]://HOST[:PORT][/PATH]. {host} stands for every host that the tree names, each of which
  // is sent the password.
  std::vector<std::string> urls;

  std::string user;  // If empty, ClickHouse's `default`.
  std::string password;
  std::string identity_file;  // Holds USER:PASSWORD, and overrides the two above.
  std::string ca;             // A file of certificates to trust instead of the system's.

  // For each question. The first that exceeds it is that server's last. If not set, 10 seconds, or
  // in a client its connection's timeout.
  std::optional<absl::Duration> timeout;
  size_t max_answer_bytes = size_t{64} << 20;
};

// Reads the identity file. InvalidArgument for a URL that is malformed or holds credentials, which
// the message does not repeat. The functions below do this themselves.
absl::StatusOr<AskOptions> CheckAskOptions(AskOptions options);

// The words that make a tool ask in the same way: "--clickhouse", URL, ... The password is never
// among them; the tool finds it in the same file, or in the environment.
std::vector<std::string> AskFlags(const AskOptions& options);

struct Questions {
  std::vector<Topic> topics;
  // Databases and tables. If there are any, Topic::kParts is answered only for these.
  std::vector<std::pair<std::string, std::string>> tables;
};

// Asks all servers at once what is always asked, and `questions`. The result has an entry for each
// server that answered, and one for each server or URL that was meant to and did not. A server's
// failure is part of the result; the call fails only for bad options, or if it is told to stop.
absl::StatusOr<std::vector<ServerAnswers>> AskServers(const AskOptions& options,
                                                      const Cluster& cluster,
                                                      const std::vector<HostAlias>& aliases = {},
                                                      const Questions& questions = {},
                                                      const Control& control = {});

// Asks those of `servers` that are running() just `questions`, and replaces these lists and their
// gaps. A list is absent afterwards if the server failed, or if another one answered.
absl::Status AskAgain(const AskOptions& options, absl::Span<ServerAnswers* const> servers,
                      const Questions& questions, const Control& control = {});

}  // namespace zkch
