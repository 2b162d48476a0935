#include "ask/reply.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/json.h"
#include "base/status.h"
#include "base/text.h"
#include "zkch/sql/secrets.h"

namespace zkch::ask {
namespace {

// ClickHouse's error codes.
constexpr int kUnknownNameCodes[] = {/*function*/ 46, /*column*/ 47, /*table*/ 60};
constexpr int kLoginCodes[] = {192, 193, 194, 195, 516};
constexpr int kAccessCodes[] = {291, 497};

// A server or a proxy may repeat what it was sent.
std::string QuotableLine(std::string text, const AskOptions& options) {
  if (!options.password.empty()) {
    const std::string user = options.user.empty() ? "default" : options.user;
    text =
        absl::StrReplaceAll(text, {{absl::Base64Escape(user + ":" + options.password), "[HIDDEN]"},
                                   {options.password, "[HIDDEN]"}});
  }
  static const RE2 trailer(R"((?s)(\n|, e\.what\(\)| \(version |, Stack trace).*)", RE2::Latin1);
  static const RE2 prefix(R"((, e\.displayText\(\) =|\.) DB::Exception)");
  RE2::Replace(&text, trailer, "");
  RE2::Replace(&text, prefix, "");
  text = MaskSecrets(text);
  return text.size() > 300 ? text.substr(0, 300) + "..." : std::string(Trim(text));
}

}  // namespace

std::optional<StampedRows> ParseReply(const HttpReply& reply, size_t width) {
  if (!reply.status.ok() || reply.code != 200) return std::nullopt;
  // ClickHouse writes the bytes of a string as they are.
  json::parse_options options;
  options.allow_invalid_utf8 = true;
  json::monotonic_resource memory;
  boost::system::error_code error;
  const json::value parsed = json::parse(reply.body, error, &memory, options);
  if (error || !parsed.is_object()) return std::nullopt;
  const json::value* stamp = parsed.get_object().if_contains("stamp");
  const json::value* rows = parsed.get_object().if_contains("rows");
  if (stamp == nullptr || !stamp->is_string() || rows == nullptr || !rows->is_array()) {
    return std::nullopt;
  }
  StampedRows result{std::string(stamp->get_string())};
  for (const json::value& row : rows->get_array()) {
    if (!row.is_array() || row.get_array().size() != width) return std::nullopt;
    std::vector<std::string>& cells = result.rows.emplace_back();
    for (const json::value& cell : row.get_array()) {
      if (!cell.is_string()) return std::nullopt;
      cells.emplace_back(cell.get_string());
    }
  }
  return result;
}

Failure FailureOf(const HttpReply& reply, const AskOptions& options) {
  using enum Failure::Kind;
  if (absl::IsDeadlineExceeded(reply.status)) return {kTimedOut, Message(reply.status)};
  if (absl::IsUnavailable(reply.status)) return {kSilent, Message(reply.status)};

  // An error that comes after the status line follows the data. Line breaks in data are escaped.
  static const RE2 exception(R"((?m)(?:^|"exception": ?")(Code: (\d+)[.,].*))", RE2::Latin1);
  std::string text;
  int code = 0;
  if (RE2::PartialMatch(reply.body, exception, &text, &code)) {
    text = QuotableLine(std::move(text), options);
    if (std::ranges::count(kUnknownNameCodes, code) > 0) return {kUnknownName, text};
    if (std::ranges::count(kAccessCodes, code) > 0) return {kDenied, text};
    if (std::ranges::count(kLoginCodes, code) == 0) return {kServerError, text};
    return {
        kDenied,
        fmt::format(
            "it rejects the user or the password ({}); {}", text,
            FlagOr(
                "set CLICKHOUSE_USER and CLICKHOUSE_PASSWORD, or give --clickhouse-identity-file",
                "check the options \"clickhouse_user\" and \"clickhouse_password\""))};
  }
  if (!reply.status.ok()) return {kUnusable, Message(reply.status)};
  if (reply.code / 100 == 3) {
    return {kUnusable, fmt::format("it answers with a redirect (HTTP {}), which is never followed; "
                                   "give the server's own URL",
                                   reply.code)};
  }
  if (reply.code != 200) {
    return {kUnusable, fmt::format("HTTP {}: {}", reply.code,
                                   QuotableLine(reply.body.substr(0, 8192), options))};
  }
  return {kUnusable, reply.body.empty() || reply.body.starts_with('{')
                         ? "the answer was cut short, or is damaged"
                         : "what answers is not ClickHouse's HTTP interface"};
}

}  // namespace zkch::ask
