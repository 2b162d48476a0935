// ClickHouse's two ways of escaping text in node names and values.
#pragma once

#include <string>
#include <string_view>

namespace zkch {

// For names: "ch-1.lan" is stored as "ch%2D1%2Elan". A % without two hex digits stays as it is.
std::string EscapeFileName(std::string_view text);
std::string UnescapeFileName(std::string_view text);

// For values: a backslash before `quote` and before a backslash, and \0 \b \t \n \f \r.
// Unescaping also takes the forms that only readers know, such as \xHH.
std::string EscapeValue(std::string_view text, char quote = '\'');
std::string UnescapeValue(std::string_view text);

}  // namespace zkch
