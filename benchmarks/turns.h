// A shared machine's speed can change by a fifth from one second to the next, which hides a cost of
// one percent from arms that run one after another. So the arms of some rows are alive together,
// and each runs for a moment while the others are stopped.

#ifndef PROFRT_BENCHMARKS_TURNS_H_
#define PROFRT_BENCHMARKS_TURNS_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "benchmarks/process.h"

namespace profrt::benchmarks {

// Calls each in a thread of its own, where it may call RunInTurns() once.
void TakeTurns(const std::vector<std::function<void()>>& takers);

// How many the caller is one of. A program that works for some elapsed time needs so many times as
// much. 1 outside TakeTurns().
int TurnTakers();

// As Run(), once all takers have come this far. A program that Process::Suspend() cannot stop has
// one long turn.
absl::StatusOr<Outcome> RunInTurns(const Command& command, const std::string& directory);

}  // namespace profrt::benchmarks

#endif  // PROFRT_BENCHMARKS_TURNS_H_
