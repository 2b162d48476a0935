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

}  // namespace zkch
