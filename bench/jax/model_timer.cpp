// Times calls of one model, so that they can take turns with a peer's.
// Usage: model_timer NAME run|gradient cpu|cuda.
// It prints the seconds of compiling without a cache. Then for each line of its input, it makes one call and prints the
// seconds and the result.

#include <iostream>

#include "bench/jax/models.h"

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  ws::bench::Models models = ws::bench::untuned_models();
  models.merge(ws::bench::large_graphs());
  if (words.size() != 4 || !models.contains(words[1]) || (words[2] != "run" && words[2] != "gradient") ||
      (words[3] != "cpu" && words[3] != "cuda")) {
    std::cerr << "usage: model_timer NAME run|gradient cpu|cuda, where NAME is one of";
    for (const auto& [name, model] : models) std::cerr << ' ' << name;
    std::cerr << '\n';
    return 2;
  }

  auto [shape, function] = models.at(words[1]);
  if (words[2] == "gradient") function = ws::grad(function);
  const ws::Device device = words[3] == "cuda" ? ws::Device::cuda : ws::Device::cpu;
  ws::Tensor start = ws::bench::noise(shape);
  // A result stays on the card, where the peer has its argument too.
  if (device == ws::Device::cuda)
    start = ws::compile([](const ws::Tensor& x) { return abs(x); }, {.device = device})(start);

  const ws::Stopwatch compiling;
  const auto program = ws::compile(function, {.cache = false, .device = device});
  program.prepare(1.0, start);
  std::cout.precision(17);
  std::cout << compiling.seconds() << '\n' << std::flush;

  for (std::string line; std::getline(std::cin, line);) {
    const ws::Stopwatch calling;
    const double result = program(1.0, start).item();
    std::cout << calling.seconds() << ' ' << result << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
