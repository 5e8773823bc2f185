// Times a four-field run on the rotating ellipse and its reverse gradients, as repeated calls of compiled functions.
// Usage: fci_gradient_timer START.npz DT STEPS TOLERANCE ROUNDS. For each round it prints the seconds of the run, of
// the gradient by the initial density, and of that by the elongation.

#include <wholestep/wholestep.h>

#include <chrono>
#include <iostream>

#include "frontends/io/npz.h"
#include "frontends/plasma/fci/configurations.h"
#include "frontends/plasma/fci/four_field.h"

namespace fci = ws::plasma::fci;

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  const ws::Tensor density = ws::io::read_npz(words.at(1)).arrays.at("n");
  const fci::Grid::Cells cells{density.shape().at(0), density.shape().at(1), density.shape().at(2)};
  const ws::Tensor elongation = 0.35;
  const auto ellipse = [&](const ws::Tensor& delta) { return fci::rotating_ellipse(cells, {.elongation = delta}); };
  fci::FourField model{.grid = ellipse(elongation).grid, .solve = {.tolerance = std::stod(words.at(4))}};
  const auto folded = ws::compile([&] { return model.fold(ellipse(elongation)); })();
  model.solve.preconditioner = model.preconditioner(folded);

  const auto loss = [&](const ws::Tensor& n, const fci::FourField::Coefficients& coefficients) {
    const auto step = [&](const fci::FourField::State& now) {
      return model.step(now, coefficients, {}, std::stod(words.at(2)));
    };
    const ws::Tensor rest = ws::zeros_like(n);
    const auto last = ws::scan(std::stoi(words.at(3)), fci::FourField::start({n, rest, rest, rest}), step);
    return model.diagnostics(last, coefficients, {}).loss;
  };
  const auto of_density = [&](const ws::Tensor& n) { return loss(n, folded); };
  const auto of_shape = [&](const ws::Tensor& delta) { return loss(density, model.fold(ellipse(delta))); };
  const auto run = ws::compile(of_density);
  const auto by_density = ws::compile(ws::value_and_grad(of_density));
  const auto by_shape = ws::compile(ws::value_and_grad(of_shape));

  const auto seconds_of = [](const auto& program, const ws::Tensor& argument) {
    const auto before = std::chrono::steady_clock::now();
    program(argument);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - before).count();
  };
  // The first round compiles.
  for (int round = 0; round <= std::stoi(words.at(5)); ++round) {
    const std::array seconds{seconds_of(run, density), seconds_of(by_density, density),
                             seconds_of(by_shape, elongation)};
    if (round > 0) std::cout << seconds[0] << ' ' << seconds[1] << ' ' << seconds[2] << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
