#pragma once

#include <wholestep/workflow.h>

#include <thread>

// What belongs to the process as a whole: its signals, its memory and its exit status.

namespace wholestep::cli {

/// Runs a command, and gives every rank the same exit status. An error is reported once; if the other ranks are not
/// ending too, it is reported with its rank, whose exit then ends the job. SIGINT and SIGTERM end the process at once.
[[nodiscard]] int run_process(const std::function<void()>& command);

/// From now on those signals only ask the process to stop, and a closed pipe does not stop it at all. If there is a
/// rescue, then for as long as the thread lives it answers them with that, and ends the process.
[[nodiscard]] std::jthread defer_interrupts(const Observer::Rescue& rescue);

/// Of this rank alone.
[[nodiscard]] bool is_interrupted();

}  // namespace wholestep::cli
