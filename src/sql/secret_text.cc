#include <string>

#include "base/text.h"
#include "sql/escapes.h"
#include "sql/secret_rules.h"

namespace zkch {
namespace {

constexpr std::string_view kTextSpaces = " \t\r\n";

bool EndsWithOneOf(std::string_view name, std::initializer_list<std::string_view> endings) {
  return std::any_of(endings.begin(), endings.end(),
                     [&](std::string_view ending) { return name.ends_with(ending); });
}

size_t FindOrEnd(std::string_view text, std::string_view any_of, size_t from) {
  return std::min(text.find_first_of(any_of, from), text.size());
}

// scheme://user:password@host. A password may hold an unencoded '/' or '@', so the last '@' counts.
void FindUrlPasswords(std::string_view text, TextExtent extent, SecretRanges& found) {
  size_t stop = 0;
  for (size_t mark = text.find("://"); mark != std::string_view::npos;
       mark = text.find("://", stop)) {
    const size_t start = mark + 3;
    stop = std::min(text.find("://", start), text.size());
    if (extent == TextExtent::kProse) stop = FindOrEnd(text.substr(0, stop), kTextSpaces, start);
    const std::string_view url = text.substr(0, stop);
    const size_t user_end = FindOrEnd(url, ":/", start);
    const bool has_colon = url.substr(user_end).starts_with(':');
    const size_t at = url.substr(start).rfind('@');
    if (has_colon && extent == TextExtent::kCutLiteral) {
      found.push_back({user_end + 1, text.size()});
    } else if (at == std::string_view::npos) {
      continue;
    } else if (has_colon && user_end < start + at) {
      found.push_back({user_end + 1, start + at});
    } else if (start + at < user_end && EndsWithOneOf(text.substr(0, mark), {"http", "https"})) {
      found.push_back({start, start + at});  // A token in place of the user.
    }
  }
}

// ODBC puts a value that holds ';' in braces, and doubles a closing brace inside.
size_t SkipBracedValue(std::string_view text, size_t from) {
  if (!text.substr(from).starts_with('{')) return from;
  size_t close = FindOrEnd(text, "}", from);
  while (text.substr(close).starts_with("}}")) close = FindOrEnd(text, "}", close + 2);
  return close;
}

// ?name=value&... in a URL, and Name=value;... in a connection string.
void FindSecretParameters(std::string_view text, TextExtent extent, SecretRanges& found) {
  for (size_t equals = text.find('='); equals != std::string_view::npos;
       equals = text.find('=', equals + 1)) {
    size_t name_end = equals;
    while (extent != TextExtent::kProse && name_end > 0 && text[name_end - 1] == ' ') --name_end;
    size_t name = name_end;
    while (name > 0 && (IsSqlWordChar(text[name - 1]) || text[name - 1] == '-')) --name;
    const NameSecrecy secrecy = SecrecyOfName(text.substr(name, name_end - name));
    if (secrecy == NameSecrecy::kNone) continue;

    const bool in_url = name > 0 && (text[name - 1] == '?' || text[name - 1] == '&');
    std::string stops = in_url ? "&" : ";";
    if (extent == TextExtent::kProse) stops += kTextSpaces;
    const size_t end = FindOrEnd(text, stops, SkipBracedValue(text, equals + 1));
    const std::string_view value = text.substr(equals + 1, end - equals - 1);
    const bool is_switch = secrecy == NameSecrecy::kIfText && extent == TextExtent::kProse &&
                           ParseInt(value.substr(0, value.find_first_of(",)")));
    if (!is_switch) found.push_back({equals + 1, end});
    equals = std::max(equals, end - 1);
  }
}

}  // namespace

NameSecrecy SecrecyOfName(std::string_view name) {
  std::string lower = Lower(name);
  std::replace(lower.begin(), lower.end(), '-', '_');
  if (EndsWithOneOf(lower, {"password", "passwd", "passphrase", "pwd", "secret", "access_key",
                            "account_key", "secret_key", "_pass"}) ||
      lower == "pass") {
    return NameSecrecy::kAlways;
  }
  if (EndsWithOneOf(lower, {"primary_key", "sorting_key", "partition_key", "sampling_key",
                            "sharding_key", "routing_key", "custom_key", "quota_key"})) {
    return NameSecrecy::kNone;
  }
  const bool secret =
      lower == "sig" ||
      EndsWithOneOf(lower,
                    {"key", "key_hex", "key_pem", "token", "signature", "credential", "credentials",
                     "credential_file", "authorization", "auth_header", "_access_key_id",
                     "external_id", "password_hash", "_sha256_hex", "_sha1_hex"});
  return secret ? NameSecrecy::kIfText : NameSecrecy::kNone;
}

void FindSecretsInText(std::string_view text, SecretRange where, TextExtent extent,
                       SecretRanges& found) {
  const std::string_view part = text.substr(where.begin, where.end - where.begin);
  SecretRanges local;
  FindUrlPasswords(part, extent, local);
  FindSecretParameters(part, extent, local);
  for (const SecretRange& range : local) {
    found.push_back({where.begin + range.begin, where.begin + range.end});
  }
}

}  // namespace zkch
