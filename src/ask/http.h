// GET requests, many at once on the calling thread. No redirects, and no proxy.
#pragma once

#include <curl/curl.h>

#include <map>
#include <memory>

#include "zkch/ask/ask.h"

namespace zkch::ask {

struct HttpReply {
  // DeadlineExceeded: the time limit. Unavailable: no connection, or no byte in reply.
  // DataLoss: it was cut. ResourceExhausted: the size limit. FailedPrecondition: TLS or not HTTP.
  absl::Status status;
  long code = 0;
  std::string body;
};

inline absl::Duration TimeLimit(const AskOptions& options) {
  return options.timeout.value_or(absl::Seconds(10));
}

// Keeps connections open between requests. `options` must outlive it.
class Http {
 public:
  static absl::StatusOr<std::unique_ptr<Http>> Open(const AskOptions& options);
  Http(const Http&) = delete;
  Http& operator=(const Http&) = delete;
  ~Http();

  // `id` is the caller's name for the request. With `streaming` it has no time limit once it is
  // connected, and the size limit holds for what is not yet taken.
  void Start(size_t id, const std::string& url, bool streaming = false);
  size_t running() const { return transfers_.size(); }

  // Waits a moment for the network, and returns the requests that have ended.
  absl::StatusOr<std::vector<std::pair<size_t, HttpReply>>> Advance();
  // What has come so far for a running request, if its code is 200.
  std::string TakeBody(size_t id);

 private:
  struct Transfer;

  explicit Http(const AskOptions& options);
  HttpReply Finish(Transfer& transfer, CURLcode result);

  const AskOptions& options_;
  CURLM* multi_;
  curl_slist* headers_ = nullptr;  // Sent with every request.
  std::map<CURL*, std::unique_ptr<Transfer>> transfers_;
};

}  // namespace zkch::ask
