// A sample is too small a part of a run's CPU time to show in its total. So each language has a
// script, workloads/pauses.*, that works for a given time without being interrupted. The rest of
// the CPU time is then overhead, whether it falls in a handler, in the kernel or in another
// process.

#include "absl/strings/str_cat.h"
#include "benchmarks/rows.h"
#include "benchmarks/turns.h"

namespace profrt::benchmarks {
namespace {

constexpr double kSeconds = 6;
constexpr char kOverhead[] = "CPU besides the work, us a sample";
constexpr char kTimed[] = "profrt, timed";

struct Peer {
  std::string name;
  Words command;         // Takes the place of the interpreter, and samples at 250 Hz.
  double at_most = NAN;  // profrt's cost over this peer's, where that has a target of its own.
};

struct Language {
  std::string name;
  Words command;
  std::string script;
  std::vector<Peer> peers;
  // Not with a peer that samples from outside, by elapsed time.
  bool takes_turns = true;
};

std::vector<Language> Languages() {
  const Words python = {"/usr/bin/python3", "-I", "-S"};
  // It fails at the end if it finds that it has reaped the program already.
  const Words py_spy = {"sh", "-c", "py-spy record -r 250 -f raw -o peer \"$@\"; test -s peer",
                        "sh"};
  const Words php = {"php", "-n"};  // Debian's settings would load Excimer in every arm.
  const Words ruby = {"ruby"};
  return {
      {"python",
       python,
       "pauses.py",
       {{"Austin", Words{"austin", "--interval=4000", "--output=peer"} + python},
        {"py-spy --native", py_spy + Words{"--native", "--"} + python, 0.05}},
       false},
      {"php", php, "pauses.php", {{"Excimer", php + Words{"-dextension=excimer"}}}},
      {"ruby", ruby, "pauses.rb", {{"stackprof", Words{"env", "STACKPROF=1"} + ruby}}},
  };
}

Trial Overhead(const Rig& rig, const Words& command, const std::string& script) {
  const double seconds = rig.Seconds(kSeconds);
  return [=, argv = command + Words{rig.workloads + "/scripts/" + script, absl::StrCat(seconds)}](
             const Words& environment, const std::string& directory) -> absl::StatusOr<Metrics> {
    const absl::StatusOr<Outcome> outcome = RunInTurns({argv, environment}, directory);
    if (!outcome.ok()) return outcome.status();
    if (outcome->cpu_seconds < seconds) return absl::UnknownError("the work was not all counted");
    return Metrics{{kOverhead, (outcome->cpu_seconds - seconds) * 1e6 / (seconds * kDefaultHz)}};
  };
}

std::vector<Comparison> Compare(const std::vector<Peer>& peers, const Results& results) {
  const auto added = [&](const std::string& arm) -> Series {
    return results.Of(arm, kOverhead) - results.Of(kNone, kOverhead);
  };
  std::vector<Comparison> comparisons = {
      {"added, us a sample", added(kProfrt)},
      {"added by an empty signal, us a sample", added(kFloor)},
      {"over the best peer's", AddedOverBestPeer(results, kOverhead), 0.5}};
  for (const Peer& peer : peers) {
    comparisons.push_back(
        {"over that of " + peer.name, Ratio(added(kProfrt), added(peer.name)), peer.at_most});
  }
  return comparisons;
}

Row LanguageRow(const Rig& rig, const Language& language) {
  const Trial plain = Overhead(rig, language.command, language.script);
  std::vector<Arm> arms = ArmsBesideNone({rig.profrt, rig.Floor()}, plain);
  arms.push_back(rig.TimedArm(rig.profrt.Named(kTimed), plain));
  for (const Peer& peer : language.peers) {
    arms.push_back(
        {peer.name, true, std::bind_front(Overhead(rig, peer.command, language.script), Words{})});
  }
  return {.name = language.name,
          .description = "All CPU that sampling 30 frames of this language costs",
          .arms = arms,
          .compare = std::bind_front(Compare, language.peers),
          .takes_turns = language.takes_turns};
}

}  // namespace

std::vector<Row> InterpreterRows(const Rig& rig) {
  std::vector<Row> rows;
  for (const Language& language : Languages()) rows.push_back(LanguageRow(rig, language));
  return rows;
}

}  // namespace profrt::benchmarks
