#include "ask/interview.h"

#include <algorithm>
#include <set>

#include "ask/reply.h"
#include "ask/url.h"
#include "base/status.h"
#include "base/text.h"

namespace zkch::ask {
namespace {

// While it looks up a name, a request holds three descriptors.
constexpr size_t kServersAtOnce = 200;

constexpr const char* kSeveralServers =
    "several servers answer at this URL, as behind a load balancer; give each server's own URL";

class Interview {
 public:
  Interview(const AskOptions& options, const Questions& questions, ServerAnswers& answers)
      : options_(options), questions_(questions), answers_(answers) {
    for (const Topic topic : questions.topics) {
      QuestionOn(topic).slot.forget(answers);
      std::erase_if(answers.gaps, [&](const AnswerGap& gap) { return gap.topic == topic; });
    }
  }

  bool done() const { return next_ >= questions_.topics.size(); }

  std::string NextUrl() {
    // Each form that a server cannot run leaves an error in its log.
    if (answers_.facts.version.starts_with("18.")) form_ = question().forms.size() - 1;
    return UrlOfQuery(answers_.url, QueryText(question().forms[form_], answers_, questions_));
  }

  void Take(const HttpReply& reply) {
    const std::optional<StampedRows> answer = ParseReply(reply, question().columns.size());
    if (!answer) return Fail(FailureOf(reply, options_));
    const bool first = question().topic == Topic::kFacts;
    if (!first && answer->stamp != ExpectedStamp(answers_)) return DistrustAll();
    if (!question().slot.store(answer->rows, answers_)) {
      return Fail({Failure::Kind::kUnusable, "the answer is not understood"});
    }
    if (first) {
      answers_.stamp = answer->stamp;
      answers_.state = ServerAnswers::State::kAnswered;
    }
    Complete();
    MoveOn();
  }

 private:
  const Question& question() const { return QuestionOn(questions_.topics[next_]); }

  void MoveOn() {
    ++next_;
    form_ = 0;
  }

  void Complete() {
    if (question().topic == Topic::kRestrictions && !answers_.sees_every_table()) {
      AddGap(AnswerGap::Kind::kDenied, Join(*answers_.restrictions, "; "));
    }
    if (question().topic == Topic::kParts && !questions_.tables.empty()) {
      const std::set wanted(questions_.tables.begin(), questions_.tables.end());
      std::erase_if(*answers_.parts, [&](const TableParts& parts) {
        return !wanted.contains({parts.database, parts.table});
      });
    }
  }

  void AddGap(AnswerGap::Kind kind, std::string reason) {
    answers_.gaps.push_back({question().topic, kind, std::move(reason)});
  }

  void GiveUp(const std::string& reason) {
    for (; !done(); MoveOn()) AddGap(AnswerGap::Kind::kFailed, reason);
  }

  void DistrustAll() {
    if (questions_.topics.front() != Topic::kFacts) return GiveUp(kSeveralServers);
    answers_ = {
        .url = answers_.url, .state = ServerAnswers::State::kUnusable, .problem = kSeveralServers};
    next_ = questions_.topics.size();
  }

  void Fail(const Failure& failure) {
    using enum Failure::Kind;
    if (failure.kind == kUnknownName && form_ + 1 < question().forms.size()) {
      ++form_;
      return;
    }
    const bool silent = failure.kind == kSilent || failure.kind == kTimedOut;
    if (question().topic == Topic::kFacts) {
      answers_.state = failure.kind == kUnusable ? ServerAnswers::State::kUnusable
                                                 : ServerAnswers::State::kRefused;
      if (silent) answers_.state = ServerAnswers::State::kSilent;
      answers_.problem = failure.reason;
      next_ = questions_.topics.size();
      return;
    }
    const std::string_view reads = question().reads;
    if (silent) {
      return GiveUp(fmt::format("it stopped answering at {}: {}", reads, failure.reason));
    }
    if (failure.kind == kUnknownName) {
      AddGap(AnswerGap::Kind::kTooOld,
             fmt::format("ClickHouse {} is too old for {}", answers_.facts.version, reads));
    } else if (failure.kind == kDenied) {
      AddGap(AnswerGap::Kind::kDenied,
             fmt::format("it denies {}; GRANT SELECT ON system.* TO {} ({})", reads,
                         answers_.facts.user.empty() ? "the user" : answers_.facts.user,
                         failure.reason));
    } else {
      AddGap(AnswerGap::Kind::kFailed, fmt::format("reading {} failed: {}", reads, failure.reason));
    }
    MoveOn();
  }

  const AskOptions& options_;
  const Questions& questions_;
  ServerAnswers& answers_;
  size_t next_ = 0;
  size_t form_ = 0;
};

}  // namespace

absl::Status InterviewAll(const AskOptions& options, absl::Span<ServerAnswers* const> servers,
                          const Questions& questions, const Control& control) {
  if (servers.empty() || questions.topics.empty()) return absl::OkStatus();
  ZKCH_ASSIGN_OR_RETURN(const std::unique_ptr<Http> http, Http::Open(options));
  std::vector<Interview> interviews;
  interviews.reserve(servers.size());
  for (ServerAnswers* answers : servers) interviews.emplace_back(options, questions, *answers);
  size_t started = 0;
  while (started < interviews.size() || http->running() > 0) {
    ZKCH_RETURN_IF_ERROR(control.Checkpoint("asking the servers", started - http->running()));
    for (; started < interviews.size() && http->running() < kServersAtOnce; ++started) {
      http->Start(started, interviews[started].NextUrl());
    }
    ZKCH_ASSIGN_OR_RETURN(const auto ended, http->Advance());
    for (const auto& [index, reply] : ended) interviews[index].Take(reply);
    // Only now, so that parsing does not use up the time of the next questions.
    for (const auto& [index, reply] : ended) {
      if (!interviews[index].done()) http->Start(index, interviews[index].NextUrl());
    }
  }
  return absl::OkStatus();
}

}  // namespace zkch::ask
