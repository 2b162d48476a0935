// The contract shared by the parsers of node values, which are all pure and thread-safe.
//
// ParseT(text) fails with InvalidArgument when the text is damaged or cut short. The message names
// the cause and never quotes the text, which may hold a secret. When it succeeds, ToString gives
// the same bytes back.
//
// What a later ClickHouse may add is not an error. An unknown field or type is kept in the member
// `not_understood`, and so is the whole text of a newer format version. The other members then hold
// what could be read, and may not be the whole story.
#pragma once

#include <string>

namespace zkch {

// Servers read more forms than they write: other escapes, fields in another order. This remembers
// such a form, so that ToString can repeat it for as long as the value is not edited. Both members
// are empty for a text in the usual form.
struct Spelling {
  std::string original;
  std::string usual;

  bool operator==(const Spelling&) const = default;
};

}  // namespace zkch
