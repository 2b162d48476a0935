// One query to the HTTP port of any version of ClickHouse.
#pragma once

#include <absl/status/statusor.h>
#include <fmt/format.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "support/socket.h"

namespace zkch::test {

// The result, or Unknown with the server's text. Nothing if the server does not answer.
inline std::optional<absl::StatusOr<std::string>> PostQuery(
    const std::string& host, int port, std::string_view sql,
    const std::map<std::string, std::string>& settings) {
  // Without this the status line is sent with the first row, before a later failure.
  std::string target = "/?wait_end_of_query=1";
  for (const auto& [name, value] : settings) {
    target += "&" + name + "=";
    for (const char c : value) target += fmt::format("%{:02X}", static_cast<uint8_t>(c));
  }
  // HTTP/1.0, so that the reply is not chunked and ends with the connection.
  const std::string reply = Exchange(
      port,
      fmt::format("POST {} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{}", target, sql.size(), sql), 300,
      host);
  constexpr std::string_view kHeaderEnd = "\r\n\r\n";
  const size_t header_size = reply.find(kHeaderEnd);
  if (header_size == std::string::npos) return std::nullopt;
  std::string body = reply.substr(header_size + kHeaderEnd.size());
  if (!reply.starts_with("HTTP/1.0 200")) return absl::UnknownError(body);
  return body;
}

}  // namespace zkch::test
