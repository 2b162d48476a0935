#include "support/testing.h"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace zkch::test {

std::string DataPath(std::string_view name) {
  return fmt::format("{}/tests/data/{}", ZKCH_SOURCE_DIR, name);
}

std::string SourcePath(std::string_view name) {
  return fmt::format("{}/{}", ZKCH_SOURCE_DIR, name);
}

std::string ProgramPath(std::string_view name) { return fmt::format("{}/{}", ZKCH_BIN_DIR, name); }

std::string ReadText(const std::string& path) {
  const std::ifstream in(path, std::ios::binary);
  if (!in) throw std::runtime_error("cannot read " + path);
  std::ostringstream text;
  text << in.rdbuf();
  return text.str();
}

void WriteText(const std::string& path, std::string_view text) {
  std::filesystem::create_directories(std::filesystem::path(path).parent_path());
  std::ofstream out(path, std::ios::binary);
  if (!(out << text).flush()) throw std::runtime_error("cannot write " + path);
}

TempDir::TempDir() : path_(std::filesystem::temp_directory_path() / "zkch-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot create " + path_);
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace zkch::test
