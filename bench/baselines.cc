#include "baselines.h"

#include <zookeeper/zookeeper.h>

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>

#include "measure.h"

namespace zkch::bench {
namespace {

struct PipelinedWalker {
  struct Request {
    PipelinedWalker* walker;
    std::string path;
    bool list = false;
  };

  static void Finish(const void* context, const std::function<void(Request&)>& take) {
    const std::unique_ptr<Request> request(static_cast<Request*>(const_cast<void*>(context)));
    const std::lock_guard lock(request->walker->mutex);
    take(*request);
    --request->walker->in_flight;
    request->walker->changed.notify_one();
  }

  static void OnData(int code, const char*, int, const Stat* stat, const void* context) {
    Finish(context, [&](const Request& request) {
      if (code != ZOK) return;
      ++request.walker->nodes;
      if (stat->numChildren > 0)
        request.walker->todo.push_back({request.walker, request.path, true});
    });
  }

  static void OnChildren(int code, const String_vector* children, const void* context) {
    Finish(context, [&](const Request& request) {
      for (int i = 0; code == ZOK && i < children->count; ++i) {
        request.walker->todo.push_back({request.walker, request.path + "/" + children->data[i]});
      }
    });
  }

  void Run(zhandle_t* handle, const std::string& root) {
    std::unique_lock lock(mutex);
    todo.push_back({this, root});
    while (true) {
      changed.wait(lock, [&] { return in_flight == 0 || (!todo.empty() && in_flight < 256); });
      if (todo.empty()) return;
      auto* request = new Request(std::move(todo.front()));
      todo.pop_front();
      ++in_flight;
      lock.unlock();
      const std::string path = request->path;
      const int code = request->list
                           ? zoo_aget_children(handle, path.c_str(), 0, OnChildren, request)
                           : zoo_aget(handle, path.c_str(), 0, OnData, request);
      if (code != ZOK) Finish(request, [](const Request&) {});
      lock.lock();
    }
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<Request> todo;
  size_t in_flight = 0;
  size_t nodes = 0;
};

}  // namespace

double PipelinedWalk(const std::string& server, const std::string& root, size_t expected_nodes) {
  PipelinedWalker walker;
  const std::unique_ptr<zhandle_t, int (*)(zhandle_t*)> handle(
      zookeeper_init(server.c_str(), nullptr, 30000, nullptr, nullptr, 0), zookeeper_close);
  if (!handle || zoo_exists(handle.get(), "/", 0, nullptr) != ZOK)
    throw std::runtime_error("cannot connect");
  const double seconds = Seconds([&] { walker.Run(handle.get(), root); });
  if (walker.nodes != expected_nodes) throw std::runtime_error("the baseline missed nodes");
  return seconds;
}

double ShellCommand(const std::string& server, const std::string& command, const std::string& flag,
                    const std::string& path) {
  std::vector<std::string> shell{"java",
                                 "-cp",
                                 "/usr/share/java/zookeeper.jar:/usr/share/java/slf4j-nop.jar",
                                 "org.apache.zookeeper.ZooKeeperMain",
                                 "-server",
                                 server};
  std::vector<std::string> idle = shell;
  idle.insert(idle.end(), {"ls", "/zookeeper"});
  shell.push_back(command);
  if (!flag.empty()) shell.push_back(flag);
  shell.push_back(path);
  const double start_up = RunTimed(idle).seconds;
  return RunTimed(shell).seconds - start_up;
}

}  // namespace zkch::bench
