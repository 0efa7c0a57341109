// A prefork HTTP server on loopback. A master keeps a number of threaded workers alive, and each
// worker retires after a number of requests.
//
// Nothing here mentions the profiler. The program is linked with it, and that is all:
//
//   PROFRT_OUT=/tmp/p prefork_server [--port N] [--workers N] [--threads N] [--requests N]

#include <arpa/inet.h>
#include <err.h>
#include <getopt.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/numbers.h"
#include "examples/prefork_server/pages.h"

namespace example {
namespace {

struct Options {
  int port = 8080;  // 0 takes a free one.
  int workers = 3;
  int threads = 2;
  int requests = 1000;  // Served by each worker before it retires.
};

Options ParseOptions(int argc, char** argv) {
  Options options;
  const option names[] = {{"port", required_argument, nullptr, 0},
                          {"workers", required_argument, nullptr, 1},
                          {"threads", required_argument, nullptr, 2},
                          {"requests", required_argument, nullptr, 3},
                          {}};
  const struct {
    int& value;
    int least, most;
  } ranges[] = {{options.port, 0, 65535},
                {options.workers, 1, 1000},
                {options.threads, 1, 1000},
                {options.requests, 1, 1'000'000'000}};
  int index;
  while ((index = getopt_long(argc, argv, "", names, nullptr)) != -1 && index != '?') {
    const auto& [value, least, most] = ranges[index];
    if (!absl::SimpleAtoi(optarg, &value) || value < least || value > most) {
      errx(2, "--%s takes a number from %d to %d, not '%s'", names[index].name, least, most,
           optarg);
    }
  }
  if (index == '?' || optind != argc) {
    errx(2, "options: [--port N] [--workers N] [--threads N] [--requests N]");
  }
  return options;
}

// Takes over the memory of the arguments and the environment, which is what `ps` shows.
std::span<char> ClaimTitleSpace(int argc, char** argv) {
  program_invocation_short_name = strdup(program_invocation_short_name);
  char* end = strchr(argv[argc - 1], '\0') + 1;
  for (char** variable = environ; *variable == end; ++variable) {
    end = strchr(*variable, '\0') + 1;
    *variable = strdup(*variable);
  }
  return {argv[0], end};
}

void SetTitle(std::span<char> space, const char* title) {
  strncpy(space.data(), title, space.size() - 1);
}

int Listen(int port) {
  sockaddr_in address = {};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  const int on = 1;
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(listener, reinterpret_cast<sockaddr*>(&address), size) != 0 ||
      listen(listener, SOMAXCONN) != 0 ||
      getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size) != 0) {
    err(1, "cannot listen on port %d", port);
  }
  std::printf("listening on http://127.0.0.1:%d\n", ntohs(address.sin_port));
  std::fflush(stdout);
  return listener;
}

void ServeConnection(int connection) {
  const timeval patience = {.tv_sec = 5, .tv_usec = 0};
  setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  char head[8192];
  size_t size = 0;
  while (size < sizeof head && memmem(head, size, "\r\n\r\n", 4) == nullptr) {
    const ssize_t got = recv(connection, head + size, sizeof head - size, 0);
    if (got <= 0) return;
    size += got;
  }
  const std::string response = Respond({head, size});
  send(connection, response.data(), response.size(), MSG_NOSIGNAL);
}

void AcceptConnections(int listener, std::atomic<int>& requests_left) {
  while (requests_left-- > 0) {
    const int connection = accept(listener, nullptr, nullptr);
    if (connection >= 0) {
      ServeConnection(connection);
      close(connection);
    } else if (errno == EINVAL) {
      return;  // The master has shut the listener down.
    }
  }
}

[[noreturn]] void RunWorker(int listener, const Options& options) {
  std::atomic<int> requests_left = options.requests;
  std::vector<std::thread> threads;
  for (int i = 0; i < options.threads; ++i) {
    threads.emplace_back([&, i] {
      pthread_setname_np(pthread_self(), ("http-" + std::to_string(i)).c_str());
      AcceptConnections(listener, requests_left);
    });
  }
  for (std::thread& thread : threads) thread.join();
  _exit(0);
}

void RunMaster(int listener, const Options& options, std::span<char> title_space) {
  SetTitle(title_space, "prefork_server: master");
  const pid_t master = getpid();
  sigset_t awaited, original;
  sigemptyset(&awaited);
  for (const int signo : {SIGCHLD, SIGINT, SIGTERM}) sigaddset(&awaited, signo);
  sigprocmask(SIG_BLOCK, &awaited, &original);

  int workers = 0;
  for (int signo = SIGCHLD; signo == SIGCHLD; sigwait(&awaited, &signo)) {
    while (waitpid(-1, nullptr, WNOHANG) > 0) --workers;
    for (; workers < options.workers; ++workers) {
      const pid_t child = fork();
      if (child < 0) err(1, "fork");
      if (child > 0) continue;
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (getppid() != master) _exit(0);
      sigprocmask(SIG_SETMASK, &original, nullptr);
      SetTitle(title_space, "prefork_server: worker");
      RunWorker(listener, options);
    }
  }

  // Workers finish the requests they hold and leave.
  shutdown(listener, SHUT_RDWR);
  while (wait(nullptr) > 0) {
  }
}

}  // namespace
}  // namespace example

int main(int argc, char** argv) {
  // Before getopt reorders the arguments.
  const std::span<char> title_space = example::ClaimTitleSpace(argc, argv);
  const example::Options options = example::ParseOptions(argc, argv);
  example::RunMaster(example::Listen(options.port), options, title_space);
}
