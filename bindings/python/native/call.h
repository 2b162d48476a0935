// Runs the library without the GIL, and takes it back for each callback.
#pragma once

#include <absl/cleanup/cleanup.h>
#include <absl/time/clock.h>

#include <memory>

#include "base/text.h"
#include "python/native/convert.h"

namespace zkch::python {

using Text = const std::string&;

template <typename Function>
auto WithoutGil(const Function& function) {
  const py::gil_scoped_release released;
  return function();
}

// The other half of the package's class Call, which `hooks` is. An exception from a callback or a
// signal handler cannot pass through the library: it is left in `hooks.error`, and cancels.
class Call {
 public:
  explicit Call(py::handle hooks) : hooks_(hooks) {
    control_.deadline = absl::Now() + absl::Seconds(hooks.attr("timeout").cast<double>());
    control_.cancelled = [this] {
      bool cancelled = false;
      InPython([&] { cancelled = hooks_.attr("cancelled")().cast<bool>(); });
      return cancelled || failed_;
    };
    if (hooks.attr("progress").is_none()) return;
    control_.on_progress = [this](const Progress& progress) {
      InPython([&] { hooks_.attr("progress")(Convert(progress.activity), progress.nodes); });
    };
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  const Control& control() const { return control_; }

  RunOptions Watch(RunOptions options) {
    options.control = control_;
    options.on_journal = [this](const std::string& path) {
      InPython([&] { hooks_.attr("journal_opened")(Convert(path)); });
    };
    return options;
  }

  // Runs `body` with the GIL. Cancelled if it raises.
  template <typename Body>
  absl::Status CallBack(const Body& body) {
    InPython(body);
    return failed_ ? absl::CancelledError("a callback raised an exception") : absl::OkStatus();
  }

  // Gives a note to the call that is running on this thread, which is the one that it is from.
  static void Note(const std::string& note) {
    if (Call* call = running_)
      call->InPython([&] { call->hooks_.attr("note")(Convert(Printable(note))); });
  }

  template <typename Work>
  auto Run(const Work& work) {
    const absl::Cleanup leave = [outer = std::exchange(running_, this)] { running_ = outer; };
    auto result = WithoutGil(work);
    // A late Ctrl-C would otherwise strike while the result is converted, and lose it.
    InPython([] {});
    return result;
  }

 private:
  template <typename Body>
  void InPython(const Body& body) {
    if (failed_) return;
    const py::gil_scoped_acquire acquired;
    try {
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
      body();
    } catch (const py::error_already_set& error) {
      failed_ = true;
      if (error.trace()) PyException_SetTraceback(error.value().ptr(), error.trace().ptr());
      hooks_.attr("error") = error.value();
    }
  }

  static inline thread_local Call* running_ = nullptr;

  py::handle hooks_;
  Control control_;
  bool failed_ = false;
};

// Its members are used with the GIL held. Each call keeps the client alive by itself, so closing
// never pulls it from under another thread.
class Connection {
 public:
  Connection(const std::string& options, py::handle hooks);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  void Close();

  // Runs `work(client, call)` without the GIL.
  template <typename Work>
  auto Run(py::handle hooks, const Work& work) const {
    Call call(hooks);
    std::shared_ptr<const Client> client = Share();
    // Moved inside, so that the last owner ends the session without the GIL.
    return call.Run([&] { return work(*std::exchange(client, nullptr), call); });
  }

 private:
  std::shared_ptr<const Client> Share() const;
  void AbandonIfForked();

  std::shared_ptr<const Client> client_;
  pid_t owner_;
};

}  // namespace zkch::python
