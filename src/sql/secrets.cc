// The text need not be SQL from its first byte: an apostrophe in an error message would turn every
// quote after it inside out. So each word that can announce a secret starts a fresh reading,
// whatever surrounds it. Where that reading meets a backslash outside quotes, the text is escaped,
// and the word is read again in a copy with one level of escaping removed.
#include "zkch/sql/secrets.h"

#include <numeric>
#include <set>

#include "base/text.h"
#include "sql/escapes.h"
#include "sql/outline.h"

namespace zkch {
namespace {

constexpr int kMaxEscapeLevels = 4;
// Readings overlap, so a text made of announcing words could take quadratic time.
constexpr size_t kMaxReadingsPerByte = 64;

// A decoded copy of the text, and where each of its bytes (and its end) came from.
struct DecodedText {
  std::string text;
  std::vector<size_t> origin;
};

// Removes one level of backslash escapes, or else of doubled quotes.
DecodedText DecodeOnce(const DecodedText& from, bool backslashes) {
  const std::string_view text = from.text;
  DecodedText to;
  for (size_t i = 0; i < text.size();) {
    const size_t origin = from.origin[i];
    if (backslashes && text[i] == '\\') {
      i += DecodeSqlEscape(text.substr(i), to.text);
    } else {
      to.text += text[i];
      i += !backslashes && text.substr(i).starts_with("''") ? 2 : 1;
    }
    to.origin.resize(to.text.size(), origin);
  }
  to.origin.push_back(from.origin.back());
  return to;
}

// URLs and connection strings: exactly in literals, and roughly between any two quotes.
void FindEmbeddedSecrets(std::string_view text, SecretRanges& found) {
  Lexer lexer(text);
  for (Token token; (token = lexer.Next()).kind != TokenKind::kEnd && token.text != "\\";) {
    if (!IsQuotedToken(token)) continue;
    const bool apostrophe = token.offset > 0 && IsSqlWordChar(text[token.offset - 1]);
    if (apostrophe) {
      lexer = Lexer(text, token.offset + 1);
      continue;
    }
    const bool cut = token.kind == TokenKind::kError;
    FindSecretsInText(text, ContentRange(token),
                      cut ? TextExtent::kCutLiteral : TextExtent::kLiteral, found);
  }
  for (size_t begin = 0; begin < text.size();) {
    const size_t quote = std::min(text.find('\'', begin), text.size());
    size_t end = quote;
    while (end > begin && text[end - 1] == '\\') --end;
    FindSecretsInText(text, {begin, end}, TextExtent::kProse, found);
    begin = quote + 1;
  }
}

class SecretFinder {
 public:
  SecretRanges Find(std::string_view text) && {
    DecodedText level{std::string(text), std::vector<size_t>(text.size() + 1)};
    std::iota(level.origin.begin(), level.origin.end(), 0);
    for (int depth = 0;; ++depth) {
      DecodedText next = DecodeOnce(level, /*backslashes=*/true);
      const bool last = depth == kMaxEscapeLevels || next.text.size() == level.text.size();
      Scan(level, last);
      if (last) return std::move(found_);
      level = std::move(next);
    }
  }

 private:
  void Scan(const DecodedText& level, bool last) {
    SecretRanges ranges;
    FindEmbeddedSecrets(level.text, ranges);
    ScanWords(level, last, settled_, ranges);
    Keep(level, ranges);
    ScanLiteralsWithDoubledQuotes(level);
  }

  // SQL inside a literal may double its quotes instead of escaping them.
  void ScanLiteralsWithDoubledQuotes(const DecodedText& level) {
    for (const Token& token : Tokenize(level.text)) {
      const std::string_view content = QuotedContent(token);
      if (!token.text.starts_with('\'') || content.find("''") == std::string_view::npos) continue;
      const size_t* origin = &level.origin[ContentRange(token).begin];
      const DecodedText inner =
          DecodeOnce({std::string(content), {origin, origin + content.size() + 1}},
                     /*backslashes=*/false);
      SecretRanges ranges;
      std::set<size_t> settled;
      ScanWords(inner, /*last=*/false, settled, ranges);
      Keep(inner, ranges);
    }
  }

  // `settled` holds the origins of words that an earlier level has read in plain quotes.
  static void ScanWords(const DecodedText& level, bool last, std::set<size_t>& settled,
                        SecretRanges& ranges) {
    const std::string_view text = level.text;
    size_t bytes_read = 0;
    const Outline outline = OutlineOf(text);
    bool saw_table = false;
    bool saw_database = false;
    for (size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
      end = begin;
      while (end < text.size() && IsSqlWordChar(text[end])) ++end;
      if (end == begin || settled.contains(level.origin[begin])) continue;
      const Token word{TokenKind::kWord, text.substr(begin, end - begin), begin};
      saw_table |= word.Is("table");
      saw_database |= word.Is("database");
      // The summary knows whose engine this is. In other text, the words so far must do.
      const bool in_table = begin == outline.engine_offset ? outline.statement.object != "DATABASE"
                                                           : saw_table && !saw_database;
      const ClauseReading reading = FindSecretsAfter(text, word, in_table, ranges);
      if (reading.saw_string && !reading.needs_unescape) settled.insert(level.origin[begin]);
      bytes_read += reading.end - end;
      if ((reading.needs_unescape && last) || bytes_read > kMaxReadingsPerByte * text.size()) {
        ranges.push_back({end, text.size()});
        return;
      }
    }
  }

  void Keep(const DecodedText& level, const SecretRanges& ranges) {
    for (const SecretRange& range : ranges) {
      if (range.begin >= range.end) continue;
      found_.push_back({level.origin[range.begin], level.origin[range.end]});
    }
  }

  std::set<size_t> settled_;
  SecretRanges found_;
};

SecretRanges MergeRanges(SecretRanges ranges) {
  std::sort(ranges.begin(), ranges.end(),
            [](const SecretRange& a, const SecretRange& b) { return a.begin < b.begin; });
  SecretRanges merged;
  for (const SecretRange& range : ranges) {
    if (merged.empty() || range.begin > merged.back().end) merged.push_back(range);
    merged.back().end = std::max(merged.back().end, range.end);
  }
  return merged;
}

// Each secret of the query as written, as its value, and escaped as a message might have it.
std::set<std::string> SecretSpellings(std::string_view query) {
  std::set<std::string> spellings;
  const auto add = [&](std::string spelling) {
    for (int depth = 0; depth < 3; ++depth) {
      const std::string quoted = SqlString(spelling);
      spellings.insert(std::move(spelling));
      spelling = quoted.substr(1, quoted.size() - 2);
    }
  };
  for (const SecretRange& range : MergeRanges(FindSecrets(query))) {
    const std::string written(query.substr(range.begin, range.end - range.begin));
    add(written);
    const std::string literal = "'" + written + "'";
    add(Unquote(Lexer(literal).Next()));
    for (const Token& token : Tokenize(written)) {
      if (token.kind == TokenKind::kString) add(Unquote(token));
    }
  }
  spellings.erase("");
  return spellings;
}

void FindRepeats(std::string_view text, std::string_view secret, SecretRanges& found) {
  constexpr size_t kDistinctive = 4;
  const std::string_view head = secret.substr(0, kDistinctive);
  for (size_t begin = text.find(head), end = 0; begin != std::string_view::npos;
       begin = text.find(head, end)) {
    const std::string_view rest = text.substr(begin);
    const auto same = static_cast<size_t>(
        std::mismatch(secret.begin(), secret.end(), rest.begin(), rest.end()).first -
        secret.begin());
    const char before = begin > 0 ? text[begin - 1] : ' ';
    const char after = same < rest.size() ? rest[same] : ' ';
    // Messages cut long quotations short. A very short secret counts only as a word of its own.
    const bool repeated = same < secret.size() ? before == '\'' || same == rest.size()
                                               : same >= kDistinctive || (!IsSqlWordChar(before) &&
                                                                          !IsSqlWordChar(after));
    if (repeated) found.push_back({begin, begin + same});
    end = begin + 1;
  }
}

}  // namespace

SecretRanges FindSecrets(std::string_view text) { return SecretFinder().Find(text); }

std::string ReplaceRanges(std::string_view text, SecretRanges ranges) {
  std::string masked;
  size_t done = 0;
  for (const SecretRange& range : MergeRanges(std::move(ranges))) {
    masked.append(text.substr(done, range.begin - done)).append("[HIDDEN]");
    done = range.end;
  }
  return masked.append(text.substr(done));
}

std::string MaskSecrets(std::string_view sql) { return ReplaceRanges(sql, FindSecrets(sql)); }

std::string MaskSecretsOf(std::string_view query, std::string_view text) {
  SecretRanges ranges = FindSecrets(text);
  for (const std::string& secret : SecretSpellings(query)) FindRepeats(text, secret, ranges);
  return ReplaceRanges(text, std::move(ranges));
}

}  // namespace zkch
