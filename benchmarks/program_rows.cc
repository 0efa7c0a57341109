// Each trial starts its own server, on a Unix socket or a free loopback port.

#include <arpa/inet.h>
#include <pwd.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "benchmarks/files.h"
#include "benchmarks/rows.h"
#include "benchmarks/turns.h"

namespace profrt::benchmarks {
namespace {

constexpr double kSeconds = 4;
constexpr char kCpu[] = "CPU, s";
constexpr char kCpuPerRequest[] = "CPU per request, us";

std::string WholeSeconds(const Rig& rig) {
  return absl::StrCat(std::ceil(rig.Seconds(kSeconds) * TurnTakers()));
}

// Gives 0 if `label` is not in `text`.
double NumberAfter(const std::string& text, const std::string& label) {
  const size_t at = text.find(label);
  return at == std::string::npos ? 0 : std::atof(text.c_str() + at + label.size());
}

struct Service {
  Command server;
  std::string ready;  // What the server prints once it listens.
  Words load;
  std::function<double(const std::string& load_output)> count_requests;
};

// The CPU is that of the server's whole tree, from start to exit.
absl::StatusOr<Metrics> Serve(const Service& service, const std::string& directory) {
  Process server(service.server, directory);
  if (absl::Status ready = server.AwaitOutput(service.ready); !ready.ok()) return ready;
  const absl::StatusOr<Outcome> load = RunInTurns({service.load}, directory);
  if (!load.ok()) return load.status();
  const double requests = service.count_requests(load->output);
  if (requests <= 0) return absl::UnknownError("the load failed:\n" + load->output);
  const absl::StatusOr<Outcome> served = server.Stop(SIGTERM);
  if (!served.ok()) return served.status();
  return Metrics{{kCpu, served->cpu_seconds},
                 {kCpuPerRequest, served->cpu_seconds * 1e6 / requests}};
}

absl::StatusOr<int> FreeLoopbackPort() {
  sockaddr_in address = {};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  const int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const bool bound = bind(probe, reinterpret_cast<sockaddr*>(&address), size) == 0 &&
                     getsockname(probe, reinterpret_cast<sockaddr*>(&address), &size) == 0;
  close(probe);
  if (!bound) return absl::UnavailableError("no free loopback port");
  return ntohs(address.sin_port);
}

Words WrkCommand(const Rig& rig, int port) {
  return {"wrk",
          "-t1",
          "-c8",
          "-d" + WholeSeconds(rig),
          "-HAccept-Encoding: gzip",
          absl::StrCat("http://127.0.0.1:", port, "/page")};
}

double CountWrkRequests(const std::string& output) {
  if (absl::StrContains(output, "errors") || absl::StrContains(output, "Non-2xx")) return 0;
  return std::atof(output.c_str() + output.rfind('\n', output.find(" requests in ")) + 1);
}

absl::StatusOr<Metrics> Nginx(const Rig& rig, const Words& environment,
                              const std::string& directory) {
  const absl::StatusOr<int> port = FreeLoopbackPort();
  if (!port.ok()) return port.status();
  std::string page;
  for (uint32_t i = 0; i < 500; ++i) absl::StrAppend(&page, i, " ", i * 2654435761u, "\n");
  WriteFile(directory + "/page", page);
  WriteFile(directory + "/nginx.conf", absl::Substitute(R"(
      daemon off; worker_processes 2; pid pid; error_log stderr notice; events {}
      http {
        client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t;
        uwsgi_temp_path t; scgi_temp_path t;
        access_log off; gzip on; gzip_types text/plain;
        server { listen 127.0.0.1:$0; root .; }
      })",
                                                        *port));
  return Serve(
      {{{FindProgram("nginx"), "-e", "stderr", "-p", directory, "-c", "nginx.conf"}, environment},
       "start worker process ",
       WrkCommand(rig, *port),
       CountWrkRequests},
      directory);
}

absl::StatusOr<Metrics> Gunicorn(const Rig& rig, const Words& environment,
                                 const std::string& directory) {
  const absl::StatusOr<int> port = FreeLoopbackPort();
  if (!port.ok()) return port.status();
  WriteFile(directory + "/orders.py", ReadFile(rig.workloads + "/scripts/orders.py"));
  return Serve({{{"gunicorn", "--preload", "--workers=2", absl::StrCat("--bind=127.0.0.1:", *port),
                  "orders:app"},
                 environment},
                "Booting worker",
                WrkCommand(rig, *port),
                CountWrkRequests},
               directory);
}

absl::StatusOr<Metrics> Postgresql(const Rig& rig, const Words& load_options,
                                   const Words& environment, const std::string& directory) {
  // The server trusts whoever reaches its socket, and refuses to run as root.
  chmod(directory.c_str(), 0700);
  Words as_owner = {"env"};
  if (geteuid() == 0) {
    // Once, as the arms set up at the same time.
    static const passwd* const user = getpwnam("nobody");
    if (user == nullptr || chown(directory.c_str(), user->pw_uid, user->pw_gid) != 0) {
      return absl::FailedPreconditionError("cannot hand the directory to the user nobody");
    }
    as_owner = {"setpriv", absl::StrCat("--reuid=", user->pw_uid),
                absl::StrCat("--regid=", user->pw_gid), "--clear-groups", "env"};
  }
  WriteFile(directory + "/schema.sql",
            "CREATE TABLE accounts (id int PRIMARY KEY, balance int);\n"
            "INSERT INTO accounts SELECT generate_series(1, 100000), 0;\nANALYZE;\n");
  WriteFile(directory + "/request.sql",
            "\\set id random(1, 100000)\n"
            "UPDATE accounts SET balance = balance + 1 WHERE id = :id;\n"
            "SELECT sum(balance) FROM accounts WHERE id BETWEEN :id AND :id + 20;\n");
  const Words postgres = {FindProgram("postgres"), "-D", "data", "-F"};
  for (const Words& step : {Words{FindProgram("initdb"), "-Ddata", "-Ubench", "-Atrust", "-N"},
                            Words{postgres[0], "--single", "-Ddata", "-F", "postgres"}}) {
    const absl::StatusOr<Outcome> done = Run({as_owner + step, {}, "schema.sql"}, directory);
    if (!done.ok()) return done.status();
  }
  // A library is loaded once the user has changed. perf may need root, and so comes before that.
  const bool is_wrapped = !environment.empty() && environment.back() == "--";
  const Words server = postgres + Words{"-k", directory, "-h", ""};
  return Serve({is_wrapped ? Command{as_owner + server, environment}
                           : Command{as_owner + environment + server},
                "ready to accept connections",
                Words{FindProgram("pgbench"), "-h", directory, "-Ubench", "-n", "-c2",
                      "-frequest.sql", "-T" + WholeSeconds(rig)} +
                    load_options + Words{"postgres"},
                [](const std::string& output) { return NumberAfter(output, "processed: "); }},
               directory);
}

absl::StatusOr<Metrics> Redis(const Rig& rig, const Words& environment,
                              const std::string& directory) {
  const int requests_per_command = rig.Seconds(kSeconds) * 250'000;
  return Serve({{{"redis-server", "--port", "0", "--unixsocket", "socket", "--unixsocketperm",
                  "700", "--save", ""},
                 environment},
                "eady to accept connections",
                {"redis-benchmark", "-s", "socket", "-q", "-c", "8", "-P", "16", "-r", "100000",
                 "-t", "set,get", "-n", absl::StrCat(requests_per_command)},
                [=](const std::string&) { return 2.0 * requests_per_command; }},
               directory);
}

Row ServerRow(const Rig& rig, const std::string& name, const std::string& description,
              const Words& programs, const Trial& trial, double at_most_percent = 0.5,
              const Profilers& other_peers = {}) {
  static constexpr char kTimed[] = "profrt, timed";
  std::vector<Arm> arms = ArmsBesideNone(AndPerf({rig.profrt}), trial);
  for (const Profiler& peer : other_peers) arms.push_back(MakeArm(peer, trial));
  arms.push_back(rig.TimedArm(rig.profrt.Named(kTimed), trial));
  const auto compare = [=](const Results& results) -> std::vector<Comparison> {
    const Series handler_us = results.Of(kTimed, kHandlerMean) * results.Of(kTimed, kHandlerRuns);
    return {
        {"CPU per request added, %",
         PercentAdded(results.Of(kProfrt, kCpuPerRequest), results.Of(kNone, kCpuPerRequest)),
         at_most_percent},
        {"CPU per request added by the best peer, %",
         PercentAdded(results.OfBestPeer(kCpuPerRequest), results.Of(kNone, kCpuPerRequest))},
        {"added, over what the best peer adds", AddedOverBestPeer(results, kCpuPerRequest), 0.5},
        {"handler time over CPU time, %", Ratio(handler_us, results.Of(kTimed, kCpu)) / 1e4,
         at_most_percent}};
  };
  return InTurns({name, description, arms, compare, programs});
}

constexpr char kTimePerExecution[] = "time per execution, us";

absl::StatusOr<Metrics> Afl(const Rig& rig, Words environment, const std::string& directory) {
  WriteFile(directory + "/target.c", R"(
      #include <unistd.h>
      int main(void) {
        unsigned char input[64] = {0};
        volatile unsigned hash = read(0, input, sizeof input);
        for (int i = 0; i < 20000; i++) hash = hash * 31 + input[i % 64];
        return input[0] == 'A' && hash == 0;
      })");
  const absl::StatusOr<Outcome> built =
      Run({{"afl-clang-fast", "-O1", "-o", "target", "target.c"}}, directory);
  if (!built.ok()) return built.status();
  const ScratchDirectory seeds(directory);
  WriteFile(seeds.path() + "/seed", "seed");

  // The fork server is profiled, and the fuzzer is not.
  for (std::string& variable : environment) {
    if (variable.starts_with("LD_PRELOAD=")) variable.replace(0, 2, "AFL");
  }
  const absl::StatusOr<Outcome> fuzzed =
      Run({{"afl-fuzz", "-i", seeds.path(), "-o", "out", "-s", "1", "-t", "1000", "-V",
            WholeSeconds(rig), "--", "./target"},
           Words{"AFL_NO_UI=1", "AFL_NO_AFFINITY=1", "AFL_SKIP_CPUFREQ=1",
                 "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1"} +
               environment},
          directory);
  if (!fuzzed.ok()) return fuzzed.status();
  const double rate =
      NumberAfter(ReadFile(directory + "/out/default/fuzzer_stats"), "execs_per_sec     :");
  if (rate <= 0) return absl::UnknownError("afl-fuzz gave no rate of executions");
  return Metrics{{kTimePerExecution, 1e6 / rate}};
}

std::vector<Comparison> CompareExecutions(const Results& results) {
  const auto lost = [&](const Series& time) -> Series {
    return -PercentAdded(results.Of(kNone, kTimePerExecution), time);
  };
  return {{"executions lost, %", lost(results.Of(kProfrt, kTimePerExecution)), 10},
          {"executions lost by the best peer, %", lost(results.OfBestPeer(kTimePerExecution))}};
}

absl::StatusOr<Metrics> Chromium(const Rig& rig, const Words& environment,
                                 const std::string& directory) {
  WriteFile(directory + "/page.html", absl::Substitute(R"(<body><script>
      for (const end = Date.now() + $0; Date.now() < end;) {
        const rows = JSON.parse(JSON.stringify([...Array(200).keys()]));
        document.body.innerHTML = rows.map(row => `<p>Row <b>$${row}</b>`).join("");
        document.body.offsetHeight;
      }
      document.title = "page " + "finished";
      </script>)",
                                                       rig.Seconds(kSeconds) * 1e3));
  // Nothing but the page: no network, no desktop bus and no profile of the user's.
  Words argv = {FindProgram("chromium"),
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--no-proxy-server",
                "--host-resolver-rules=MAP * ~NOTFOUND",
                "--user-data-dir=" + directory + "/data",
                "--dump-dom",
                "file://" + directory + "/page.html"};
  if (geteuid() == 0) argv.push_back("--no-sandbox");
  const std::string no_bus = "_BUS_ADDRESS=unix:path=" + directory + "/no-bus";
  const absl::StatusOr<Outcome> shown =
      Run({argv, environment + Words{"DBUS_SYSTEM" + no_bus, "DBUS_SESSION" + no_bus}}, directory);
  if (!shown.ok()) return shown.status();
  if (!absl::StrContains(shown->output, "page finished")) {
    return absl::UnknownError("the page did not finish");
  }
  return Metrics{};
}

}  // namespace

std::vector<Row> ProgramRows(const Rig& rig) {
  const Words postgresql = {"postgres", "initdb", "pgbench"};
  Rig of_faults = rig;
  of_faults.profrt.mode = "faults";
  return {
      ServerRow(rig, "nginx",
                "nginx compressing a page. Of the peers, only perf samples its workers",
                {"nginx", "wrk"}, std::bind_front(Nginx, std::cref(rig))),
      ServerRow(rig, "gunicorn", "gunicorn rendering a Flask page", {"gunicorn", "wrk"},
                std::bind_front(Gunicorn, std::cref(rig)), 1),
      ServerRow(of_faults, "gunicorn-faults", "The same in faults mode", {"gunicorn", "wrk"},
                std::bind_front(Gunicorn, std::cref(rig)), 2),
      ServerRow(rig, "postgresql", "PostgreSQL updating and reading rows", postgresql,
                std::bind_front(Postgresql, std::cref(rig), Words{})),
      ServerRow(rig, "postgresql-connect", "The same, with a new backend for each request",
                postgresql, std::bind_front(Postgresql, std::cref(rig), Words{"--connect"})),
      ServerRow(rig, "redis", "Redis on pipelined SET and GET", {"redis-server", "redis-benchmark"},
                std::bind_front(Redis, std::cref(rig)), 0.5, rig.peers),
      {"afl",
       "AFL++'s fork server on a small target",
       ArmsBesideNone(AndPerf(rig.Contenders()), std::bind_front(Afl, std::cref(rig))),
       CompareExecutions,
       {"afl-fuzz", "afl-clang-fast"}},
      {"large-binary",
       "The handler in Chromium, laying out a page. The peers do not sample its renderers",
       rig.TimedArms(rig.Contenders(), std::bind_front(Chromium, std::cref(rig))),
       [](const Results& results) {
         std::vector<Comparison> comparisons = CompareHandlers(results);
         comparisons[0].at_most = comparisons[1].at_most = 0.5;
         return comparisons;
       },
       {"chromium"}},
  };
}

}  // namespace profrt::benchmarks
