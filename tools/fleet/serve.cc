// `profrt serve`. httplib is slow to compile, so only this file includes it.
#include <httplib.h>

#include <future>
#include <mutex>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "tools/base/output.h"
#include "tools/base/status.h"
#include "tools/base/text.h"
#include "tools/fleet/address.h"
#include "tools/fleet/backlog.h"
#include "tools/fleet/coarsen.h"
#include "tools/fleet/daemon.h"
#include "tools/fleet/live_windows.h"
#include "tools/fleet/options.h"
#include "tools/fleet/series.h"
#include "tools/profile/encode.h"
#include "tools/render/page/page.h"

namespace profrt::tools {
namespace {

using httplib::Request;
using httplib::Response;

constexpr int kMaxSeconds = 300;
constexpr std::chrono::seconds kDefaultWindow{30};  // As in Go.
constexpr char kPlainText[] = "text/plain; charset=utf-8";

void Refuse(int status, absl::string_view message, Response& response) {
  response.status = status;
  response.set_header("X-Go-Pprof", "1");  // Makes `go tool pprof` show the message.
  response.set_content(Printable(std::string(message)) + "\n", kPlainText);
}

absl::StatusOr<std::chrono::nanoseconds> ParseSeconds(const std::string& text) {
  double seconds = 0;
  if (!absl::SimpleAtod(text, &seconds) || !(seconds > 0 && seconds <= kMaxSeconds)) {
    return absl::InvalidArgumentError(
        absl::StrCat("seconds must be a number above 0 and at most ", kMaxSeconds));
  }
  return std::chrono::round<std::chrono::nanoseconds>(std::chrono::duration<double>(seconds));
}

// The three pages. Thread-safe.
class Site {
 public:
  Site(const Query& query, LiveWindows& windows)
      : windows_(windows),
        pipeline_(query),
        default_window_(query.window.value_or(kDefaultWindow)),
        title_(query.paths.front().substr(query.paths.front().rfind('/') + 1)) {}

  void Answer(const Request& request, Response& response) {
    if (request.path != "/" && request.path != kProfilePath && request.path != "/metrics") {
      return Refuse(404, absl::StrCat("the pages are /, /metrics and ", kProfilePath), response);
    }
    if (request.method != "GET" && request.method != "HEAD") {
      response.set_header("Allow", "GET, HEAD");
      return Refuse(405, "only GET and HEAD are allowed", response);
    }
    response.status = 200;
    if (request.path == "/metrics") {
      return response.set_content(windows_.MetricsText(), "text/plain; version=0.0.4");
    }
    const absl::Status status = AnswerWithProfile(request, response);
    if (absl::IsInvalidArgument(status)) return Refuse(400, status.message(), response);
    if (absl::IsResourceExhausted(status)) return Refuse(429, status.message(), response);
    if (!status.ok()) Refuse(503, status.message(), response);
  }

 private:
  static constexpr char kProfilePath[] = "/debug/pprof/profile";

  absl::StatusOr<Profile> Window(const Request& request) {
    if (!request.has_param("seconds")) {
      return request.path == "/" ? windows_.Recent() : windows_.Next(default_window_);
    }
    PROFRT_ASSIGN_OR_RETURN(duration, ParseSeconds(request.get_param_value("seconds")));
    return windows_.Next(duration);
  }

  absl::Status AnswerWithProfile(const Request& request, Response& response) {
    const bool is_full = request.has_param("detail");
    if (is_full && request.get_param_value("detail") != "full") {
      return absl::InvalidArgumentError("detail must be full, or left out");
    }
    PROFRT_ASSIGN_OR_RETURN(window, Window(request));
    const std::lock_guard lock(mutex_);
    const Audience audience = request.path == "/" ? Audience::kPerson : Audience::kProgram;
    PROFRT_ASSIGN_OR_RETURN(view, pipeline_.Refine(std::move(window), audience));
    if (request.path == "/") {
      response.set_content(FlameGraphPage(view.profile, view.coverage, title_, view.selection),
                           "text/html; charset=utf-8");
    } else {
      if (!is_full) TrimForStore(view.profile);
      response.set_header("Content-Disposition", "attachment; filename=\"profile\"");
      response.set_content(ExportPprof(view.profile), "application/octet-stream");
    }
    return absl::OkStatus();
  }

  // A scraper hands the answer to its store as it is, and cannot send it in parts.
  void TrimForStore(Profile& profile) {
    constexpr size_t kMaxBytes = 1'900'000;  // Just under Pyroscope's burst.
    profile.DropTimeline();
    labels_.Apply(profile);
    profile = ShrinkToFit(std::move(profile), Backlog::Limits().samples, kMaxBytes);
  }

  LiveWindows& windows_;
  std::mutex mutex_;  // Guards the next two.
  Pipeline pipeline_;
  SeriesLabels labels_;
  std::chrono::nanoseconds default_window_;
  std::string title_;
};

// Returns the address that was bound, in numbers.
absl::StatusOr<Address> Bind(httplib::Server& server, const Address& address) {
  int fd = -1;
  // httplib's default is SO_REUSEPORT, with which two servers would share a port in silence.
  server.set_socket_options([&fd](int socket) {
    const int on = 1;
    setsockopt(fd = socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  if (!server.bind_to_port(address.host, address.port)) {
    const std::string action = "cannot listen on " + address.Text();
    return fd < 0 ? absl::NotFoundError(action + ": unknown host") : SystemError(action);
  }
  listen(fd, SOMAXCONN);  // httplib's queue holds five.
  sockaddr_storage bound = {};
  socklen_t size = sizeof bound;
  std::array<char, NI_MAXHOST> host = {};
  std::array<char, NI_MAXSERV> port = {};
  getsockname(fd, reinterpret_cast<sockaddr*>(&bound), &size);
  getnameinfo(reinterpret_cast<sockaddr*>(&bound), size, host.data(), host.size(), port.data(),
              port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  return Address::Parse(absl::StrCat("[", host.data(), "]:", port.data()));
}

// A web page can reach a loopback port under its own site's name, by pointing that name there.
bool IsOurName(const std::string& host_header, const Address& given) {
  const std::string host = HostOf(host_header);
  return IsLoopback(host) || host == given.host;
}

}  // namespace

absl::Status RunServe(const Query& query, const FleetOptions& options) {
  HoldStopSignals();
  const absl::StatusOr<Address> address = Address::Parse(options.listen);
  PROFRT_RETURN_IF_ERROR(About("--listen", address.status()));
  if (query.window > std::chrono::seconds(kMaxSeconds)) {
    return absl::InvalidArgumentError(absl::StrCat("--seconds: the limit is ", kMaxSeconds));
  }
  PROFRT_RETURN_IF_ERROR(Collector::Check(query.paths.front()));
  LiveWindows windows(query.paths.front());
  Site site(query, windows);

  httplib::Server server;
  PROFRT_ASSIGN_OR_RETURN(bound, Bind(server, *address));
  // The spare threads answer /metrics, and refuse, while the others wait.
  server.new_task_queue = [] { return new httplib::ThreadPool(2 * LiveWindows::kMaxWaiting); };
  server.set_keep_alive_max_count(1);
  server.set_default_headers(
      {{"X-Content-Type-Options", "nosniff"}, {"Cache-Control", "no-store"}});
  // Answering before the routing means that no request's body is ever read.
  server.set_pre_routing_handler([&](const Request& request, Response& response) {
    // httplib would build any number of ranges in memory, and spend seconds on Brotli.
    auto& editable = const_cast<Request&>(request);
    editable.ranges.clear();
    editable.headers.erase("Accept-Encoding");
    if (IsLoopback(bound.host) && !IsOurName(request.get_header_value("Host"), *address)) {
      Refuse(403, "on loopback, Host must be localhost or a loopback address", response);
    } else {
      site.Answer(request, response);
    }
    return httplib::Server::HandlerResponse::Handled;
  });

  const std::future<bool> serving =
      std::async(std::launch::async, [&] { return server.listen_after_bind(); });
  const auto has_ended = [&](std::chrono::milliseconds wait) {
    return serving.wait_for(wait) == std::future_status::ready;
  };
  const absl::Cleanup stop = [&] {
    windows.Stop();
    // stop() does nothing until the thread has begun to listen.
    while (!server.is_running() && !has_ended(Collector::kTickInterval)) {
    }
    server.stop();
  };
  Say(absl::StrCat("serving ", query.paths.front(), " on http://", bound.Text(), "/"));
  while (!AwaitStop(Collector::kTickInterval)) {
    if (has_ended({})) return absl::UnavailableError("cannot accept connections any more");
    windows.Tick();
  }
  return absl::OkStatus();
}

}  // namespace profrt::tools
