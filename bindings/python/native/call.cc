#include "python/native/call.h"

#include <unistd.h>

#include "base/status.h"
#include "common/options.h"

namespace zkch::python {

Connection::Connection(const std::string& options, py::handle hooks) : owner_(getpid()) {
  Call call(hooks);
  client_ = std::make_shared<Client>(Unwrap(call.Run([&]() -> absl::StatusOr<Client> {
    ZKCH_ASSIGN_OR_RETURN(Source source, bindings::ReadSource(options));
    source.connection.on_note = Call::Note;
    return Client::Open(source, call.control());
  })));
}

Connection::~Connection() { AbandonIfForked(); }

void Connection::Close() {
  AbandonIfForked();
  std::shared_ptr<const Client> last = std::move(client_);
  const py::gil_scoped_release released;
  last.reset();
}

std::shared_ptr<const Client> Connection::Share() const {
  if (client_ == nullptr) Check(BadInput("the client is closed"));
  if (getpid() != owner_) Check(BadInput("the client was opened before fork(); open another"));
  return client_;
}

// A child has none of the client's threads to join, and must not end its parent's session.
void Connection::AbandonIfForked() {
  if (getpid() != owner_) new std::shared_ptr<const Client>(std::move(client_));
}

}  // namespace zkch::python
