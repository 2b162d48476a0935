#include "check/reasons_json.h"

namespace zkch {
namespace {

template <typename T>
json::array EncodeReasons(const std::vector<T>& items) {
  json::array array;
  for (const T& item : items)
    array.push_back(json::object{{"path", item.path}, {"reason", item.reason}});
  return array;
}

}  // namespace

json::array EncodeRefusals(const std::vector<Refusal>& refusals) {
  json::array array = EncodeReasons(refusals);
  for (size_t i = 0; i < refusals.size(); ++i) array[i].as_object()["code"] = refusals[i].code;
  return array;
}

json::array EncodeGaps(const std::vector<Gap>& gaps) { return EncodeReasons(gaps); }

json::array EncodeSteps(const std::vector<RemedyStep>& steps) {
  json::array encoded;
  for (const RemedyStep& step : steps) {
    json::object object{{"do", ToString(step.type)}, {"effect", ToString(step.effect)}};
    if (step.type == RemedyStep::Type::kZkch) object["argv"] = JsonStrings(step.argv);
    if (step.type == RemedyStep::Type::kSql)
      object.insert({{"host", step.host}, {"sql", step.sql}});
    if (!step.text.empty()) object["text"] = step.text;
    encoded.emplace_back(std::move(object));
  }
  return encoded;
}

}  // namespace zkch
