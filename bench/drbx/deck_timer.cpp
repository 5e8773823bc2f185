// Times all the steps of a deck as one compiled call, which is how the peer is timed. The call starts from the fields
// and the time step, so it includes making any propagator, and returns every frame.
// Usage: deck_timer DECK. For each line of its input, a count, it prints the mean seconds of so many calls.

#include <iostream>

#include "frontends/workflows/case/setup.h"

using ws::Tensors;

int main(int argc, char** argv) try {
  const ws::Observer nobody;
  ws::workflows::Reporter reporter(nobody);
  const ws::Case deck = ws::load(std::vector<std::string>(argv, argv + argc).at(1));
  const ws::workflows::Setup setup = prepare(deck, {}, ws::workflows::Use::ensemble, reporter);
  const auto frames = ws::compile([&](const Tensors& fields, const ws::Tensor& dt) {
    const ws::Evolution evolution = setup.evolution->varied({.dt = dt});
    const auto next_frame = [&](const Tensors& state) {
      const Tensors next = evolution.step(state, {}, dt);
      return std::pair{next, evolution.fields(next, {})};
    };
    return ws::scan(setup.steps, evolution.start(fields, {}), next_frame).second;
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
