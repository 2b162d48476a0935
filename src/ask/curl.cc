#include "ask/curl.h"

#include <dlfcn.h>

#include "base/status.h"

namespace zkch::ask {
namespace {

absl::StatusOr<Curl> InitialiseCurl() {
  Curl curl{};
#ifdef ZKCH_LOAD_CURL
  const absl::Status missing =
      absl::UnavailableError("--clickhouse needs libcurl.so.4, version 7.66 or later; install it");
  void* library = dlopen("libcurl.so.4", RTLD_NOW);
  if (library == nullptr) return missing;
#define ZKCH_CURL_FIND(name)                                                        \
  curl.name = reinterpret_cast<decltype(curl.name)>(dlsym(library, "curl_" #name)); \
  if (curl.name == nullptr) return missing;
#else
#define ZKCH_CURL_FIND(name) curl.name = &curl_##name;
#endif
  ZKCH_CURL_FUNCTIONS(ZKCH_CURL_FIND)
#undef ZKCH_CURL_FIND
  if (const CURLcode code = curl.global_init(CURL_GLOBAL_DEFAULT); code != CURLE_OK) {
    return Error(absl::StatusCode::kInternal, "libcurl: {}", curl.easy_strerror(code));
  }
  curl.headers = curl.slist_append(nullptr, "Cache-Control: no-cache, no-store");
  return curl;
}

}  // namespace

const absl::StatusOr<Curl>& LoadCurl() {
  static const absl::StatusOr<Curl> curl = InitialiseCurl();
  return curl;
}

}  // namespace zkch::ask
