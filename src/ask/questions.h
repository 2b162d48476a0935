// The table of questions. Each is one SELECT, whose rows are lists of strings.
#pragma once

#include <functional>

#include "zkch/ask/ask.h"

namespace zkch::ask {

using AnswerRows = std::vector<std::vector<std::string>>;

struct Form {
  std::vector<std::string> cells;  // An expression for each column.
  std::string from;                // All that follows FROM. {tables} is a condition on its rows.
};

// How a question's rows go into ServerAnswers, and come out again to be saved.
struct AnswerSlot {
  // Masks secrets. False, with nothing changed, if a cell is not what its column holds.
  std::function<bool(const AnswerRows&, ServerAnswers&)> store;
  std::function<std::optional<AnswerRows>(const ServerAnswers&)> fetch;
  std::function<void(ServerAnswers&)> forget;
};

struct Question {
  Topic topic;
  std::string_view name;   // In saved answers.
  std::string_view reads;  // For messages.
  std::vector<std::string_view> columns;
  AnswerSlot slot;
  // The newest first. The next is tried if the server lacks a name in one.
  std::vector<Form> forms;
};

// In the order of Topic.
const std::vector<Question>& AllQuestions();
inline const Question& QuestionOn(Topic topic) {
  return AllQuestions().at(static_cast<size_t>(topic));
}

// An expression that tells servers apart, and what it gives on the server that gave `answers`.
std::string StampExpression(const ServerAnswers& answers);
inline std::string ExpectedStamp(const ServerAnswers& answers) {
  return answers.stamp + answers.facts.uuid;
}

// Its result is one line of JSON, {"stamp": ..., "rows": [...]}, so that even an empty list says
// who gave it, and a reply that is cut anywhere does not parse.
std::string QueryText(const Form& form, const ServerAnswers& answers, const Questions& questions);

}  // namespace zkch::ask
