#include "keeper/member_words.h"

#include <absl/strings/numbers.h>
#include <absl/time/clock.h>

#include <array>
#include <cmath>
#include <map>

#include "base/status.h"
#include "base/text.h"
#include "keeper/dial.h"

namespace zkch {
namespace {

// Some other words change a server's state, so only these can be sent.
enum class ReadOnlyWord : uint8_t { kSrvr, kMntr, kConf };
constexpr std::array<std::string_view, 3> kReadOnlyWords = {"srvr", "mntr", "conf"};

constexpr size_t kMaxWordAnswerBytes = size_t{4} << 20;
constexpr size_t kMaxVersionBytes = 40;

absl::StatusOr<std::string> SendWord(const Route& route, ReadOnlyWord word, const TlsOptions& tls,
                                     absl::Duration timeout) {
  const absl::Time deadline = absl::Now() + timeout;
  ZKCH_ASSIGN_OR_RETURN(const std::unique_ptr<Channel> channel, Channel::Open(route, tls, timeout));
  std::string answer;
  absl::Status status = channel->Write(kReadOnlyWords.at(static_cast<size_t>(word)));
  while (status.ok() && answer.size() < kMaxWordAnswerBytes) {
    if (absl::Now() > deadline) return absl::DeadlineExceededError("no answer in time");
    std::array<char, 16 << 10> buffer{};
    const absl::StatusOr<size_t> size = channel->ReadSome(buffer.data(), buffer.size());
    answer.append(buffer.data(), size.value_or(0));
    status = size.status();
  }
  // An answer ends with its connection.
  if (status.ok() || absl::IsUnavailable(status)) return answer;
  return status;
}

// Lines of a name, a separator and a value.
class WordFields {
 public:
  WordFields(std::string_view answer, char separator) {
    for (const std::string_view line : Split(answer, '\n')) {
      const size_t at = line.find(separator);
      if (at != std::string_view::npos) fields_[line.substr(0, at)] = Trim(line.substr(at + 1));
    }
  }

  const std::map<std::string_view, std::string_view>& all() const { return fields_; }

  std::string_view Text(std::string_view name) const {
    const auto found = fields_.find(name);
    return found == fields_.end() ? std::string_view() : found->second;
  }

  std::optional<int64_t> Number(std::string_view name) const {
    const std::string_view text = Text(name);
    const auto number = text.starts_with("0x") ? ParseInt(text.substr(2), 16) : ParseInt(text);
    return number >= 0 ? number : std::nullopt;
  }

 private:
  std::map<std::string_view, std::string_view> fields_;
};

std::optional<double> ParseLatency(std::string_view text) {
  double value = 0;
  if (!absl::SimpleAtod(std::string(text), &value) || !std::isfinite(value)) return std::nullopt;
  return value;
}

MemberRole ParseMemberRole(std::string_view mode) {
  using enum MemberRole;
  for (const MemberRole role : {kReadOnly, kStandalone, kLeader, kFollower, kObserver}) {
    if (mode == ToString(role)) return role;
  }
  return kUnknown;
}

// Without the commit and the date that follow it.
std::string ShortVersion(std::string_view text) {
  return std::string(text.substr(0, std::min(text.find_first_of("-,"), kMaxVersionBytes)));
}

bool SaysNotServing(std::string_view answer) {
  return answer.find("not currently serving requests") != std::string_view::npos;
}

void ReadSrvr(std::string_view answer, MemberState& state) {
  if (SaysNotServing(answer)) {
    state.role = MemberRole::kNotServing;
    return;
  }
  const WordFields fields(answer, ':');
  state.role = ParseMemberRole(fields.Text("Mode"));
  for (const auto& [name, server] : {std::pair("Zookeeper version", ServerKind::kZooKeeper),
                                     std::pair("ClickHouse Keeper version", ServerKind::kKeeper)}) {
    if (fields.Text(name).empty()) continue;
    state.server = server;
    state.version = ShortVersion(fields.Text(name));
  }
  state.zxid = fields.Number("Zxid");
  state.nodes = fields.Number("Node count");
  state.connections = fields.Number("Connections");
  state.outstanding_requests = fields.Number("Outstanding");
  if (const auto latency = Split(fields.Text("Latency min/avg/max"), '/'); latency.size() == 3) {
    state.average_latency_ms = ParseLatency(latency[1]);
    state.max_latency_ms = ParseLatency(latency[2]);
  }
}

// Returns whether that is an answer to `mntr`.
bool ReadMntr(std::string_view answer, MemberAnswers& member) {
  MemberState& state = member.state;
  const WordFields fields(answer, '\t');
  const MemberRole role = ParseMemberRole(fields.Text("zk_server_state"));
  if (state.role == MemberRole::kUnknown) {
    state.role = SaysNotServing(answer) ? MemberRole::kNotServing : role;
    state.version = ShortVersion(fields.Text("zk_version"));
    if (state.version.starts_with('v')) state.server = ServerKind::kKeeper;
    state.nodes = fields.Number("zk_znode_count");
    state.connections = fields.Number("zk_num_alive_connections");
  }
  state.data_bytes = fields.Number("zk_approximate_data_size");
  state.ephemerals = fields.Number("zk_ephemerals_count");
  state.watches = fields.Number("zk_watch_count");
  if (role == MemberRole::kLeader) {
    const auto count = [&](std::string_view name) { return ParseInt<uint16_t>(fields.Text(name)); };
    member.synced_followers = count("zk_synced_followers");
    // Keeper counts its configured peers, and ZooKeeper only those that are connected.
    if (const auto peers = count("zk_followers"); peers && state.server == ServerKind::kKeeper)
      member.voters = *peers + 1;
  }
  return role != MemberRole::kUnknown || SaysNotServing(answer);
}

// Returns whether that is an answer to `conf`.
bool ReadConf(std::string_view answer, MemberAnswers& member) {
  const WordFields fields(answer, '=');
  if (fields.all().empty()) return SaysNotServing(answer);
  member.configuration = answer;
  int64_t voters = 0;
  for (const auto& [name, value] : fields.all()) {
    if (name.starts_with("server.") && value.find(":participant") != std::string_view::npos)
      ++voters;
  }
  if (voters > 0) member.voters = voters;
  return true;
}

std::string ExplainUnanswered(const std::vector<std::string>& words, const MemberState& state) {
  constexpr std::string_view kOnZooKeeper = "4lw.commands.whitelist in zoo.cfg";
  constexpr std::string_view kOnKeeper = "<four_letter_word_allow_list> in <keeper_server>";
  const std::string list = Join(words);
  if (state.server == ServerKind::kUnknown) {
    return FormatMessage(
        "It does not answer {}. If this is its client port, and --tls is as that port needs, "
        "allow the words with {} (ZooKeeper) or {} (Keeper).",
        list, kOnZooKeeper, kOnKeeper);
  }
  return fmt::format("It does not answer {0}. Add {0} to {1}; that holds from its next start.",
                     list, state.server == ServerKind::kKeeper ? kOnKeeper : kOnZooKeeper);
}

// The answer to `srvr` of the first of the member's addresses that takes it.
absl::StatusOr<std::string> FirstAnswer(const Endpoint& member, const ConnectOptions& options,
                                        std::optional<Route>& answering) {
  const absl::Time deadline = absl::Now() + options.timeout;
  ZKCH_ASSIGN_OR_RETURN(const std::vector<Route> routes, RoutesTo(member, deadline));
  absl::StatusOr<std::string> answer = absl::NotFoundError("the name has no address");
  int64_t left = std::ssize(routes);
  for (const Route& route : routes) {
    answer = SendWord(route, ReadOnlyWord::kSrvr, options.tls, (deadline - absl::Now()) / left--);
    if (answer.ok()) answering = route;
    if (answer.ok() || absl::IsUnauthenticated(answer.status())) break;
  }
  return answer;
}

}  // namespace

MemberAnswers AskMember(const Endpoint& member, const ConnectOptions& options) {
  MemberAnswers answers{.state = {.address = member}};
  MemberState& state = answers.state;
  const absl::StatusOr<std::string> srvr = FirstAnswer(member, options, answers.route);
  if (absl::IsUnauthenticated(srvr.status())) {
    state.gaps = {fmt::format("It could not be asked: {}.", Message(srvr.status()))};
    return answers;
  }
  if (!answers.route) {
    state.role = MemberRole::kUnreachable;
    state.error = Message(srvr.status());
    return answers;
  }
  ReadSrvr(*srvr, state);
  if (state.role == MemberRole::kNotServing) return answers;

  const auto ask = [&](ReadOnlyWord word) {
    return SendWord(*answers.route, word, options.tls, options.timeout).value_or("");
  };
  std::vector<std::string> unanswered;
  if (state.role == MemberRole::kUnknown) unanswered.emplace_back("srvr");
  if (!ReadMntr(ask(ReadOnlyWord::kMntr), answers)) unanswered.emplace_back("mntr");
  if (!ReadConf(ask(ReadOnlyWord::kConf), answers)) unanswered.emplace_back("conf");
  if (!unanswered.empty()) state.gaps = {ExplainUnanswered(unanswered, state)};
  return answers;
}

MemberState AskMemberAgain(const Route& route, const ConnectOptions& options) {
  MemberState state;
  ReadSrvr(SendWord(route, ReadOnlyWord::kSrvr, options.tls, options.timeout).value_or(""), state);
  return state;
}

void ExcuseSilence(MemberState& state) {
  if (state.role != MemberRole::kUnreachable) return;
  state.role = MemberRole::kUnknown;
  state.gaps = {fmt::format("It grants a session, but does not answer srvr: {}.",
                            std::exchange(state.error, {}))};
}

}  // namespace zkch
