#include "support/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <stdexcept>
#include <thread>

#include "base/text.h"

namespace zkch::test {
namespace {

using namespace std::chrono_literals;

Env CurrentEnvironment() {
  Env env;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    const size_t equals = text.find('=');
    if (equals != std::string::npos) env[text.substr(0, equals)] = text.substr(equals + 1);
  }
  return env;
}

std::vector<std::string> EnvironmentWith(Env changes) {
  changes.merge(CurrentEnvironment());
  std::vector<std::string> entries;
  for (const auto& [name, value] : changes) {
    if (value) entries.push_back(name + "=" + *value);
  }
  return entries;
}

std::string FindProgram(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    if (access(name.c_str(), X_OK) == 0) return name;
  } else if (const char* search_path = std::getenv("PATH")) {
    for (const std::string_view directory : Split(search_path, ':')) {
      std::string path = fmt::format("{}/{}", directory, name);
      if (access(path.c_str(), X_OK) == 0) return path;
    }
  }
  throw std::runtime_error(name + " is not built or not installed; scripts/test does both");
}

std::vector<char*> CStrings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::transform(strings.begin(), strings.end(), pointers.begin(),
                 [](const std::string& text) { return const_cast<char*>(text.c_str()); });
  return pointers;
}

Descriptor OpenStream(const std::string& path, int flags) {
  Descriptor file(open(path.c_str(), flags | O_CREAT | O_CLOEXEC, 0600));
  if (!file.valid()) throw std::runtime_error("cannot open " + path);
  return file;
}

// Leaves the child unreaped, so that its id cannot pass to a process that Kill would then hit.
int AwaitExit(pid_t pid) {
  siginfo_t info{};
  TEMP_FAILURE_RETRY(waitid(P_PID, pid, &info, WEXITED | WNOWAIT));
  return info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const RunResult& result) {
  return stream << "exit code " << result.exit_code << "\nstdout:\n"
                << result.out << "\nstderr:\n"
                << result.err;
}

Process::Process(const std::vector<std::string>& argv, const Env& env, std::string_view input)
    : name_(FindProgram(argv.at(0))) {
  WriteText(files_ / "in", input);
  const Descriptor in = OpenStream(files_ / "in", O_RDONLY);
  const Descriptor out = OpenStream(files_ / "out", O_WRONLY | O_APPEND);
  const Descriptor err = OpenStream(files_ / "err", O_WRONLY | O_APPEND);
  const std::vector<std::string> environment = EnvironmentWith(env);
  const std::vector<char*> c_argv = CStrings(argv);
  const std::vector<char*> c_environment = CStrings(environment);

  // The parent-death signal follows the forking thread, so that thread lasts as long as the child.
  std::promise<pid_t> forked;
  std::future<pid_t> child = forked.get_future();
  exit_code_ = std::async(std::launch::async, [&, forked = std::move(forked)]() mutable {
    const pid_t parent = getpid();
    const pid_t pid = fork();
    if (pid == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (getppid() != parent) _exit(127);
      // A shell ignores these in background jobs, and exec would pass that on.
      for (const int number : {SIGINT, SIGQUIT, SIGPIPE}) std::signal(number, SIG_DFL);
      dup2(in.get(), STDIN_FILENO);
      dup2(out.get(), STDOUT_FILENO);
      dup2(err.get(), STDERR_FILENO);
      closefrom(STDERR_FILENO + 1);
      execve(name_.c_str(), c_argv.data(), c_environment.data());
      _exit(127);
    }
    forked.set_value(pid);
    return pid < 0 ? -1 : AwaitExit(pid);
  });
  pid_ = child.get();
  if (pid_ < 0) throw std::runtime_error("cannot fork for " + name_);
}

Process::~Process() {
  Kill();
  exit_code_.wait();
  waitpid(pid_, nullptr, 0);
}

bool Process::Running() const { return exit_code_.wait_for(0s) != std::future_status::ready; }

void Process::Kill(int signal) const { kill(pid_, signal); }

RunResult Process::Wait() const {
  if (exit_code_.wait_for(10min) != std::future_status::ready) {
    throw std::runtime_error(fmt::format("{} did not end:\n{}{}", name_, out(), err()));
  }
  return {.exit_code = exit_code_.get(), .out = out(), .err = err()};
}

void Process::WaitUntilReady(const std::function<bool()>& ready, std::string_view what) const {
  WaitUntil(
      [&] {
        if (Running()) return ready();
        throw std::runtime_error(fmt::format("{} ended with code {} while waiting for {}:\n{}{}",
                                             name_, exit_code_.get(), what, out(), err()));
      },
      what);
}

RunResult RunProgram(const std::vector<std::string>& argv, const Env& env, std::string_view input) {
  return Process(argv, env, input).Wait();
}

Process StartTool(std::string_view name, const std::vector<std::string>& args, const Env& env,
                  std::string_view input) {
  static const TempDir state_home;
  Env changes = env;
  changes.emplace("XDG_STATE_HOME", state_home.path());
  // Without a source, a tool would read this machine's configuration and connect to what it names.
  changes.emplace("ZKCH_CONFIG", state_home / "no-config.xml");
  for (const auto& [variable, value] : CurrentEnvironment()) {
    if (variable.starts_with("ZKCH_")) changes.emplace(variable, std::nullopt);
  }
  std::vector<std::string> argv = {ProgramPath(name)};
  argv.insert(argv.end(), args.begin(), args.end());
  return Process(argv, changes, input);
}

RunResult Tool(std::string_view name, const std::vector<std::string>& args, const Env& env,
               std::string_view input) {
  return StartTool(name, args, env, input).Wait();
}

void WaitUntil(const std::function<bool()>& done, std::string_view what) {
  const auto deadline = std::chrono::steady_clock::now() + 2min;
  for (auto pause = 2ms; !done(); pause = std::min(pause * 2, 100ms)) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error(fmt::format("gave up waiting for {}", what));
    }
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace zkch::test
