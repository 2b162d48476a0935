// What the renderers of views have in common.
#pragma once

#include "check/reasons_json.h"
#include "report/grid.h"
#include "zkch/model/duration.h"
#include "zkch/report/views.h"

namespace zkch {

template <typename Row, typename Encode>
json::array EncodeViewRows(const std::vector<Row>& rows, Encode encode) {
  json::array array;
  for (const Row& row : rows) array.emplace_back(encode(row));
  return array;
}

inline json::value OrNull(const std::optional<int64_t>& number) {
  return number ? json::value(*number) : json::value();
}

// The rows go under `key`, after any other fields.
template <typename Row, typename Encode>
absl::Status WriteViewJson(const View<Row>& view, std::string_view key, Encode encode,
                           const TextSink& sink, const json::object& fields = {}) {
  JsonWriter out(sink);
  out.OpenObject();
  out.Fields({{"schema", 1}, {"complete", view.gaps.empty()}});
  out.Fields(fields);
  out.Key("now_ms").Value(absl::ToUnixMillis(view.now));
  out.Key(key).OpenArray();
  for (const Row& row : view.rows) out.Value(encode(row));
  out.Close();
  out.Key("gaps").Value(EncodeGaps(view.gaps));
  return out.Finish();
}

inline void AddViewGaps(Lines& lines, const std::vector<Gap>& gaps) {
  lines.AddReasons("Incomplete: these could not be read, so the above may lack something.", gaps);
}

inline std::string ViewJson(const json::object& fields, const std::vector<Gap>& gaps) {
  json::object object{{"schema", 1}, {"complete", gaps.empty()}};
  object.insert(fields.begin(), fields.end());
  object["gaps"] = EncodeGaps(gaps);
  return PrettyJson(object);
}

inline std::string ViewText(Lines& lines, const std::vector<Gap>& gaps) {
  AddViewGaps(lines, gaps);
  return lines.Take();
}

inline std::string OrDash(const std::string& text) { return text.empty() ? "-" : text; }

inline std::string AgeCell(absl::Time now, const std::optional<int64_t>& time_ms,
                           std::string_view suffix = "") {
  return time_ms ? FormatAge(now - absl::FromUnixMillis(*time_ms)).append(suffix) : "-";
}

// A table's name, if it has one, and its path.
inline void AddOwnerHeading(Lines& lines, const std::string& name, const std::string& path) {
  lines.Break();
  lines.Add(0, "{}{}{}", name, name.empty() ? "" : "  ", path);
}

// SQL or an error on one line, cut if it is very long. JSON has all of it.
inline std::string Gist(std::string_view text) {
  std::string gist;
  for (const char c : text) {
    if (gist.size() >= 300 && (c & 0xC0) != 0x80) return gist + "...";
    if (c != '\n' && c != '\t' && c != ' ') {
      gist += c;
    } else if (!gist.ends_with(' ')) {
      gist += ' ';
    }
  }
  return gist;
}

}  // namespace zkch
