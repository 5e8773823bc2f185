#pragma once

namespace wholestep::cli {

/// From now on, SIGINT and SIGTERM only ask the process to stop, and a closed pipe does not stop it at all.
void catch_interrupts();

[[nodiscard]] bool interrupt_requested();

}  // namespace wholestep::cli
