#include <algorithm>
#include <pugixml.hpp>

#include "base/status.h"
#include "base/text.h"
#include "config/parse.h"

namespace zkch {
namespace {

class XmlConverter {
 public:
  // `text` is empty if the parser's offsets are not offsets into it.
  XmlConverter(const std::string& file, std::string_view text, ConfigBudget& budget)
      : file_(std::make_shared<const std::string>(file)), text_(text), budget_(budget) {}

  // Offsets must come in rising order.
  ConfigElement At(ptrdiff_t offset) {
    if (text_.empty() || offset < 0) return {.file = file_};
    const std::string_view passed = text_.substr(0, static_cast<size_t>(offset)).substr(counted_);
    line_ += static_cast<size_t>(std::ranges::count(passed, '\n'));
    counted_ += passed.size();
    return {.file = file_, .line = line_};
  }

  absl::StatusOr<ConfigElement> Convert(const pugi::xml_node& node, size_t depth) {
    ConfigElement element = At(node.offset_debug());
    element.name = node.name();
    for (const pugi::xml_attribute& attribute : node.attributes()) {
      if (!element.attributes.emplace(attribute.name(), attribute.value()).second) {
        return BadInput("{}: not valid XML: an attribute is repeated", element.Place());
      }
    }
    for (const pugi::xml_node& child : node.children()) {
      if (child.type() != pugi::node_element) element.text += child.value();
    }
    ZKCH_RETURN_IF_ERROR(budget_.Spend(element, depth));
    for (const pugi::xml_node& child : node.children()) {
      if (child.type() != pugi::node_element) continue;
      ZKCH_ASSIGN_OR_RETURN(element.children.emplace_back(), Convert(child, depth + 1));
    }
    return element;
  }

 private:
  std::shared_ptr<const std::string> file_;
  std::string_view text_;
  ConfigBudget& budget_;
  size_t counted_ = 0;
  size_t line_ = 1;
};

}  // namespace

absl::StatusOr<ConfigElement> ParseXmlConfig(const std::string& file, std::string_view text,
                                             ConfigBudget& budget) {
  pugi::xml_document document;
  const pugi::xml_parse_result parsed =
      document.load_buffer(text.data(), text.size(), pugi::parse_default | pugi::parse_doctype);
  XmlConverter converter(file, parsed.encoding == pugi::encoding_utf8 ? text : "", budget);
  if (!parsed) {
    return BadInput("{}: not valid XML: {}", converter.At(parsed.offset).Place(),
                    Lower(parsed.description()));
  }
  for (const pugi::xml_node& node : document.children()) {
    // pugixml would leave a reference to one in the value.
    if (node.type() == pugi::node_doctype &&
        std::string_view(node.value()).find("<!ENTITY") != std::string_view::npos) {
      return BadInput("{}: entity declarations are not supported", file);
    }
    if (node.type() == pugi::node_element && node != document.document_element()) {
      return BadInput("{}: not valid XML: a second root element",
                      converter.At(node.offset_debug()).Place());
    }
  }
  return converter.Convert(document.document_element(), 1);
}

}  // namespace zkch
