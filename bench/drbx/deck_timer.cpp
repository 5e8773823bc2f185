// Times all the steps of a deck as one compiled call, which is how the peer is timed. The call starts from the fields
// and the time step, so it includes making any propagator, and returns every frame.
// Usage: deck_timer DECK. For each line of its input, a count, it prints the mean seconds of so many calls.

#include <iostream>

#include "frontends/workflows/case/setup.h"
#include "frontends/workflows/common/storage.h"

using ws::cli::Tensors;

int main(int argc, char** argv) try {
  const ws::cli::Case setup = ws::cli::read_case(std::vector<std::string>(argv, argv + argc).at(1), {});
  const auto frames = ws::compile([&](const Tensors& fields, const ws::Tensor& dt) {
    const auto equations = setup.equations->refolded({.dt = dt});
    const auto next_frame = [&](const Tensors& state) {
      const Tensors next = equations->step(state, {}, dt);
      return std::pair{next, equations->all_fields(next)};
    };
    return ws::scan(setup.steps, equations->to_state(fields), next_frame).second;
  });

  const Tensors fields = setup.initial_fields();
  for (int calls = 0; std::cin >> calls;) {
    const ws::Stopwatch stopwatch;
    for (int call = 0; call < calls; ++call) frames(fields, setup.dt);
    std::cout << stopwatch.seconds() / calls << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
