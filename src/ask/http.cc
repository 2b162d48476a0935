#include "ask/http.h"

#include <algorithm>
#include <array>
#include <new>

#include "base/status.h"

namespace zkch::ask {

struct Http::Transfer {
  size_t id = 0;
  CURL* easy = nullptr;
  size_t max_bytes = 0;
  std::string body;
  std::array<char, CURL_ERROR_SIZE> error{};

  // Returning less than was given ends the transfer with CURLE_WRITE_ERROR.
  static size_t Write(char* bytes, size_t /*one*/, size_t size, Transfer* self) try {
    if (self->body.size() + size > self->max_bytes) return 0;
    self->body.append(bytes, size);
    return size;
  } catch (const std::bad_alloc&) {
    return 0;
  }
};

absl::StatusOr<std::unique_ptr<Http>> Http::Open(const AskOptions& options) {
  static const CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (initialised != CURLE_OK) {
    return Error(absl::StatusCode::kInternal, "libcurl: {}", curl_easy_strerror(initialised));
  }
  return std::unique_ptr<Http>(new Http(options));
}

Http::Http(const AskOptions& options) : options_(options), multi_(curl_multi_init()) {
  if (multi_ == nullptr) throw std::bad_alloc();
  headers_ = curl_slist_append(nullptr, "Cache-Control: no-cache, no-store");
  // Idle connections count against the usual limit of 1024 descriptors too.
  curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, 256L);
}

Http::~Http() {
  for (const auto& [easy, transfer] : transfers_) {
    curl_multi_remove_handle(multi_, easy);
    curl_easy_cleanup(easy);
  }
  curl_multi_cleanup(multi_);
  curl_slist_free_all(headers_);
}

void Http::Start(size_t id, const std::string& url, bool streaming) {
  CURL* easy = curl_easy_init();
  if (easy == nullptr) throw std::bad_alloc();
  Transfer& transfer = *(
      transfers_[easy] = std::make_unique<Transfer>(Transfer{id, easy, options_.max_answer_bytes}));
  const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(easy, option, value); };
  const long limit_ms =
      std::clamp<long>(absl::ToInt64Milliseconds(TimeLimit(options_)), 1, INT32_MAX);
  set(CURLOPT_URL, url.c_str());
  set(streaming ? CURLOPT_CONNECTTIMEOUT_MS : CURLOPT_TIMEOUT_MS, limit_ms);
  // The environment's proxy would see the password, and is rarely meant for a database.
  set(CURLOPT_PROXY, "");
  set(CURLOPT_NOSIGNAL, 1L);
  // Otherwise a name lookup that hangs holds up every other request when its time is over.
  set(CURLOPT_QUICK_EXIT, 1L);
  set(CURLOPT_USERAGENT, "zkch/" ZKCH_VERSION);
  set(CURLOPT_HTTPHEADER, headers_);
  set(CURLOPT_WRITEFUNCTION, &Transfer::Write);
  set(CURLOPT_WRITEDATA, &transfer);
  set(CURLOPT_ERRORBUFFER, transfer.error.data());
  if (!options_.user.empty() || !options_.password.empty()) {
    set(CURLOPT_USERNAME, options_.user.empty() ? "default" : options_.user.c_str());
    set(CURLOPT_PASSWORD, options_.password.c_str());
  }
  if (!options_.ca.empty()) {
    set(CURLOPT_CAINFO, options_.ca.c_str());
    set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  }
  if (curl_multi_add_handle(multi_, easy) != CURLM_OK) throw std::bad_alloc();
}

HttpReply Http::Finish(Transfer& transfer, CURLcode result) {
  HttpReply reply{.body = std::move(transfer.body)};
  curl_easy_getinfo(transfer.easy, CURLINFO_RESPONSE_CODE, &reply.code);
  const char* why = transfer.error[0] != 0 ? transfer.error.data() : curl_easy_strerror(result);
  switch (result) {
    case CURLE_OK:
      break;
    case CURLE_OPERATION_TIMEDOUT:
      reply.status = Error(absl::StatusCode::kDeadlineExceeded,
                           "no answer within {}; --clickhouse-timeout sets that",
                           absl::FormatDuration(TimeLimit(options_)));
      break;
    case CURLE_WRITE_ERROR:
      reply.status = Error(absl::StatusCode::kResourceExhausted,
                           "the answer is over the limit of {} bytes", transfer.max_bytes);
      break;
    case CURLE_PEER_FAILED_VERIFICATION:
      reply.status = Error(absl::StatusCode::kFailedPrecondition,
                           "{}; --clickhouse-ca names the authority to trust", why);
      break;
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
      reply.status =
          Error(absl::StatusCode::kFailedPrecondition, "{}; check the URL's scheme and port", why);
      break;
    default:
      reply.status = reply.code == 0
                         ? absl::UnavailableError(why)
                         : Error(absl::StatusCode::kDataLoss, "the answer was cut short ({})", why);
  }
  return reply;
}

absl::StatusOr<std::vector<std::pair<size_t, HttpReply>>> Http::Advance() {
  int count = 0;
  CURLMcode code = curl_multi_poll(multi_, nullptr, 0, /*timeout_ms=*/100, nullptr);
  if (code == CURLM_OK) code = curl_multi_perform(multi_, &count);
  if (code != CURLM_OK) {
    return Error(absl::StatusCode::kInternal, "libcurl failed with code {}",
                 static_cast<int>(code));
  }
  std::vector<std::pair<size_t, HttpReply>> ended;
  while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
    CURL* easy = message->easy_handle;
    Transfer& transfer = *transfers_.at(easy);
    ended.emplace_back(transfer.id, Finish(transfer, message->data.result));
    curl_multi_remove_handle(multi_, easy);
    curl_easy_cleanup(easy);
    transfers_.erase(easy);
  }
  return ended;
}

std::string Http::TakeBody(size_t id) {
  for (const auto& [easy, transfer] : transfers_) {
    long code = 0;
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &code);
    if (transfer->id == id && code == 200) return std::exchange(transfer->body, {});
  }
  return "";
}

}  // namespace zkch::ask
