#include "keeper/offline/foreign_files.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "base/status.h"
#include "base/text.h"

namespace zkch {
namespace {

struct ForeignPacking {
  size_t offset;
  std::string_view magic;
  std::string_view what;
  std::string_view to_output;     // Writes the content of the file named next to standard output.
  std::string_view to_directory;  // For an archive, which may hold a data directory.
};

constexpr std::array<ForeignPacking, 6> kForeignPackings{{
    {0, "\xfd\x37zXZ", "compressed with xz", "xz -dc", ""},
    {0, "BZh", "compressed with bzip2", "bzip2 -dc", ""},
    {0, "\x28\xb5\x2f\xfd", "compressed with zstd", "zstd -dc", ""},
    {0, "\x04\x22\x4d\x18", "compressed with lz4", "lz4 -dc", ""},
    {0, "PK\x03\x04", "a zip archive", "unzip -p", "unzip"},
    {257, "ustar", "a tar archive", "tar -xOf", "tar -xf"},
}};

// Whether `word` occurs with no letter or underscore beside it.
bool HasColumnName(std::string_view text, std::string_view word) {
  const auto in_name = [&](size_t at) {
    return at < text.size() &&
           (absl::ascii_isalpha(static_cast<unsigned char>(text[at])) || text[at] == '_');
  };
  for (size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    if ((at == 0 || !in_name(at - 1)) && !in_name(at + word.size())) return true;
  }
  return false;
}

// A row of SELECT * in TSV or CSV: no names, but two times and at last the parent's path.
bool IsBareZooKeeperRow(std::string_view line, char separator) {
  const std::vector<std::string_view> fields = Split(line, separator);
  const auto is_time = [](std::string_view field) {
    if (field.starts_with('"')) field.remove_prefix(1);
    return field.size() >= 19 && field[4] == '-' && field[10] == ' ' && field[13] == ':';
  };
  const auto is_path = [](std::string_view field) {
    return field.starts_with('/') || field.starts_with("\"/");
  };
  return fields.size() >= 14 && std::ranges::count_if(fields, is_time) == 2 &&
         std::ranges::any_of(fields, is_path);
}

bool IsZooKeeperTableExport(std::string_view head) {
  if (head.find("\"zkch_") != std::string_view::npos) return false;
  if (HasColumnName(head, "numChildren") || HasColumnName(head, "ephemeralOwner")) return true;
  if (HasColumnName(head, "name") && HasColumnName(head, "value") && HasColumnName(head, "path")) {
    return true;
  }
  const std::string_view line = head.substr(0, head.find('\n'));
  return IsBareZooKeeperRow(line, '\t') || IsBareZooKeeperRow(line, ',');
}

}  // namespace

absl::Status RefuseForeignFile(const std::string& path, std::string_view head, bool unpacked) {
  const std::string name = path == "-" ? "standard input" : path;
  const std::string file =
      path == "-" ? "FILE" : ShellQuote(path.starts_with('-') ? "./" + path : path);
  const bool dump = head.substr(0, 64).find("\"zkch_dump\"") <= 4;
  if (dump) return absl::OkStatus();
  for (const ForeignPacking& packing : kForeignPackings) {
    if (!head.substr(std::min(packing.offset, head.size())).starts_with(packing.magic)) continue;
    // Only tar undoes the outer compression by itself.
    if (unpacked && packing.offset == 0) {
      return BadInput("{} is packed twice, and its inside is {}. Unpack the outside first", name,
                      packing.what);
    }
    std::string message = fmt::format(
        "{} is {}. If it holds a dump, pipe that in, with - as the file: {} {} | zkch doctor "
        "--from -",
        name, packing.what, packing.to_output, file);
    if (!packing.to_directory.empty()) {
      message += fmt::format(". If it holds a data directory, unpack that and name it: {} {}",
                             packing.to_directory, file);
    }
    return absl::InvalidArgumentError(message);
  }
  if (!IsZooKeeperTableExport(head)) return absl::OkStatus();
  return BadInput(
      "{} is an export of system.zookeeper, which zkch does not read: nothing in it shows that it "
      "is whole. Make a dump instead: zkch dump --server HOST:PORT --output tree.jsonl.gz",
      name);
}

}  // namespace zkch
