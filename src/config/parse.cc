#include "config/parse.h"

#include <filesystem>

#include "base/file.h"
#include "base/status.h"
#include "base/text.h"

namespace zkch {

absl::StatusOr<ConfigElement> ReadConfigFile(const std::string& file, ConfigBudget& budget) {
  using std::string_view_literals::operator""sv;
  ZKCH_ASSIGN_OR_RETURN(const std::string text, ReadWholeFile(file, kMaxXmlBytes));
  const std::string extension = Lower(std::filesystem::path(file).extension().string());
  // Unlike other files, XML may be UTF-16. Its parser reads the byte order mark itself.
  const size_t first = text.find_first_not_of(" \t\r\n\xEF\xBB\xBF\xFE\xFF\0"sv);
  const bool like_xml = first != std::string::npos && text[first] == '<';
  const bool yaml = extension == ".yaml" || extension == ".yml";
  if (extension == ".xml" || (like_xml && !yaml)) return ParseXmlConfig(file, text, budget);
  return ParseYamlConfig(file, text, budget);
}

}  // namespace zkch
