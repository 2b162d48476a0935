#include "check/answer_gaps.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/refusals.h"

namespace zkch {
namespace {

std::string AnswerPlace(const ServerAnswers& answers) {
  return answers.file.empty() ? answers.url : answers.file;
}

// Without the query log a suspect stays one, and says so itself.
bool WorthTelling(const AnswerGap& gap) { return gap.topic != Topic::kStatements; }

// One sentence for all that the release lacks: "ClickHouse 18.16.1 is too old for a, b".
std::string WhatIsTooOld(const ServerAnswers& answers) {
  constexpr std::string_view kFor = " for ";
  std::string sentence;
  for (const AnswerGap& gap : answers.gaps) {
    if (gap.kind != AnswerGap::Kind::kTooOld || !WorthTelling(gap)) continue;
    const size_t at = gap.reason.find(kFor);
    if (!sentence.empty()) sentence += ", ";
    sentence += sentence.empty() || at == std::string::npos ? gap.reason
                                                            : gap.reason.substr(at + kFor.size());
  }
  return sentence;
}

void AddFailedQuestions(const ServerAnswers& answers, std::vector<Gap>& gaps) {
  std::set<std::string_view> told;
  bool denied = false;
  for (const AnswerGap& gap : answers.gaps) {
    if (gap.kind == AnswerGap::Kind::kTooOld || !WorthTelling(gap)) continue;
    // One GRANT mends all tables that are denied.
    const bool hides_tables = gap.topic == Topic::kRestrictions && answers.restrictions;
    if (gap.kind == AnswerGap::Kind::kDenied && !hides_tables && std::exchange(denied, true)) {
      continue;
    }
    if (!told.insert(gap.reason).second) continue;
    gaps.push_back({AnswerPlace(answers),
                    fmt::format("{} did not tell all: {}", ToString(answers.server), gap.reason)});
  }
}

}  // namespace

AnswerGaps GapsInAnswers(const Servers& servers, const Evidence& evidence) {
  AnswerGaps result;
  std::set<std::string> down;
  for (const Server& server : servers.all()) {
    if (server.alive()) continue;
    for (const ServerName& name : server.names) down.insert(ToString(name));
  }
  std::map<std::string, std::vector<std::string>> too_old;
  for (const ServerAnswers& answers : evidence.answers) {
    const std::string name = ToString(answers.server);
    if (answers.answered()) {
      AddFailedQuestions(answers, result.gaps);
      too_old[WhatIsTooOld(answers)].push_back(name);
    } else if (answers.server.host.empty()) {
      result.gaps.push_back({answers.url, "no answers: " + answers.problem});
    } else if (answers.state == ServerAnswers::State::kRefused || !down.contains(name)) {
      result.gaps.push_back(
          {answers.url, fmt::format("no answers from {}: {}", name, answers.problem)});
    } else {
      result.unseen.push_back(
          fmt::format("{} shows no sign of life in Keeper, and gave no answers at {}: {}.", name,
                      answers.url, answers.problem));
    }
  }
  too_old.erase("");
  for (const auto& [what, names] : too_old) {
    result.unseen.push_back(
        fmt::format("{} could not tell all: {}. A data directory, given as --inventory, shows what "
                    "is detached or dropped.",
                    JoinSome(names), what));
  }
  return result;
}

void AddAnswerGaps(const Servers& servers, const Evidence& evidence, Report& report) {
  AnswerGaps found = GapsInAnswers(servers, evidence);
  std::ranges::move(found.gaps, std::back_inserter(report.gaps));
  std::ranges::move(found.unseen, std::back_inserter(report.unseen));
}

const ServerAnswers* ShownRunning(const ServerName& name, const Evidence& evidence) {
  const auto found = std::ranges::find_if(evidence.answers, [&](const ServerAnswers& answers) {
    return (answers.running() || answers.state == ServerAnswers::State::kRefused) &&
           NamesServer(name, answers.server, evidence.aliases);
  });
  return found == evidence.answers.end() ? nullptr : &*found;
}

std::string DescribeRunning(const ServerAnswers& answers) {
  if (answers.answered()) {
    return fmt::format("{} answers at {}", ToString(answers.server), answers.url);
  }
  return fmt::format("a ClickHouse server runs at {}, the address of {} ({})", answers.url,
                     ToString(answers.server), answers.problem);
}

std::vector<Refusal> GoneButAnswering(const Evidence& evidence) {
  std::vector<Refusal> refusals;
  for (const ServerName& name : evidence.gone_hosts) {
    const ServerAnswers* answers = ShownRunning(name, evidence);
    if (answers == nullptr) continue;
    refusals.push_back(MakeRefusal(
        refusal::kServerAlive, answers->url,
        fmt::format("{} is stated gone, but {}.", ToString(name), DescribeRunning(*answers))));
  }
  return refusals;
}

}  // namespace zkch
