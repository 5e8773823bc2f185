// Times calls of compiled functions, as an optimiser would make them, so that they can take turns with the peer's.
// Usage: gradient_timer START.npz LENGTH DT STEPS ALPHA KAPPA NU DEVICE. For each line of its input (run, forward or
// reverse) it prints the seconds of one such call.

#include <chrono>
#include <iostream>

#include "bench/drift_waves.h"
#include "frontends/io/npz.h"

using Model = ws::bench::DriftWaves;

struct Inputs {
  Model::Parameters parameters;
  Model::State fields;
};

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  const auto number = [&](int i) { return std::stod(words.at(i)); };
  const auto start = ws::io::read_npz(words.at(1)).arrays;
  const Model model{ws::SpectralGrid(start.at("density").shape(), {number(2), number(2)})};
  const Inputs inputs{{number(5), number(6), number(7)}, {start.at("vorticity"), start.at("density")}};

  const auto objective = [&](const Inputs& in) {
    const Model::State last =
        model.advance(model.to_spectral(in.fields), in.parameters, number(3), std::stoi(words.at(4)));
    return model.diagnostics(last, in.parameters).mean_square;
  };
  const ws::CompileOptions options{.device = words.at(8) == "cuda" ? ws::Device::cuda : ws::Device::cpu};
  const auto run = ws::compile(objective, options);
  const auto reverse = ws::compile(ws::value_and_grad(objective), options);
  const auto forward = ws::compile(
      [&](const Inputs& in) {
        const auto of_kappa = [&](const ws::Tensor& kappa) {
          return objective({{in.parameters.alpha, kappa, in.parameters.nu, in.parameters.mu}, in.fields});
        };
        return ws::jvp(of_kappa, in.parameters.kappa, 1.0);
      },
      options);

  for (std::string what; std::getline(std::cin, what);) {
    const auto before = std::chrono::steady_clock::now();
    if (what == "run") run(inputs);
    if (what == "forward") forward(inputs);
    if (what == "reverse") reverse(inputs);
    std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - before).count() << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
