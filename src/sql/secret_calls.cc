// Where engines and functions take their credentials. Named arguments such as `password = 'x'` are
// left to the rule for names, unless every value of the call is suspect.
#include <optional>
#include <string>

#include "base/text.h"
#include "sql/secret_rules.h"

namespace zkch {
namespace {

using TokenSpan = absl::Span<const Token>;

enum class Signature {
  kDatabaseServer,  // (address, database, [table,] user, password, ...)
  kExternal,        // (engine, address, database, table, user, password)
  kRedis,           // (address, index, password) or (address, key, structure, index, password)
  kThird,           // (address, path or user, secret)
  kFourth,          // (address, dataset, user, password)
  kS3,              // (url, [key id, secret, [session token,]] format, ...)
  kAzure,           // (url, container, path, [account, key,] format, ...)
  kRemote,          // (addresses, database.table or database, table, user, password, ...)
  kBridge,          // (connection string, ...)
  kCipher,          // (mode, text, key, ...)
  kNamedValues,     // (name = value, ...)
  kSource,          // (KIND(name value ...))
};

constexpr std::string_view kClusterSuffix = "cluster";

std::optional<Signature> SignatureOf(std::string_view function) {
  const std::string lower = Lower(function);
  std::string_view name = lower;
  if (name.ends_with(kClusterSuffix)) name.remove_suffix(kClusterSuffix.size());
  if (IsOneOf(name, {"mysql", "postgresql", "mongodb", "materializedmysql", "materializemysql",
                     "materializedpostgresql"})) {
    return Signature::kDatabaseServer;
  }
  if (name == "externaldistributed") return Signature::kExternal;
  if (name == "redis") return Signature::kRedis;
  if (IsOneOf(name, {"ytsaurus", "datalakecatalog"})) return Signature::kThird;
  if (name == "arrowflight") return Signature::kFourth;
  if (IsOneOf(name, {"s3", "s3queue", "gcs", "cosn", "oss"})) return Signature::kS3;
  if (IsOneOf(name, {"azureblobstorage", "azurequeue"})) return Signature::kAzure;
  for (const std::string_view lake : {"iceberg", "deltalake", "hudi", "paimon"}) {
    if (!name.starts_with(lake)) continue;
    if (IsOneOf(name.substr(lake.size()), {"", "s3"})) return Signature::kS3;
    if (name.substr(lake.size()) == "azure") return Signature::kAzure;
  }
  if (IsOneOf(name, {"remote", "remotesecure"})) return Signature::kRemote;
  if (IsOneOf(name, {"jdbc", "odbc"})) return Signature::kBridge;
  if (IsOneOf(name, {"encrypt", "decrypt", "trydecrypt", "aes_encrypt_mysql", "aes_decrypt_mysql",
                     "hmac"})) {
    return Signature::kCipher;
  }
  if (IsOneOf(name, {"disk", "headers", "extra_credentials"})) return Signature::kNamedValues;
  if (name == "source") return Signature::kSource;
  return std::nullopt;
}

// Format names are built from few words. One that is not recognised only hides more.
bool IsFormatName(std::string_view name) {
  constexpr std::string_view kWords =
      "auto Arrow AsObject AsString Avro BLOB BSON Binary CSV CapnProto Columns Compact Confluent "
      "CustomSeparated EachRow JSON Line List Metadata MsgPack NDJSON Native Npy ORC Object One "
      "Parquet Protobuf Raw Regexp Row Single Stream Strings TSKV TSV TabSeparated Template Values "
      "WithNames AndTypes";
  static const std::vector<std::string_view> words = Split(kWords, ' ');
  do {
    const auto word = std::find_if(words.begin(), words.end(),
                                   [&](std::string_view start) { return name.starts_with(start); });
    if (word == words.end()) return false;
    name.remove_prefix(word->size());
  } while (!name.empty());
  return true;
}

std::vector<TokenSpan> SplitArguments(TokenSpan tokens) {
  std::vector<TokenSpan> arguments;
  size_t start = 0;
  int depth = 0;
  for (size_t i = 0; i <= tokens.size(); ++i) {
    if (i == tokens.size() || (depth == 0 && tokens[i].Is(","))) {
      arguments.push_back(tokens.subspan(start, i - start));
      start = i + 1;
    } else {
      depth += BracketChange(tokens[i]);
    }
  }
  return arguments;
}

bool IsNamedArgument(TokenSpan argument) { return argument.size() > 2 && argument[1].Is("="); }

// The arguments that count by their place.
class PositionalArguments {
 public:
  PositionalArguments(const SqlCall& call, SecretRanges& found)
      : arguments_(SplitArguments(call.inside)), found_(found) {
    if (Lower(call.name).ends_with(kClusterSuffix)) arguments_.erase(arguments_.begin());
    std::erase_if(arguments_, [](TokenSpan argument) {
      return IsNamedArgument(argument) ||
             (argument.size() > 1 && SignatureOf(argument[0].text) == Signature::kNamedValues);
    });
  }

  size_t size() const { return arguments_.size(); }
  // The value of a lone literal or name; otherwise empty.
  std::string Value(size_t i) const { return At(i).size() == 1 ? Unquote(At(i)[0]) : ""; }
  bool IsString(size_t i) const { return !At(i).empty() && At(i)[0].kind == TokenKind::kString; }

  void Hide(size_t i) {
    // Two names in a row declare a column of a table that is merely called `s3` or `mysql`.
    const TokenSpan tokens = At(i);
    const bool column = tokens.size() > 1 && tokens[0].IsName() && tokens[1].IsName() &&
                        std::none_of(tokens.begin() + 1, tokens.end(), IsQuotedToken);
    if (!column) HideExpression(tokens, found_);
  }

 private:
  TokenSpan At(size_t i) const { return i < size() ? arguments_[i] : TokenSpan(); }

  std::vector<TokenSpan> arguments_;
  SecretRanges& found_;
};

void HideNamedValues(const SqlCall& call, SecretRanges& found) {
  const bool disk = EqualsIgnoreCase(call.name, "disk");
  for (const TokenSpan argument : SplitArguments(call.inside)) {
    if (!IsNamedArgument(argument)) continue;
    if (disk && IsOneOf(Lower(argument[0].text), {"type", "name", "disk", "path"})) continue;
    HideExpression(argument.subspan(2), found);
  }
}

// VALUE is that of an HTTP header.
void HideSourceValues(TokenSpan tokens, SecretRanges& found) {
  for (size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (!tokens[i].IsName() || tokens[i + 1].kind == TokenKind::kOperator) continue;
    if (!tokens[i].Is("value") && SecrecyOfName(Unquote(tokens[i])) == NameSecrecy::kNone) continue;
    size_t end = i + 2;
    if (tokens[i + 1].IsName() && end < tokens.size() && tokens[end].Is("(")) {
      int depth = 0;
      do {
        depth += BracketChange(tokens[end++]);
      } while (depth > 0 && end < tokens.size());
    }
    HideExpression(tokens.subspan(i + 1, end - i - 1), found);
    i = end - 1;
  }
}

}  // namespace

int BracketChange(const Token& token) {
  if (token.Is("(") || token.Is("[") || token.Is("{")) return 1;
  return token.Is(")") || token.Is("]") || token.Is("}") ? -1 : 0;
}

void HideExpression(absl::Span<const Token> tokens, SecretRanges& found) {
  if (tokens.size() == 1) found.push_back(ContentRange(tokens[0]));
  if (tokens.size() > 1) found.push_back({tokens.front().offset, tokens.back().end()});
}

bool MayTakeSecrets(std::string_view function) { return SignatureOf(function).has_value(); }

void FindSecretArguments(const SqlCall& call, SecretRanges& found) {
  const std::optional<Signature> signature = SignatureOf(call.name);
  if (!signature) return;
  PositionalArguments arguments(call, found);
  const bool is_function = call.name == Lower(call.name);
  switch (*signature) {
    case Signature::kDatabaseServer:
      // A database engine names no table, so its password comes one place earlier.
      if (arguments.size() == 4 || !(is_function || call.in_table_definition)) arguments.Hide(3);
      return arguments.Hide(4);
    case Signature::kExternal:
      return arguments.Hide(5);
    case Signature::kRedis:
      return arguments.Hide(is_function ? 4 : 2);
    case Signature::kThird:
      return arguments.Hide(2);
    case Signature::kFourth:
      return arguments.Hide(3);
    case Signature::kS3:
      if (EqualsIgnoreCase(arguments.Value(1), "nosign")) return;
      if (arguments.size() <= 4 && IsFormatName(arguments.Value(1))) return;
      if (!IsFormatName(arguments.Value(3))) arguments.Hide(3);
      return arguments.Hide(2);
    case Signature::kAzure:
      if (!IsFormatName(arguments.Value(3))) return arguments.Hide(4);
      return arguments.Hide(6);
    case Signature::kRemote: {
      const std::string second = arguments.Value(1);
      const bool is_database = !second.empty() && second.find('.') == std::string::npos;
      // Anything but a string in these places is a sharding key.
      if (!is_database && arguments.IsString(3)) arguments.Hide(3);
      if (arguments.IsString(4)) arguments.Hide(4);
      return;
    }
    case Signature::kBridge:
      // Drivers have their own syntaxes; only URLs are understood well enough to show in part.
      if (arguments.IsString(0) && arguments.Value(0).find("://") == std::string::npos) {
        arguments.Hide(0);
      }
      return;
    case Signature::kCipher:
      for (size_t i = 1; i < arguments.size(); ++i) arguments.Hide(i);
      return;
    case Signature::kNamedValues:
      return HideNamedValues(call, found);
    case Signature::kSource:
      return HideSourceValues(call.inside, found);
  }
}

}  // namespace zkch
