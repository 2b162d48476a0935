#include "report/html/markup.h"

#include "base/text.h"

namespace zkch {

std::string EscapeHtml(std::string_view text) {
  std::string escaped;
  for (const char c : Printable(text)) {
    switch (c) {
      case '&':
        escaped += "&amp;";
        break;
      case '<':
        escaped += "&lt;";
        break;
      case '>':
        escaped += "&gt;";
        break;
      case '"':
        escaped += "&quot;";
        break;
      default:
        escaped += c;
    }
  }
  return escaped;
}

Html Excerpt(std::string_view text, size_t max_bytes) {
  text = Trim(text);
  size_t end = std::min(text.size(), max_bytes);
  while (end > 0 && end < text.size() && (text[end] & 0xc0) == 0x80) --end;
  Html html;
  for (const std::string_view line : Split(text.substr(0, end), '\n')) {
    if (!html.source.empty()) html.source += '\n';
    html.source += EscapeHtml(line);
  }
  if (end < text.size()) html += Markup("<i> … {} more</i>", Count(text.size() - end, "byte"));
  return html;
}

Html Fold(std::string_view heading, const Html& contents, bool open) {
  return Markup("<details class=fold{}><summary>{}</summary>\n{}</details>\n", open ? " open" : "",
                heading, contents);
}

}  // namespace zkch
