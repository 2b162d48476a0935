// The embedded engine never reads the interserver settings from its configuration. Without the
// address its replicas stay read-only, and without the credentials it crashes when it tries to
// fetch a part. So this process replaces the two functions that return them, in its own memory. The
// library's file is not changed.
#include "chdb_host/server.h"

#include <arpa/inet.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstring>

#include "base/text.h"
#include "chdb_host/library.h"

namespace zkch::test {
namespace {

using namespace std::string_view_literals;

// The linker's checksum of the one build that the offsets fit. It is in the first page.
constexpr std::string_view kBuildId =
    "\xd3\xd8\xf5\x51\x75\x77\xad\x52\x77\x5b\x52\x31\x8a\x19\x37\x84\xb2\xfb\x53\x17"sv;

// A function of the library, and its first instructions.
struct Getter {
  uintptr_t offset;
  std::string_view start;
};
// Context::getInterserverIOAddress() and Context::getInterserverCredentials().
constexpr Getter kAddressGetter{0x1417c9c0, "\x41\x56\x53\x48\x83\xec\x48\x4c\x8b\x36"sv};
constexpr Getter kCredentialsGetter{0x1417c940, "\x41\x57\x41\x56\x53\x4c\x8b\x3f"sv};

// std::pair<std::string, uint16_t> as the library's libc++ lays it out when the string is short.
struct InterserverAddress {
  std::array<char, 23> host;
  uint8_t host_size;
  uint16_t port;
};

InterserverAddress interserver_address;

InterserverAddress GetInterserverAddress() { return interserver_address; }

// A std::shared_ptr that owns nothing, as the library returns one.
struct BorrowedPointer {
  const void* object;
  const void* owner;
};

// Zeros are an empty user and an empty password.
BorrowedPointer GetInterserverCredentials() {
  static constexpr std::array<uint64_t, 16> kEmpty{};
  return {kEmpty.data(), nullptr};
}

InterserverAddress ParseLoopbackAddress(std::string_view text) {
  const size_t colon = text.find(':');
  const std::string host(text.substr(0, colon));
  const std::optional<uint16_t> port = ParseInt<uint16_t>(text.substr(colon + 1));
  in_addr parsed{};
  if (!port || !host.starts_with("127.") || inet_pton(AF_INET, host.c_str(), &parsed) != 1) {
    Die("--serve takes a loopback address and a port, such as 127.0.0.11:9009");
  }
  InterserverAddress address{.host_size = static_cast<uint8_t>(host.size()), .port = *port};
  host.copy(address.host.data(), host.size());
  return address;
}

template <typename Result>
void RedirectGetter(void* library, const Getter& getter, Result (*target)()) {
  link_map* map = nullptr;
  if (dlinfo(library, RTLD_DI_LINKMAP, &map) != 0) Die(dlerror());
  char* const base = reinterpret_cast<char*>(map->l_addr);
  const auto page_size = static_cast<size_t>(getpagesize());
  if (std::string_view(base, page_size).find(kBuildId) == std::string_view::npos ||
      std::string_view(base + getter.offset, getter.start.size()) != getter.start) {
    Die("--serve works only with the build of chDB that scripts/fetch-chdb fetches");
  }

  // movabs rax, TARGET; jmp rax
  std::array<uint8_t, 12> jump = {0x48, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xe0};
  std::memcpy(&jump[2], &target, sizeof target);

  char* const page = base + getter.offset / page_size * page_size;
  if (mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0) Die("cannot unprotect the getter");
  std::memcpy(base + getter.offset, jump.data(), jump.size());
  if (mprotect(page, page_size, PROT_READ | PROT_EXEC) != 0) Die("cannot protect the getter");
}

}  // namespace

void RunServer(void* library, std::string_view interserver, std::vector<std::string> options) {
  interserver_address = ParseLoopbackAddress(interserver);
  RedirectGetter(library, kAddressGetter, &GetInterserverAddress);
  RedirectGetter(library, kCredentialsGetter, &GetInterserverCredentials);
  // ClickHouse would take any other input for a table's data.
  if (std::freopen("/dev/null", "r", stdin) == nullptr) Die("cannot open /dev/null");

  // Only clickhouse-local can listen, and only while it runs a query. This one sleeps for days.
  options.insert(options.begin(), "clickhouse");
  options.emplace_back(
      "--query=SYSTEM START LISTEN TCP; SYSTEM START LISTEN HTTP; SELECT sleep(3) FROM "
      "numbers(100000) SETTINGS max_block_size = 1, max_threads = 1 FORMAT Null");
  std::vector<char*> argv;
  argv.reserve(options.size());
  for (std::string& option : options) argv.push_back(option.data());
  void* result = Symbol<void*(int, char**)>(library, "chdb_query_cmdline")(
      static_cast<int>(argv.size()), argv.data());
  const char* error = Symbol<const char*(void*)>(library, "chdb_result_error")(result);
  Die(error != nullptr ? error : "ClickHouse stopped");
}

}  // namespace zkch::test
