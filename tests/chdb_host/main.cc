// usage: chdb-host LIBRARY PORT [CLICKHOUSE OPTION]...
//        chdb-host LIBRARY --serve HOST:PORT [CLICKHOUSE OPTION]...
//
// The library allows one instance per process. The first form runs it for one client on 127.0.0.1.
// A request is two frames, the query and the format. So is a reply: the error, empty if none, and
// the result. The second form runs it as a server; see server.h.
#include <dlfcn.h>
#include <sys/socket.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "chdb_host/library.h"
#include "chdb_host/server.h"
#include "support/socket.h"

namespace zkch::test {
namespace {

void Serve(void* library, void* connection, const Descriptor& client) {
  const auto query = Symbol<void*(void*, const char*, const char*)>(library, "chdb_query");
  const auto error_of = Symbol<const char*(void*)>(library, "chdb_result_error");
  const auto data_of = Symbol<char*(void*)>(library, "chdb_result_buffer");
  const auto size_of = Symbol<size_t(void*)>(library, "chdb_result_length");
  const auto destroy = Symbol<void(void*)>(library, "chdb_destroy_query_result");
  while (const std::optional<std::string> sql = ReceiveFrame(client)) {
    void* result = query(connection, sql->c_str(), ReceiveFrame(client).value_or("").c_str());
    if (result == nullptr) Die("the query gave no result");
    const char* error = error_of(result);
    SendFrame(client, error != nullptr ? error : "");
    SendFrame(client, {data_of(result), size_of(result)});
    destroy(result);
  }
}

}  // namespace
}  // namespace zkch::test

int main(int argc, char** argv) {
  namespace test = zkch::test;
  const bool serve = argc > 2 && std::string_view(argv[2]) == "--serve";
  if (argc < (serve ? 4 : 3)) {
    test::Die("expected LIBRARY, then PORT or --serve HOST:PORT, then ClickHouse's options");
  }
  void* library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) test::Die(dlerror());
  if (serve) test::RunServer(library, argv[3], {argv + 4, argv + argc});

  std::string program = "clickhouse";
  std::vector<char*> options = {program.data()};
  options.insert(options.end(), argv + 3, argv + argc);
  void** connection = test::Symbol<void**(int, char**)>(library, "chdb_connect")(
      static_cast<int>(options.size()), options.data());
  if (connection == nullptr) test::Die("ClickHouse did not start");

  const test::Descriptor listener = test::ListenOn(std::stoi(argv[2]));
  if (!listener.valid()) test::Die("cannot listen on the port");
  test::Serve(library, *connection, test::Descriptor(accept(listener.get(), nullptr, nullptr)));
  std::_Exit(0);
}
