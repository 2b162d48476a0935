// Makes sense of what came back.
#pragma once

#include "ask/http.h"
#include "ask/questions.h"

namespace zkch::ask {

struct Failure {
  enum class Kind : uint8_t {
    kSilent,
    kTimedOut,
    kUnknownName,  // The release lacks a table, a column or a function.
    kDenied,
    kServerError,  // Any other error of ClickHouse's.
    kUnusable,     // Cut, too large, or not from ClickHouse.
  };

  Kind kind = Kind::kUnusable;
  std::string reason;  // One line, without secrets.
};

struct StampedRows {
  std::string stamp;
  AnswerRows rows;
};

// Nothing unless the reply is one whole answer with rows of this width.
std::optional<StampedRows> ParseReply(const HttpReply& reply, size_t width);

// Why a reply is no answer.
Failure FailureOf(const HttpReply& reply, const AskOptions& options);

}  // namespace zkch::ask
