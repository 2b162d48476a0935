// The functions of libcurl that are used. The tarball's tools load them when they are first needed.
#pragma once

#include <absl/status/statusor.h>
#include <curl/curl.h>

// clang-format off
#define ZKCH_CURL_FUNCTIONS(F)                                                                  \
  F(global_init) F(easy_init) F(easy_cleanup) F(easy_setopt) F(easy_getinfo) F(easy_strerror)   \
  F(multi_init) F(multi_cleanup) F(multi_setopt) F(multi_add_handle) F(multi_remove_handle)     \
  F(multi_perform) F(multi_poll) F(multi_info_read) F(slist_append)
// clang-format on

namespace zkch::ask {

struct Curl {
// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is declared here.
#define ZKCH_CURL_MEMBER(name) decltype(&curl_##name) name;
  ZKCH_CURL_FUNCTIONS(ZKCH_CURL_MEMBER)
#undef ZKCH_CURL_MEMBER

  curl_slist* headers;  // Sent with every request.
};

// Initialises the library once. Thread-safe.
const absl::StatusOr<Curl>& LoadCurl();

}  // namespace zkch::ask
