#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "frontends/bloch/comparison/simulator.h"

namespace wholestep::bloch {

struct Loss {
  double fitted = 0;
  std::optional<double> held_out;
};

struct Iterate {
  /// The number that led here.
  int steps = 0;
  std::vector<double> x;
  /// Whatever else the method carries from step to step.
  std::vector<double> memory;
};

/// A method of refinement. Between steps it keeps nothing but the iterate, so it can go on from any saved one.
class Minimiser {
 public:
  struct Assessment {
    Loss loss;
    bool converged = false;
  };

  virtual ~Minimiser() = default;

  [[nodiscard]] virtual Iterate start() const = 0;
  [[nodiscard]] virtual Assessment assess(const Iterate& iterate) = 0;
  /// Steps from the iterate that was just assessed. Returns false if it finds no way down.
  [[nodiscard]] virtual bool advance(Iterate& iterate) = 0;

  /// Of the parameters, where those depend on which rotations are fitted.
  [[nodiscard]] virtual std::vector<std::string> names(bool /*with_turns*/) const { return {}; }
  /// With the thickness of a data file times a factor, if the method needs such help.
  [[nodiscard]] virtual std::vector<double> thickened(std::vector<double> x, int /*dataset*/, double /*factor*/) const {
    return x;
  }
  /// Whether the result is the last iterate, rather than that of the least loss.
  [[nodiscard]] virtual bool ends_at_its_best() const = 0;
  [[nodiscard]] virtual Model model(const std::vector<double>& x) const = 0;
  /// Fills in what only the method knows of the result, and returns the number of parameters that it refined.
  virtual int describe(const std::vector<double>& x, Refinement& result) const = 0;
};

/// Adam, AdamW or L-BFGS, as the settings say, on the sum of the rotations' residuals. The simulator must outlive it.
[[nodiscard]] std::unique_ptr<Minimiser> make_descent(Simulator& simulator);

/// Until the model is good enough to search with, orientations stay as they are and a rough minimum will do.
enum class Stage : std::uint8_t { without_turns, provisional, with_turns };

/// Levenberg-Marquardt on the pooled wR, until no shift is a hundredth of its standard uncertainty. It is an InputError
/// if the data do not determine the parameters. The simulator must outlive it.
[[nodiscard]] std::unique_ptr<Minimiser> make_least_squares(Simulator& simulator, Stage stage);

}  // namespace wholestep::bloch
