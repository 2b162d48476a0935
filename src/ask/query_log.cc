#include "ask/query_log.h"

#include <absl/time/clock.h>

#include <memory>

#include "ask/reply.h"
#include "ask/url.h"
#include "base/status.h"
#include "base/text.h"

namespace zkch::ask {
namespace {

// The server sorts the whole log before it sends the first row.
constexpr int kTimeoutsOfSilence = 30;

// The last row is a marker that bears the server's stamp.
std::string QueryLogText(const ServerAnswers& answers, int64_t days) {
  const bool lists_tables = ParseInt(Split(answers.facts.version, '.').front()).value_or(0) >= 21;
  return fmt::format(
      "SELECT kind AS type, start AS query_start_time, id AS query_id, first_id AS "
      "initial_query_id, initial AS is_initial_query, who AS user, first_who AS initial_user, db "
      "AS "
      "current_database, names AS tables, text AS query FROM ("
      "SELECT toString(toUInt8(type)) AS kind, toUnixTimestamp(query_start_time) AS start, "
      "query_id "
      "AS id, initial_query_id AS first_id, is_initial_query AS initial, user AS who, initial_user "
      "AS first_who, {} AS db, {} AS names, query AS text FROM system.query_log WHERE event_date "
      ">= "
      "today() - {} AND toUInt8(type) != 1 AND http_user_agent NOT LIKE 'zkch/%' "
      "UNION ALL SELECT 'end', toUInt32(0), '', '', toUInt8(0), '', '', '', '', {}) "
      "ORDER BY kind = 'end', start, initial DESC FORMAT JSONEachRow",
      lists_tables ? "current_database" : "''", lists_tables ? "toString(tables)" : "''", days,
      StampExpression(answers));
}

class QueryLogStream {
 public:
  QueryLogStream(const AskOptions& options, const ServerAnswers& answers, int64_t days,
                 const Control& control)
      : options_(options), answers_(answers), days_(days), control_(control) {}

  absl::StatusOr<size_t> Read(char* buffer, size_t size) {
    while (taken_ == rows_.size() && !whole_) {
      rows_.clear();
      taken_ = 0;
      ZKCH_RETURN_IF_ERROR(Receive());
      ZKCH_RETURN_IF_ERROR(TakeWholeRows());
    }
    const size_t count = rows_.copy(buffer, size, taken_);
    taken_ += count;
    return count;
  }

 private:
  absl::Status Failed(std::string_view reason) const {
    return Error(absl::StatusCode::kUnavailable, "cannot read system.query_log of {} at {}: {}",
                 ToString(answers_.server), answers_.url, reason);
  }

  // Waits until more has come, or the reply has ended.
  absl::Status Receive() {
    if (!http_) {
      ZKCH_ASSIGN_OR_RETURN(http_, Http::Open(options_));
      http_->Start(0, UrlOfQuery(answers_.url, QueryLogText(answers_, days_)), /*streaming=*/true);
    }
    const absl::Duration limit = kTimeoutsOfSilence * TimeLimit(options_);
    for (const absl::Time start = absl::Now(); absl::Now() - start < limit;) {
      ZKCH_RETURN_IF_ERROR(control_.Check());
      ZKCH_ASSIGN_OR_RETURN(auto ended, http_->Advance());
      if (!ended.empty()) ended_ = std::move(ended.front().second);
      const std::string more = ended_ ? ended_->body : http_->TakeBody(0);
      rest_ += more;
      if (ended_ || !more.empty()) return absl::OkStatus();
    }
    return Failed(fmt::format("it sent nothing for {}", absl::FormatDuration(limit)));
  }

  // Whatever is not a row, such as an error, stays in `rest_` with all that follows it.
  absl::Status TakeWholeRows() {
    std::string_view rest = rest_;
    for (size_t end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
      const std::string_view line = rest.substr(0, end + 1);
      if (!line.starts_with(R"({"type":")") || !line.ends_with("\"}\n")) break;
      if (line.starts_with(R"({"type":"end")")) {
        if (!line.ends_with(":\"" + ExpectedStamp(answers_) + "\"}\n")) {
          return Failed("another server answered, as behind a load balancer");
        }
        whole_ = true;
        http_.reset();
        return absl::OkStatus();
      }
      rows_ += line;
      rest.remove_prefix(line.size());
    }
    rest_.erase(0, rest_.size() - rest.size());
    if (rest_.size() > options_.max_answer_bytes) return Failed("a row is over the size limit");
    if (!ended_) return absl::OkStatus();
    ended_->body = rest_;
    return Failed(FailureOf(*ended_, options_).reason);
  }

  const AskOptions& options_;
  const ServerAnswers& answers_;
  const int64_t days_;
  const Control& control_;
  std::unique_ptr<Http> http_;
  std::optional<HttpReply> ended_;
  std::string rest_;
  std::string rows_;
  size_t taken_ = 0;  // Of `rows_`.
  bool whole_ = false;
};

}  // namespace

LineReader::Source QueryLogOf(const AskOptions& options, const ServerAnswers& answers, int64_t days,
                              const Control& control) {
  return std::bind_front(&QueryLogStream::Read,
                         std::make_shared<QueryLogStream>(options, answers, days, control));
}

}  // namespace zkch::ask
