// Runs the built programs on trees, and reads their answers.
#pragma once

#include "base/json.h"
#include "support/process.h"
#include "support/trees.h"
#include "zkch/keeper/dump.h"

namespace zkch::test {

inline Names operator+(Names first, const Names& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// The program ended with `code`, and wrote `text` to either stream.
MATCHER_P2(Exits, code, text, "") {
  return arg.exit_code == code && (arg.out + arg.err).find(text) != std::string::npos;
}

inline std::string TextOf(const json::value& value) { return std::string(value.as_string()); }

// "kind path verdict" for each finding of a JSON report.
inline Names FindingsIn(const RunResult& run) {
  const json::value report = json::parse(run.out);
  Names lines;
  for (const json::value& finding : report.at("findings").as_array()) {
    lines.push_back(TextOf(finding.at("kind")) + " " + TextOf(finding.at("path")) + " " +
                    TextOf(finding.at("verdict")));
  }
  return lines;
}

// A tree saved for --from.
class SavedTree {
 public:
  explicit SavedTree(TreeReader& tree) { Must(SaveDump(tree, path())); }
  std::string path() const { return files_ / "a dump.jsonl"; }
  Names flags() const { return {"--from", path()}; }

 private:
  TempDir files_;
};

}  // namespace zkch::test
