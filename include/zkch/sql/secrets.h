// Hides passwords and keys in ClickHouse SQL before it is shown. Thread-safe.
//
//   MaskSecrets("CREATE USER u IDENTIFIED BY 'pw'")  // CREATE USER u IDENTIFIED BY '[HIDDEN]'
//
// Hidden are:
// - what follows IDENTIFIED ... BY, and every value of a named collection;
// - the credential arguments of engines, table functions, dictionary sources, disks and backup
//   targets, the values of HTTP headers, and the arguments of encryption functions;
// - values given to names such as password, secret, token or key, in settings or anywhere else;
// - passwords and signatures inside URLs and connection strings.
//
// In doubt more is hidden: `WHERE api_key = 'a'` loses its value, and a call that takes credentials
// loses all its arguments if the text ends inside it. A secret with nothing to mark it, such as one
// in a column's DEFAULT, is not found.
#pragma once

#include <string>
#include <string_view>

namespace zkch {

// Replaces each secret with [HIDDEN] and keeps every other byte. The SQL may be cut short, stand in
// the middle of other text such as an error message, or still be backslash-escaped.
std::string MaskSecrets(std::string_view sql);

// MaskSecrets(text), and also hides the secrets of `query` wherever `text` repeats them. For a
// server's error message about that query, which may quote a password on its own.
std::string MaskSecretsOf(std::string_view query, std::string_view text);

}  // namespace zkch
