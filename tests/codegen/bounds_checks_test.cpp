#include <doctest/doctest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "passes/pipeline.h"
#include "tests/support/graphs.h"

namespace wholestep::testing {
namespace {

/// The signal that ends a kernel which reads 21 elements, if the code generator takes its argument to have so many.
int signal_with_room_for(std::int64_t elements) {
  const Recording model({Array(DType::float64, {21})}, [](const Leaves& in) { return Leaves{2 * in[0]}; });
  const std::shared_ptr backend = detail::cpu_backend(some_target(3), {});
  ir::Plan plan = passes::make_plan(model.graph, {backend->machine()});
  plan.buffers[0].type.shape = {elements};
  const std::unique_ptr program = backend->load(backend->compile(codegen::lower(plan, backend->machine()), 1), {});
  const pid_t child = fork();
  if (child == 0) {
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    std::signal(SIGILL, SIG_DFL);
    std::array<double, 42> memory{};
    program->run(std::array<const void*, 1>{memory.data()}, std::array<void*, 1>{&memory[21]}, {});
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

TEST_CASE("checked code traps on one element too many, though it is in the last lane of a partial vector") {
  CHECK(signal_with_room_for(21) == 0);
  CHECK(signal_with_room_for(20) == SIGILL);
}

}  // namespace
}  // namespace wholestep::testing
