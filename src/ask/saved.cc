#include "zkch/ask/saved.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "ask/questions.h"
#include "ask/url.h"
#include "base/file.h"
#include "base/json.h"
#include "base/status.h"
#include "base/text.h"
#include "zkch/config/inventory.h"

namespace zkch {
namespace ask {
namespace {

constexpr std::string_view kAnswersKey = "zkch_answers";
constexpr int kAnswersVersion = 1;
constexpr size_t kMaxAnswersFileBytes = size_t{512} << 20;
constexpr std::array<std::string_view, 3> kGapKindNames{"too-old", "denied", "failed"};

json::object EncodeAnswers(const ServerAnswers& answers) {
  json::object lists;
  json::object gaps;
  for (const Question& question : AllQuestions()) {
    if (const AnswerGap* gap = answers.FindGap(question.topic)) {
      gaps[question.name] = {{"kind", kGapKindNames.at(static_cast<size_t>(gap->kind))},
                             {"reason", gap->reason}};
    }
    const std::optional<AnswerRows> rows = question.slot.fetch(answers);
    if (!rows) continue;
    json::array& list = lists[question.name].emplace_array();
    for (const std::vector<std::string>& cells : *rows) {
      json::object row;
      for (size_t i = 0; i < cells.size(); ++i) row[question.columns[i]] = cells[i];
      list.emplace_back(std::move(row));
    }
  }
  return {{kAnswersKey, kAnswersVersion},
          {"server", ToString(answers.server)},
          {"url", answers.url},
          {"gaps", std::move(gaps)},
          {"answers", std::move(lists)}};
}

absl::Status DecodeList(const Question& question, JsonFields& lists, ServerAnswers& answers) {
  AnswerRows rows;
  for (const json::object* object : lists.Objects(question.name)) {
    JsonFields row(*object);
    rows.emplace_back();
    for (const std::string_view column : question.columns)
      rows.back().push_back(row.String(column));
    ZKCH_RETURN_IF_ERROR(row.status());
  }
  ZKCH_RETURN_IF_ERROR(lists.status());
  return question.slot.store(rows, answers) ? absl::OkStatus()
                                            : BadInput("`{}` is not understood", question.name);
}

absl::StatusOr<ServerAnswers> DecodeAnswers(std::string_view text) {
  ZKCH_ASSIGN_OR_RETURN(const json::object object, ParseJsonObject(text));
  JsonFields fields(object);
  if (!fields.Has(kAnswersKey)) return BadInput("it was not saved by `zkch inventory`");
  if (fields.Int(kAnswersKey) != kAnswersVersion) {
    return BadInput("this zkch reads only version {} of saved answers", kAnswersVersion);
  }
  ServerAnswers answers{.url = fields.String("url"), .state = ServerAnswers::State::kAnswered};
  const std::string server = fields.String("server");
  JsonFields lists(fields.Object("answers"));
  JsonFields gaps(fields.Object("gaps"));
  ZKCH_RETURN_IF_ERROR(fields.status());
  ZKCH_ASSIGN_OR_RETURN(answers.server, ParseServerName(server));
  for (const Question& question : AllQuestions()) {
    if (lists.Has(question.name) || question.topic == Topic::kFacts) {
      ZKCH_RETURN_IF_ERROR(DecodeList(question, lists, answers));
    }
    if (!gaps.Has(question.name)) continue;
    JsonFields gap(gaps.Object(question.name));
    const auto* kind = std::ranges::find(kGapKindNames, gap.String("kind"));
    if (kind == kGapKindNames.end()) return BadInput("the kind of a gap is not known");
    answers.gaps.push_back({question.topic,
                            static_cast<AnswerGap::Kind>(kind - kGapKindNames.begin()),
                            gap.String("reason")});
    ZKCH_RETURN_IF_ERROR(gap.status());
  }
  return answers;
}

// An inventory may come through a pipe, which must not be read twice.
bool IsAnswersFile(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  absl::StatusOr<File> file = File::OpenToRead(path);
  std::string start(64, '\0');
  return file.ok() && file->Read(start.data(), start.size()).ok() &&
         start.find(kAnswersKey) != std::string::npos;
}

absl::StatusOr<std::vector<std::string>> AnswerFilesAt(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::is_directory(path, error)) return std::vector{path};
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(path, error)) {
    const bool hidden = entry.path().filename().string().starts_with('.');
    if (entry.path().extension() == ".json" && !hidden) files.push_back(entry.path());
  }
  if (error) return BadInput("cannot list {}: {}", path, error.message());
  if (files.empty()) {
    return BadInput(
        "{} holds no answers saved by `zkch inventory`; for a server's data directory, give "
        "HOST[:TCP_PORT]=PATH",
        path);
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace
}  // namespace ask

absl::StatusOr<std::vector<std::string>> SaveAnswers(const std::vector<ServerAnswers>& answers,
                                                     const std::string& directory) try {
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  const bool empty = !error && std::filesystem::is_empty(directory, error);
  if (error) return BadInput("cannot use the directory {}: {}", directory, error.message());
  if (!empty) return BadInput("{} is not empty; give a new directory", directory);
  std::vector<std::string> paths;
  for (const ServerAnswers& one : answers) {
    if (!one.answered()) continue;
    const std::string name = ask::IsPlainHost(one.server.host)
                                 ? ToString(one.server)
                                 : fmt::format("server-{}", paths.size() + 1);
    paths.push_back(std::filesystem::path(directory) / (name + ".json"));
    ZKCH_RETURN_IF_ERROR(ReplaceFile(paths.back(), 0600, [&](File& file) {
      return file.Write(PrettyJson(ask::EncodeAnswers(one)));
    }));
  }
  return paths;
} catch (...) {
  return CaughtException();
}

absl::StatusOr<std::vector<ServerAnswers>> LoadAnswers(const std::string& path) try {
  ZKCH_ASSIGN_OR_RETURN(const std::vector<std::string> files, ask::AnswerFilesAt(path));
  std::vector<ServerAnswers> all;
  for (const std::string& file : files) {
    ZKCH_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(file, ask::kMaxAnswersFileBytes));
    absl::StatusOr<ServerAnswers> answers = ask::DecodeAnswers(text);
    if (!answers.ok()) return Annotate(answers.status(), file);
    answers->file = file;
    all.push_back(*std::move(answers));
  }
  return all;
} catch (...) {
  return CaughtException();
}

absl::Status AddInventory(std::string_view text, Evidence& evidence) try {
  std::error_code ignored;
  const size_t equals = text.find('=');
  const std::string after(text.substr(equals + 1));
  const bool named = equals != std::string_view::npos && ask::IsAnswersFile(after);
  if (!named && !std::filesystem::is_directory(text, ignored) &&
      !ask::IsAnswersFile(std::string(text))) {
    ZKCH_ASSIGN_OR_RETURN(ServerInventory loaded, LoadServerInventory(text));
    evidence.inventories.push_back(std::move(loaded));
    return absl::OkStatus();
  }
  ZKCH_ASSIGN_OR_RETURN(std::vector<ServerAnswers> answers,
                        LoadAnswers(named ? after : std::string(text)));
  if (named) {
    ZKCH_ASSIGN_OR_RETURN(const ServerName name, ParseServerName(text.substr(0, equals)));
    if (FindAnswers(answers, name) == nullptr) {
      return BadInput("{} holds the answers of {}, not of {}", after,
                      ToString(answers.front().server), ToString(name));
    }
  }
  AddAnswers(std::move(answers), evidence);
  return absl::OkStatus();
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
